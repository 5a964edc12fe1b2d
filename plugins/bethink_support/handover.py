"""A handover is an export of one project for another person."""

from collections.abc import Set
from typing import Protocol, runtime_checkable

from bethink import ConflictError, Record

_PREFIX = "export:"


@runtime_checkable
class CanBeHandedOver(Protocol):
    """An exported record without this method is in no handover."""

    def for_handover(self, project: str, included: Set[str]) -> Record | None:
        """What of it may leave with that project. `included` has its memories' and notes' ids."""


def handed_over_by(owner: str) -> str:
    """The owner in a handover. The receiver may have the sender's login name, but not this one."""
    return owner if sender_of(owner) else _PREFIX + owner


def sender_of(owner: str) -> str | None:
    """None for a record that did not come in a handover."""
    return owner.removeprefix(_PREFIX) if owner.startswith(_PREFIX) else None


def keep_original(was_copy_changed: bool) -> bool:
    """A loader's answer for a handed-over copy of a record whose original it has."""
    if was_copy_changed:
        raise ConflictError("It is a changed copy of a record of yours, which stays as it is")

    return False
