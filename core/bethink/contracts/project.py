"""Projects, and the workspaces that they are made of: the repositories and folders on disk."""

from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

import msgspec

from bethink.operations import Caller, Record, Time

# No project has this id or name, so a read of it finds only the caller's global memories.
UNKNOWN_PROJECT = "prj_unknown"
# The name of the project for what a recovery finds without one.
LOST_AND_FOUND = "recovered"
WORKSPACE_PREFIX = "wsp_"


class Alias(msgspec.Struct, frozen=True):
    """A path, remote or root commit of one of a project's workspaces."""

    kind: Literal["remote", "root", "path"]
    value: str


class Workspace(Record, kw_only=True):
    """A repository with all of its worktrees, or a folder without git, as it was last seen."""

    id: str
    # Empty if only its origin is known.
    path: str
    # Where it was cloned from, or else the repository itself. Empty for none, None if unknown.
    origin: str | None = None
    roots: list[str] = []
    # When the folder and its `.git` were made, and their inodes. A move keeps both.
    birth: str | None = None
    git_birth: str | None = None


class Project(Record, kw_only=True):
    id: str
    name: str
    aliases: list[Alias] = []
    workspaces: list[Workspace] = []
    created_at: Time


class Checkout(Record, kw_only=True):
    """The working tree around a caller."""

    root: Path
    branch: str | None = None


class Place(NamedTuple):
    """Where a record is stored, and where it came from."""

    project: str
    # None unless the record comes from one of the project's own workspaces.
    workspace: str | None = None

    @property
    def name(self) -> str:
        """As a request's `project`, this leads here even after a split or a merge."""
        return self.workspace or self.project


class Projects(Protocol):
    def find(self, caller: Caller, name: str | None = None) -> str | None:
        """The id of the project with this id, name or path, else of the one around the caller.

        A workspace's id stands for its project. It raises ForbiddenError unless the caller may
        use that project.
        """

    def ensure(self, caller: Caller, name: str | None = None) -> str:
        """Like `find`, creating the project if it is new. It joins an open transaction."""

    def place(self, caller: Caller, name: str | None = None) -> Place:
        """Like `ensure`, with the workspace that a new record comes from."""

    def get(self, id: str) -> Project: ...

    def checkout(self, caller: Caller) -> Checkout | None:
        """This may run git, so call it before opening a transaction. None for a remote caller."""

    def enclosing(self, caller: Caller) -> dict[str, Path]:
        """The projects of the folders around the caller's own, whose memories it reads as well."""

    def former(self, caller: Caller, at: datetime) -> str | None:
        """The id of the workspace that was in the caller's folder then, if it is there no more."""

    def notices(self, caller: Caller) -> list[str]:
        """How to join the caller's project, while it is new, to those that it resembles."""
