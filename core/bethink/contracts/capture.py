"""Automatic capture: the events that agents' hooks leave for the server."""

from typing import Protocol

from bethink.operations import Caller


class EventQueue(Protocol):
    def drain(self, caller: Caller) -> None:
        """Store the events that are waiting, for a few seconds at most."""
