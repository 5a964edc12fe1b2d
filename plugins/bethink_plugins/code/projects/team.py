"""In team use, the server knows the projects, and this machine knows what identifies a folder."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

from msgspec import Meta

from bethink import Caller, InvalidInputError, Request, Result, UnavailableError
from bethink.contracts.project import Checkout, Project
from bethink.operations import Name
from bethink_plugins.code.projects.workspace import Workspace, find_checkout, find_workspace

_KEPT_SECONDS = 60


class Resolve(Request, kw_only=True):
    """A `Workspace` on another machine; without a `path`, just a project's name or id."""

    name: Name
    path: Name | None = None
    remote: Name | None = None
    root: Name | None = None
    all_roots: Annotated[list[Name], Meta(max_length=1000)] = []
    create: bool = False

    def workspace(self, user: str) -> Workspace:
        path = f"{user}@{self.path}"
        return Workspace(self.name, path, self.remote, self.root, frozenset(self.all_roots))


class ResolvedProject(Result, kw_only=True):
    id: str | None


@dataclass(eq=False)
class TeamProjects:
    home_id: str
    # Both ask the server.
    resolve: Callable[[Resolve, Caller], ResolvedProject]
    get: Callable[..., Project]
    # An expired answer still serves while the server is away.
    _known: dict[Workspace | str, tuple[str, float]] = field(default_factory=dict)

    def checkout(self, caller: Caller) -> Checkout | None:
        return find_checkout(caller.cwd) if caller.cwd else None

    def find(self, caller: Caller, name: str | None = None) -> str | None:
        return self._resolve(caller, name, create=False)

    def ensure(self, caller: Caller, name: str | None = None) -> str:
        project = self._resolve(caller, name, create=True)
        assert project
        return project

    def _resolve(self, caller: Caller, name: str | None, *, create: bool) -> str | None:
        if not (wanted := name or (caller.cwd and find_workspace(caller.cwd))):
            raise InvalidInputError("project is required for a caller without a working directory")

        known, asked_at = self._known.get(wanted, (None, 0.0))
        if known and time.monotonic() - asked_at < _KEPT_SECONDS:
            return known

        try:
            found = self.resolve(self._request(wanted, create), caller).id
        except UnavailableError:
            if known is None:
                raise
            found = known

        if found:
            self._known[wanted] = self._known[found] = found, time.monotonic()
        return found

    def _request(self, wanted: Workspace | str, create: bool) -> Resolve:
        if isinstance(wanted, str):
            return Resolve(name=wanted, create=create)

        # The server only has to tell folders apart, and need not learn where they are.
        path = hashlib.sha256(f"{self.home_id}:{wanted.path}".encode()).hexdigest()[:20]
        name = "".join(filter(str.isprintable, wanted.name)).strip() or "project"
        remote, root, roots = wanted.remote, wanted.root, sorted(wanted.all_roots)[:1000]
        return Resolve(
            name=name, path=path, remote=remote, root=root, all_roots=roots, create=create
        )
