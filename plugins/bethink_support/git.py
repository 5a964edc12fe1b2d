"""Finds a repository, and runs git on it without writing to it or reaching the network."""

import os
import subprocess
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from bethink.errors import UnavailableError
from bethink_support.git_config import LIST_SETTINGS, restricted_config

# Any other, as from a git hook that started the server, may name another repository.
_KEPT_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH")
_VARIABLES = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
_OPTIONS = ("-c", "core.fsmonitor=false", "-c", "core.quotePath=false")

# No larger file is read, from a working tree or from git. A diff treats one as binary.
LARGEST_CODE_FILE = 16 * 2**20
_WITHOUT_FILES = (
    *("-c", f"core.attributesFile={os.devnull}"),
    *("-c", f"core.bigFileThreshold={LARGEST_CODE_FILE}"),
)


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

    def is_another_worktree_of(self, other: "Location") -> bool:
        are_apart = self.git_dir and other.git_dir and self.root != other.root
        return bool(are_apart) and self.common_dir == other.common_dir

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
    for folder, name in _git_names_around(cwd):
        if not os.access(name, os.F_OK):
            continue
        if folder != cwd and holds_everything(folder):  # such as a repository of dotfiles
            break

        marker = folder / ".git"
        if os.path.isfile(f"{name}/HEAD"):
            return Location(folder, marker)
        if (link := read_text(marker)).startswith("gitdir: "):  # a worktree or a submodule
            return Location(folder, (folder / link.removeprefix("gitdir: ")).resolve())

    return Location(cwd)


@lru_cache(maxsize=256)
def _git_names_around(cwd: Path) -> list[tuple[Path, str]]:
    """Each request locates its folder several times, and making paths is the slow part."""
    return [(folder, f"{folder}/.git") for folder in (cwd, *cwd.parents)]


def is_git_dir(folder: Path) -> bool:
    """A bare repository, or the data of a checkout or a submodule."""
    return os.path.isfile(folder / "HEAD") and os.path.isdir(folder / "objects")


def holds_everything(folder: Path) -> bool:
    """The home folder, the temporary one and those above them, whose contents are unrelated."""
    home, temporary = os.path.expanduser("~"), os.environ.get("TMPDIR") or "/tmp"
    return folder in _at_and_above(home, temporary, "/tmp", "/var/tmp")


@cache
def _at_and_above(*paths: str) -> frozenset[Path]:
    folders = [Path(os.path.realpath(path)) for path in paths]
    return frozenset(each for folder in folders for each in (folder, *folder.parents))


def run_git(
    root: Path, *arguments: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,), seconds: float = 60
) -> bytes:
    """With a `restricted_config`. Only `git config`, which runs nothing, sees the real one.

    So ask `Location` for the common folder, and not `git rev-parse`.
    """
    inherited = {k: v for k, v in os.environ.items() if k[:4] != "GIT_" or k in _KEPT_VARIABLES}
    environment = inherited | _VARIABLES
    if arguments[0] == "config":
        return _run(root, arguments, environment, stdin, ok, seconds)

    # Only `status` compares files by their attributes. Elsewhere they would hide text as binary.
    reads_files, common_dir = arguments[0] == "status", _common_dir(root)
    options = () if reads_files else _WITHOUT_FILES

    needs_settings = reads_files or arguments[0] == "check-ignore"  # for `core.excludesFile`
    needs_settings = needs_settings or not _opens_without_settings(root, common_dir)
    listing = run_git(root, *LIST_SETTINGS, ok=ok, seconds=seconds) if needs_settings else b""

    try:
        with restricted_config(common_dir, listing) as variables:
            return _run(root, arguments, environment | variables, stdin, ok, seconds, options)
    except OSError as error:
        raise GitError(f"git {arguments[0]} cannot run in {storable(str(root))}: {error}") from None


def ignored_paths(root: Path, paths: Iterable[str], ok: tuple[int, ...] = (0, 1)) -> frozenset[str]:
    """Also by the user's own list of files to ignore. Empty without a repository or git."""
    asked = b"".join(os.fsencode(f"./{path}\0") for path in paths)
    if not (asked and locate(root).git_dir):
        return frozenset()

    try:
        answer = run_git(root, "check-ignore", "-z", "--stdin", stdin=asked, ok=ok)
    except NoGitError:
        return frozenset()

    return frozenset(path.removeprefix("./") for path in os.fsdecode(answer).split("\0") if path)


def _common_dir(root: Path) -> Path:
    location = locate(root)

    if location.git_dir and (location.root == root or not is_git_dir(root)):
        return location.common_dir

    return root


def _opens_without_settings(root: Path, common_dir: Path) -> bool:
    """Most do, which saves a process: they have the default format and need no `safe.directory`."""
    try:
        is_own = all(path.stat().st_uid == os.geteuid() for path in (root, common_dir))
    except OSError:
        return False

    return is_own and "[extensions" not in read_text(common_dir / "config").lower()


def _run(
    root: Path,
    arguments: tuple[str, ...],
    environment: dict[str, str],
    stdin: bytes,
    ok: tuple[int, ...],
    seconds: float,
    options: tuple[str, ...] = (),
) -> bytes:
    try:
        done = subprocess.run(
            ["git", "-C", str(root), *_OPTIONS, *options, *arguments],
            env=environment,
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
