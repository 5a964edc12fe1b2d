"""In team use, the server knows the projects, and this machine knows what identifies a folder."""

import hashlib
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from bethink import Caller, InvalidInputError, Request, Result, UnavailableError
from bethink.contracts.project import Checkout, Place, Project
from bethink.operations import Name
from bethink_plugins.code.projects.folders import check_not_removed
from bethink_plugins.code.projects.observation import Observation, find_checkout, observe
from bethink_plugins.code.projects.origins import is_remote
from bethink_support.project_paths import named_folder, unknown_folder

_KEPT_SECONDS = 60

_Birth = Annotated[str, Meta(pattern=r"^\d{1,20}:\d{1,40}$")]


class Resolve(Request, kw_only=True):
    """An `Observation` on another machine; without a `path`, just a project's name or id."""

    name: Name
    path: Name | None = None
    remote: Name | None = None
    root: Name | None = None
    all_roots: Annotated[list[Name], Meta(max_length=1000)] | None = []
    birth: _Birth | None = None
    git_birth: _Birth | None = None
    create: bool = False

    def observation(self, user: str) -> Observation:
        """The user is part of it, so that nobody can pass a folder off as someone else's."""
        return Observation(
            name=self.name,
            path=f"{user}@{self.path}".lstrip("/"),
            origin=self.remote or (None if self.git_birth else ""),
            birth=self.birth and f"{self.birth}:{user}",
            git_birth=self.git_birth and f"{self.git_birth}:{user}",
            root=self.root,
            all_roots=None if self.all_roots is None else frozenset(self.all_roots),
        )


class ResolvedProject(Result, kw_only=True):
    id: str | None
    workspace: str | None = None


@dataclass(eq=False)
class TeamProjects:
    home_id: str
    # Both ask the server.
    resolve: Callable[[Resolve, Caller], ResolvedProject]
    get: Callable[..., Project]
    # An expired answer still serves while the server is away.
    _known: dict[Observation | str, tuple[Place, float]] = field(default_factory=dict)

    def checkout(self, caller: Caller) -> Checkout | None:
        return find_checkout(caller.cwd) if caller.cwd else None

    def find(self, caller: Caller, name: str | None = None) -> str | None:
        place = self._resolve(caller, name, create=False)
        return place.project if place else None

    def ensure(self, caller: Caller, name: str | None = None) -> str:
        return self.place(caller, name).project

    def place(self, caller: Caller, name: str | None = None) -> Place:
        place = self._resolve(caller, name, create=True)
        assert place
        return place

    def enclosing(self, caller: Caller) -> dict[str, Path]:
        return {}

    def former(self, caller: Caller, at: datetime) -> str | None:
        return None

    def notices(self, caller: Caller) -> list[str]:
        return []

    def _resolve(self, caller: Caller, name: str | None, *, create: bool) -> Place | None:
        if caller.cwd and (folder := named_folder(name, caller.cwd)):
            if not os.path.isdir(folder):
                raise unknown_folder(folder)
            caller, name = replace(caller, cwd=folder), None

        if not (wanted := name or (caller.cwd and observe(caller.cwd))):
            raise InvalidInputError("project is required for a caller without a working directory")

        known, asked_at = self._known.get(wanted, (None, 0.0))
        if known and time.monotonic() - asked_at < _KEPT_SECONDS:
            return known
        if create and isinstance(wanted, Observation):
            check_not_removed(wanted)

        try:
            found = self.resolve(self._request(wanted, create), caller)
            place = Place(found.id, found.workspace) if found.id else None
        except UnavailableError:
            if known is None:
                raise
            place = known

        if place:
            now = time.monotonic()
            self._known[place.project] = Place(place.project), now
            self._known[wanted] = self._known[place.name] = place, now
        return place

    def _request(self, wanted: Observation | str, create: bool) -> Resolve:
        if isinstance(wanted, str):
            return Resolve(name=wanted, create=create)

        # The server only has to tell folders apart, and need not learn where they are.
        origin, roots = wanted.origin or None, wanted.all_roots
        return Resolve(
            name="".join(filter(str.isprintable, wanted.name)).strip() or "project",
            path=_hashed(f"{self.home_id}:{wanted.path}"),
            remote=f"local:{_hashed(origin)}" if origin and not is_remote(origin) else origin,
            root=wanted.root,
            all_roots=None if roots is None else sorted(roots)[:1000],
            birth=wanted.birth,
            git_birth=wanted.git_birth,
            create=create,
        )


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]
