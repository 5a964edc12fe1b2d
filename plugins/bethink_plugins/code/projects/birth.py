"""Tells a folder from another that was made at the same path, without writing to it."""

import ctypes
import os
import struct
import sys
from functools import cache
from pathlib import Path
from typing import Any

# Python's `os.stat` has no birth time on Linux. These are from statx(2).
_AT_FDCWD = -100
_STATX_BTIME = 0x800
_STATX_SIZE = 256
_MASK_AND_BTIME = struct.Struct("=I76xqI")


def birth_of(path: Path) -> str | None:
    """`nanoseconds:inode`. None if the path is gone, or its file system keeps no birth time."""
    try:
        stat = path.stat()
    except OSError:
        return None

    born = _linux_birth(path) if sys.platform == "linux" else getattr(stat, "st_birthtime", 0) * 1e9
    return f"{int(born)}:{stat.st_ino}" if born > 0 else None


def nanoseconds(birth: str) -> int:
    return int(birth.partition(":")[0])


def _linux_birth(path: Path) -> int:
    buffer, statx = ctypes.create_string_buffer(_STATX_SIZE), _statx()
    if not statx or statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, buffer) != 0:
        return 0

    mask, seconds, fraction = _MASK_AND_BTIME.unpack_from(buffer)
    return int(seconds * 10**9 + fraction) if mask & _STATX_BTIME else 0


@cache
def _statx() -> Any:
    return getattr(ctypes.CDLL(None), "statx", None)
