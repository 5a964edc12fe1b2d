"""Asks SQLite whether a file is sound."""

import os
import struct
from collections import deque
from contextlib import closing
from pathlib import Path

import apsw

from bethink_plugins.storage.sqlite.connection import (
    BUSY_MILLISECONDS,
    DamagedError,
    run,
    texts_checked,
    translated_errors,
)
from bethink_support.sql.sqlite_format import open_database
from bethink_support.sql.statements import quoted

_LOG_HEADER = 32
_FRAME_HEADER = 24


def find_damage(path: Path, *, thorough: bool) -> str | None:
    """What SQLite finds wrong. Being unable to look, as at a locked file, is an error instead."""
    try:
        with translated_errors(path), closing(open_database(path)) as file:
            file.set_busy_timeout(BUSY_MILLISECONDS)
            file.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
            [(verdict,)] = file.execute(f"PRAGMA {'integrity' if thorough else 'quick'}_check(1)")
            if thorough and verdict == "ok":
                _read_every_text(file)
    except DamagedError as error:
        return str(error.__cause__)
    except UnicodeDecodeError:
        return "its schema is unreadable"

    words = verdict.removeprefix("*** in database main ***").split()
    return None if verdict == "ok" else " ".join(words)


def _read_every_text(file: apsw.Connection) -> None:
    for (table,) in run(file, "SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage"):
        texts = run(file, "SELECT name FROM pragma_table_info(?) WHERE type = 'TEXT'", [table])

        if names := ", ".join(quoted(name) for (name,) in texts):
            with texts_checked():
                deque(file.execute(f"SELECT {names} FROM {quoted(table)}"), maxlen=0)


def is_log_cut_short(path: Path) -> bool:
    """SQLite would drop the rest in silence, but after a crash the log's index still counts it.

    No process may have the database open, as closing a file gives up one's locks on it.
    """
    try:
        with open(f"{path}-shm", "rb") as index, open(f"{path}-wal", "rb") as log:
            known, header, size = index.read(100), log.read(_LOG_HEADER), log.seek(0, os.SEEK_END)
    except FileNotFoundError:
        return False

    # With another salt, the index is of an earlier log.
    if len(known) < 100 or len(header) < _LOG_HEADER or known[32:40] != header[16:24]:
        return False

    page_size, frames, copied = struct.unpack("=14xHI76xI", known)
    return bool(copied < frames and size < _LOG_HEADER + frames * (_FRAME_HEADER + page_size))
