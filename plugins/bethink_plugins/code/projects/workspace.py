"""Works out what identifies the repository or folder around a working directory."""

import logging
import os
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from bethink.contracts.project import Alias, Checkout
from bethink_support.git import NoGitError, locate, run_git, storable

log = logging.getLogger(__name__)

_URL = re.compile(r"\w[\w+.-]*://(?:[^/]*@)?([^/:]+)(?::\d+)?/+([^?#]*).*")
_SCP_STYLE = re.compile(r"(?:[^/@]*@)?([^/:]+):/*(?!/)(.+)")


@dataclass(frozen=True)
class Workspace:
    name: str
    path: str
    remote: str | None = None
    root: str | None = None
    # Every root commit that the repository holds or once held: an amended one, an orphan branch's.
    all_roots: frozenset[str] = frozenset()

    @property
    def aliases(self) -> list[Alias]:
        found = [Alias("path", self.path)]
        if self.remote:
            found.append(Alias("remote", self.remote))
        if self.root:
            found.append(Alias("root", self.root))

        return found


def find_checkout(cwd: Path) -> Checkout:
    location = locate(cwd)
    return Checkout(root=location.root, branch=location.branch)


def find_workspace(cwd: Path) -> Workspace:
    top, git_dir = location = locate(cwd)
    if git_dir is None:
        return Workspace(storable(top.name or "root"), storable(str(top)))

    common = location.common_dir

    # Git is asked again only when the remotes may have changed, or a first commit has come.
    stamp = _stamp(common / "config")
    workspace = _read_workspace(top, common, stamp)
    if workspace.root is None:
        stamp += _stamp(common / "refs/heads", git_dir / "logs/HEAD")
        workspace = _read_workspace(top, common, stamp)

    return workspace


def normalise_remote(url: str) -> str | None:
    """`host/path`, without credentials. None for a clone of a local folder."""
    if url.startswith("file:") or not (found := _URL.fullmatch(url) or _SCP_STYLE.fullmatch(url)):
        return None

    return f"{found[1]}/{found[2].rstrip('/').removesuffix('.git')}".lower()


@lru_cache(maxsize=256)
def _read_workspace(top: Path, common: Path, stamp: tuple[int, ...]) -> Workspace:
    main = common.parent if common.name == ".git" else common
    name = (top if "modules" in common.parts else main).name.removesuffix(".git")

    lines = _git(top, "config", "--local", "--get-regexp", r"^remote\..*\.url$")
    remotes = {key: url for key, _, url in (line.partition(" ") for line in lines)}
    url = remotes.get("remote.origin.url") or next(iter(remotes.values()), "")

    # A shallow clone's first commit is not the root, but a local origin can tell what is.
    whole = top / url.removeprefix("file://") if (common / "shallow").exists() else top
    roots, all_roots = [], []

    if os.path.isdir(whole) and _git(whole, "rev-parse", "--is-shallow-repository") == ["false"]:
        roots = _git(whole, "rev-list", "--max-parents=0", "--first-parent", "HEAD", "--")
        all_roots = _git(whole, "rev-list", "--max-parents=0", "--all", "--reflog", "--")

    return Workspace(
        name=storable(name or "root"),
        path=storable(str(main)),
        remote=normalise_remote(url),
        root=roots[0] if roots else None,
        all_roots=frozenset(all_roots),
    )


def _git(top: Path, *arguments: str) -> list[str]:
    """The lines that git prints. It fails when there is nothing to tell, as before any commit."""
    try:
        output = run_git(top, *arguments, ok=(0, 1, 128))
    except NoGitError:
        log.warning("There is no git program, so %s is known by its path alone", top)
        return []

    return output.decode("utf-8", "backslashreplace").splitlines()


def _stamp(*paths: Path) -> tuple[int, ...]:
    return tuple(path.stat().st_ctime_ns if path.exists() else 0 for path in paths)
