"""Lets through only the first report of a start that an agent's module reports at every step."""

import os
import time
import zlib

from bethink_support.agents.contract import Event

_KEPT_SECONDS = 30 * 86400


def without_repeats(events: list[Event], home: str | os.PathLike[str]) -> list[Event]:
    return [event for event in events if not event.get("unannounced") or _is_new(event, home)]


def _is_new(event: Event, home: str | os.PathLike[str]) -> bool:
    folder = os.path.join(home, "starts")
    name = "".join(f"{zlib.crc32(ascii(event[key]).encode()):08x}" for key in ("session", "id"))
    os.makedirs(home, mode=0o700, exist_ok=True)
    os.makedirs(folder, mode=0o700, exist_ok=True)

    try:  # of the hooks of parallel tools, only one can do this
        os.close(os.open(os.path.join(folder, name), os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        return False

    _remove_old_marks(folder)
    return True


def _remove_old_marks(folder: str) -> None:
    for entry in list(os.scandir(folder)):
        try:
            if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                os.remove(entry)
        except FileNotFoundError:  # another hook was quicker
            continue
