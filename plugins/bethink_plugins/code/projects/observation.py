"""What can be seen on disk of the repository or folder around a working directory."""

import logging
import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bethink.contracts.project import Checkout
from bethink_plugins.code.projects.birth import birth_of
from bethink_plugins.code.projects.origins import change_stamp, origin_of
from bethink_support.caches import memoize
from bethink_support.git import GitError, Location, is_git_dir, locate, run_git, storable

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Observation:
    """The fields are those of a `Workspace`."""

    name: str
    path: str
    origin: str | None = ""
    birth: str | None = None
    git_birth: str | None = None
    exists: bool = True
    # The first commit of the branch that is checked out, and its time in seconds since 1970.
    root: str | None = None
    rooted_at: int = 0
    # Every root commit that it holds or once held: an amended one, an orphan branch's.
    # None if they cannot be told, as in a shallow clone.
    all_roots: frozenset[str] | None = frozenset()


def find_checkout(cwd: Path) -> Checkout:
    location = locate(cwd)
    return Checkout(root=location.root, branch=location.branch)


def observe(cwd: Path, *, history: bool = True) -> Observation:
    """Git runs only when something has changed. Without `history`, the roots stay unknown."""
    location = locate(cwd)
    if location.git_dir is None:
        name = storable(cwd.name or "root")
        exists = os.path.isdir(cwd)
        return Observation(name=name, path=storable(str(cwd)), birth=birth_of(cwd), exists=exists)

    common = location.common_dir
    main = common.parent if common.name == ".git" else common
    top = location.root if "modules" in common.parts else main

    return Observation(
        name=storable(top.name.removesuffix(".git") or "root"),
        path=storable(str(main)),
        origin=origin_of(location),
        birth=birth_of(main),
        git_birth=birth_of(common),
        **(_history(location) if history else _UNKNOWN)._asdict(),
    )


def observe_at(path: Path) -> Observation | None:
    """What is now at a workspace's own path, if anything. Its roots stay unknown."""
    if not (path.is_absolute() and os.path.isdir(path)):
        return None

    if is_git_dir(path):
        birth, origin = birth_of(path), origin_of(Location(path, path))
        return Observation(
            name=path.name, path=str(path), origin=origin, birth=birth, git_birth=birth
        )

    if locate(path).root == path:
        return observe(path, history=False)
    return Observation(name=path.name, path=str(path), birth=birth_of(path))


class _History(NamedTuple):
    root: str | None
    rooted_at: int
    all_roots: frozenset[str] | None


_UNKNOWN = _History(None, 0, None)


def _history(location: Location) -> _History:
    assert location.git_dir
    common = location.common_dir
    if os.path.exists(common / "shallow"):
        return _UNKNOWN

    stamp = change_stamp(common / "config")
    if (history := _read_history(location.root, stamp)).root:
        return history

    # Look again once a first commit may have come.
    stamp += change_stamp(common / "refs/heads", location.git_dir / "logs/HEAD")
    return _read_history(location.root, stamp)


@partial(memoize, size=256)
def _read_history(top: Path, stamp: tuple[int, ...]) -> _History:
    def roots(*of: str) -> list[str]:
        output = run_git(top, "rev-list", "--max-parents=0", "--ignore-missing", *of, "--")
        return output.decode().split()

    try:
        time, root = roots("--timestamp", "--first-parent", "HEAD") or ("0", "")
        return _History(root or None, int(time), frozenset(roots("--all", "--reflog")))
    except GitError as error:
        log.warning("The history of %s cannot help to tell its project: %s", top, error)
        return _UNKNOWN
