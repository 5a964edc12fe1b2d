"""Callers on other machines, and a store on another machine."""

from typing import Any, NamedTuple, Protocol

from bethink.operations import Caller, Operation


class Bearer(NamedTuple):
    token_id: str
    caller: Caller


class Tokens(Protocol):
    def bearer_of(self, secret: str) -> Bearer | None:
        """None if the token is unknown, revoked or expired."""


class Forwarder(Protocol):
    """Takes the place of operations' handlers. Filters and wrappers still run here."""

    def forwards(self, operation: Operation) -> bool: ...

    def call(self, operation: Operation, request: Any, caller: Caller) -> Any: ...
