"""What git knows of the shared files."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from bethink_plugins.code.sharing.folder import FOLDER
from bethink_support.git import NoGitError, ignored_paths, locate, run_git

_CLOCKS_DIFFER_SECONDS = 86_400
_ID_IN_A_DIFF = re.compile(r"(?m)^[+-]id: *+['\"]?([\w-]++)")


def head_stamp(root: Path) -> tuple[str, list[Path]]:
    """A text that changes whenever HEAD moves, and the files that show it."""
    git_dir = locate(root).git_dir
    files = [git_dir / name for name in ("HEAD", "logs/HEAD", "reftable")] if git_dir else []
    return " ".join(str(os.stat(f).st_ctime_ns) for f in files if os.path.exists(f)), files


def earliest_deletion(root: Path, now: datetime) -> int:
    """A time before any commit that is still to come, in seconds since 1970."""
    times = _ask(root, "log", "-1", "--format=%ct", "--ignore-missing", "HEAD", "--")
    return max(min([int(now.timestamp()), *map(int, times)]) - _CLOCKS_DIFFER_SECONDS, 0)


def deleted(root: Path, absent: Mapping[str, str], since: int) -> set[str]:
    """Takes memories' ids with their paths. Gives those whose files this branch has had."""
    if not absent or any(entry[0] == "S" for entry in _ask(root, "ls-files", "-tz", "--", FOLDER)):
        return set()  # a sparse checkout has deleted nothing

    def log(*options: str) -> list[str]:
        which = (f"--max-age={since}", "--ignore-missing", "HEAD", "--", FOLDER)
        return _ask(root, "log", "--format=", "--no-renames", *options, *which)

    paths = set(log("--name-only", "-z"))
    found = {id for id, path in absent.items() if path in paths}
    if paths and len(found) < len(absent):  # it may have had another name
        found |= absent.keys() & _ID_IN_A_DIFF.findall("\n".join(log("-U0", "-G^id:")))

    return found


def version_in(root: Path, revision: str, path: str) -> bytes:
    """An empty revision stands for the index. The result is empty if the file is not there."""
    with suppress(NoGitError):
        if locate(root).git_dir:
            return run_git(root, "cat-file", "blob", f"{revision}:{path}", ok=(0, 128))

    return b""


def is_committed(root: Path, path: str) -> bool:
    """Whether git could bring the file back as it is."""
    literal = f":(literal){path}"
    is_tracked = _ask(root, "ls-files", "-z", "--", literal)
    return bool(is_tracked) and not _ask(root, "status", "--porcelain", "-z", "--", literal)


def ignored(root: Path, paths: Sequence[str]) -> frozenset[str]:
    return ignored_paths(root, paths, ok=(0, 1, 128))  # git gives up at a path in a submodule


def user_name(root: Path) -> str | None:
    return next(iter(_ask(root, "config", "-z", "--get", "user.name", ok=(0, 1))), None)


def _ask(root: Path, *arguments: str, ok: tuple[int, ...] = (0,)) -> list[str]:
    """The fields between NULs. There are none without a repository, or without git."""
    try:
        output = run_git(root, *arguments, ok=ok) if locate(root).git_dir else b""
    except NoGitError:
        return []

    return [name for each in output.split(b"\0") if (name := os.fsdecode(each).strip("\n"))]
