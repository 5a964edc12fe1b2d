"""Replaces a file so that a crash or a power cut leaves either all of the new one or the old."""

import os
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path


def write_atomically(
    path: Path,
    data: bytes | Iterable[bytes],
    only_if: Callable[[], bool] = lambda: True,
    *,
    private: bool = False,
) -> bool:
    """Writes through a symbolic link. A new or `private` file is readable by its owner alone.

    Any other keeps its mode. `only_if` is asked at the last moment, and its answer is returned.
    """
    path = Path(os.path.realpath(path))
    draft = path.with_name(f".bethink-{os.urandom(4).hex()}.tmp")

    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            if not private:
                with suppress(FileNotFoundError):
                    os.fchmod(file.fileno(), stat.S_IMODE(path.stat().st_mode))

            file.writelines([data] if isinstance(data, bytes) else data)

        return put_in_place(draft, path, only_if)
    finally:
        draft.unlink(missing_ok=True)


def put_in_place(draft: Path, path: Path, only_if: Callable[[], bool] = lambda: True) -> bool:
    """The last step alone, for a file that something else, such as SQLite, has written."""
    _fsync(draft)
    if not only_if():
        return False

    draft.replace(path)
    _fsync(path.parent)
    return True


def _fsync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
