"""Finds a repository, and runs git on it without writing to it or reaching the network."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from bethink.errors import UnavailableError

# Any other, as from a git hook that started the server, may name another repository.
_KEPT_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH")
_VARIABLES = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
_SETTINGS = [
    "core.fsmonitor=false",
    "core.quotePath=false",
    "color.ui=never",
    "log.showSignature=false",
    "log.follow=false",
    "log.showRoot=true",
    "i18n.logOutputEncoding=UTF-8",
]


class GitError(UnavailableError):
    """Git refused to answer."""


class NoGitError(GitError):
    """The program is not installed."""


class Location(NamedTuple):
    """The top of a working tree; without a repository, the folder that was asked about."""

    root: Path
    git_dir: Path | None = None

    @property
    def common_dir(self) -> Path:
        """What all the worktrees of a repository share."""
        assert self.git_dir
        link = read_text(self.git_dir / "commondir")
        return (self.git_dir / link).resolve() if link else self.git_dir

    @property
    def branch(self) -> str | None:
        """Also the one that is being rebased. None for a detached HEAD."""
        for name in ("HEAD", "rebase-merge/head-name", "rebase-apply/head-name"):
            head = read_text(self.git_dir / name).removeprefix("ref: ") if self.git_dir else ""

            # A repository in reftable format keeps only a dummy in HEAD.
            if head.startswith("refs/heads/") and head != "refs/heads/.invalid":
                return storable(head.removeprefix("refs/heads/"))

        return None


def locate(cwd: Path) -> Location:
    for folder in (cwd, *cwd.parents):
        if not os.access(f"{folder}/.git", os.F_OK):  # several times for each memory of a batch
            continue
        marker = folder / ".git"
        if os.path.isfile(marker / "HEAD"):
            return Location(folder, marker)
        if (link := read_text(marker)).startswith("gitdir: "):  # a worktree or a submodule
            return Location(folder, (folder / link.removeprefix("gitdir: ")).resolve())

    return Location(cwd)


def run_git(
    root: Path, *arguments: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,), seconds: float = 60
) -> bytes:
    inherited = {k: v for k, v in os.environ.items() if k[:4] != "GIT_" or k in _KEPT_VARIABLES}
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]

    try:
        done = subprocess.run(
            ["git", "-C", str(root), *settings, *arguments],
            env=inherited | _VARIABLES,
            input=stdin,
            capture_output=True,
            timeout=seconds,
        )
    except FileNotFoundError:
        raise NoGitError("The git program is not installed") from None
    except subprocess.TimeoutExpired:
        raise GitError(f"git {arguments[0]} took over {seconds} s in {root}") from None

    if done.returncode not in ok:
        reason = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise GitError(f"git {arguments[0]} failed in {storable(str(root))}: {reason}")

    return done.stdout


def storable(name: str) -> str:
    """A file name need not be valid UTF-8, and a database wants it to be."""
    return os.fsencode(name).decode("utf-8", "backslashreplace")


def read_text(path: Path) -> str:
    """One of git's small files, which may well not exist."""
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except OSError:
        return ""
