"""Works out what identifies the repository or folder around a working directory."""

import logging
import os
import re
import subprocess
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from bethink import UnavailableError
from bethink.contracts.project import Alias, Checkout

log = logging.getLogger(__name__)

_GIT_SECONDS = 60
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
    top, git_dir = _find_repository(cwd)
    head = _read(git_dir / "HEAD") if git_dir else ""
    branch = head.removeprefix("ref: refs/heads/")

    # A repository in reftable format keeps only a dummy in this file.
    return Checkout(root=top, branch=None if branch in (head, ".invalid") else storable(branch))


def find_workspace(cwd: Path) -> Workspace:
    top, git_dir = _find_repository(cwd)
    if git_dir is None:
        return Workspace(storable(top.name or "root"), storable(str(top)))

    common = git_dir
    if link := _read(git_dir / "commondir"):
        common = (git_dir / link).resolve()

    # Git is asked again only when the remotes may have changed, or a first commit has come.
    stamp = _stamp(common / "config")
    workspace = _ask_git(top, common, stamp)
    if workspace.root is None:
        workspace = _ask_git(
            top, common, stamp + _stamp(common / "refs/heads", git_dir / "logs/HEAD")
        )

    return workspace


def normalise_remote(url: str) -> str | None:
    """`host/path`, without credentials. None for a clone of a local folder."""
    if url.startswith("file:") or not (found := _URL.fullmatch(url) or _SCP_STYLE.fullmatch(url)):
        return None

    return f"{found[1]}/{found[2].rstrip('/').removesuffix('.git')}".lower()


def storable(name: str) -> str:
    """A file name need not be valid UTF-8, and a database wants it to be."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def _find_repository(cwd: Path) -> tuple[Path, Path | None]:
    for folder in (cwd, *cwd.parents):
        marker = folder / ".git"
        if os.path.isfile(marker / "HEAD"):
            return folder, marker
        if (link := _read(marker)).startswith("gitdir: "):  # a worktree or a submodule
            return folder, (folder / link.removeprefix("gitdir: ")).resolve()

    return cwd, None


@lru_cache(maxsize=256)
def _ask_git(top: Path, common: Path, stamp: tuple[int, ...]) -> Workspace:
    main = common.parent if common.name == ".git" else common
    name = (top if "modules" in common.parts else main).name.removesuffix(".git")

    lines = _git(top, "config", "--local", "--get-regexp", r"^remote\..*\.url$")
    remotes = {key: url for key, _, url in (line.partition(" ") for line in lines)}
    url = remotes.get("remote.origin.url") or next(iter(remotes.values()), "")

    roots, all_roots = [], []
    if not (common / "shallow").exists():  # a shallow clone's first commit is not the root
        roots = _git(top, "rev-list", "--max-parents=0", "--first-parent", "HEAD", "--")
        all_roots = _git(top, "rev-list", "--max-parents=0", "--all", "--reflog", "--")

    return Workspace(
        name=storable(name or "root"),
        path=storable(str(main)),
        remote=normalise_remote(url),
        root=roots[0] if roots else None,
        all_roots=frozenset(all_roots),
    )


def _git(top: Path, *arguments: str) -> list[str]:
    """The lines that git prints. It fails when there is nothing to tell, as before any commit."""
    # The server may have been started from a git hook, whose GIT_DIR names another repository.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}

    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", "-C", str(top), *arguments],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
        )
    except FileNotFoundError:
        log.warning("There is no git program, so %s is known by its path alone", top)
        return []
    except subprocess.TimeoutExpired:
        raise UnavailableError(f"git took over {_GIT_SECONDS} s to describe {top}") from None

    return done.stdout.decode("utf-8", "backslashreplace").splitlines()


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except OSError:
        return ""


def _stamp(*paths: Path) -> tuple[int, ...]:
    return tuple(path.stat().st_ctime_ns if path.exists() else 0 for path in paths)
