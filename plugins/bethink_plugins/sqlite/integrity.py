"""Asks SQLite whether a file is sound."""

from contextlib import closing
from pathlib import Path

import apsw

from bethink_plugins.sqlite.connection import BUSY_MILLISECONDS, DamagedError, explained


def damage_in(path: Path, *, thorough: bool) -> str | None:
    """What SQLite finds wrong. Being unable to look, as at a locked file, is an error instead."""
    flags = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI

    try:
        with explained(path), closing(apsw.Connection(path.absolute().as_uri(), flags)) as file:
            file.set_busy_timeout(BUSY_MILLISECONDS)
            file.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
            [(verdict,)] = file.execute(f"PRAGMA {'integrity' if thorough else 'quick'}_check(1)")
    except DamagedError as error:
        return str(error.__cause__)
    except UnicodeDecodeError:
        return "its schema is unreadable"

    words = verdict.removeprefix("*** in database main ***").split()
    return None if verdict == "ok" else " ".join(words)
