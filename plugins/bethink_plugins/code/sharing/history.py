"""What git knows of the shared files."""

import os
from collections.abc import Sequence
from pathlib import Path

from bethink_plugins.code.sharing.folder import FOLDER
from bethink_support.git import NoGitError, locate, run_git


def head_stamp(root: Path) -> tuple[str, list[Path]]:
    """A text that changes whenever HEAD moves, and the files that show it."""
    git_dir = locate(root).git_dir
    files = [git_dir / name for name in ("HEAD", "logs/HEAD", "reftable")] if git_dir else []
    return " ".join(str(os.stat(f).st_ctime_ns) for f in files if os.path.exists(f)), files


def head_time(root: Path) -> int | None:
    """In seconds since 1970."""
    found = _ask(root, "log", "-1", "--format=%ct", "--ignore-missing", "HEAD", "--")
    return int(found[0]) if found else None


def deleted(root: Path, absent: set[str], since: int) -> set[str]:
    """Those that this branch has had, and not those of other branches or of a sparse checkout."""
    log = ("log", "--format=", "--name-only", "--no-renames", "-z", f"--max-age={since}")
    if not (had := absent & set(_ask(root, *log, "--ignore-missing", "HEAD", "--", FOLDER))):
        return set()

    return had - {e[2:] for e in _ask(root, "ls-files", "-tz", "--", FOLDER) if e[0] == "S"}


def is_committed(root: Path, path: str) -> bool:
    """Whether git could bring the file back as it is."""
    literal = f":(literal){path}"
    is_tracked = _ask(root, "ls-files", "-z", "--", literal)
    return bool(is_tracked) and not _ask(root, "status", "--porcelain", "-z", "--", literal)


def ignored(root: Path, paths: Sequence[str]) -> set[str]:
    listed = b"\0".join(os.fsencode(f"./{path}") for path in paths)
    # It gives up at a path in a submodule, with 128.
    found = _ask(root, "check-ignore", "-z", "--stdin", stdin=listed, ok=(0, 1, 128))
    return {path.removeprefix("./") for path in found}


def user_name(root: Path) -> str | None:
    return next(iter(_ask(root, "config", "-z", "--get", "user.name", ok=(0, 1))), None)


def _ask(root: Path, *arguments: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> list[str]:
    """The fields between NULs. There are none without a repository, or without git."""
    try:
        output = run_git(root, *arguments, stdin=stdin, ok=ok) if locate(root).git_dir else b""
    except NoGitError:
        return []

    return [name for each in output.split(b"\0") if (name := os.fsdecode(each).strip("\n"))]
