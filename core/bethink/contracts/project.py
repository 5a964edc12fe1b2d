"""Projects: the repositories and folders that memories belong to."""

from pathlib import Path
from typing import Literal, Protocol

import msgspec

from bethink.operations import Caller, Record, Time

# No project has this id or name, so a read of it finds only the caller's global memories.
UNKNOWN_PROJECT = "prj_unknown"
# The name of the project for what a recovery finds without one.
LOST_AND_FOUND = "recovered"


class Alias(msgspec.Struct, frozen=True):
    """One way to recognise a project."""

    kind: Literal["remote", "root", "path"]
    value: str


class Project(Record, kw_only=True):
    id: str
    name: str
    aliases: list[Alias] = []
    created_at: Time


class Checkout(Record, kw_only=True):
    """The working tree around a caller."""

    root: Path
    branch: str | None = None


class Projects(Protocol):
    def find(self, caller: Caller, name: str | None = None) -> str | None:
        """The id of the project with this id or name, else of the one around the caller.

        It raises ForbiddenError unless the caller may use that project.
        """

    def ensure(self, caller: Caller, name: str | None = None) -> str:
        """Like `find`, creating the project if it is new. It joins an open transaction."""

    def get(self, id: str) -> Project: ...

    def checkout(self, caller: Caller) -> Checkout | None:
        """This may run git, so call it before opening a transaction. None for a remote caller."""
