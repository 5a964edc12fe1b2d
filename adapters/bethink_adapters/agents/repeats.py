"""Lets through only the first report of a start that an agent's module reports at every step."""

import os
import zlib

from bethink_support.agents.contract import Event
from bethink_support.agents.spool import Spool


def without_repeats(events: list[Event], home: str | os.PathLike[str]) -> list[Event]:
    return [event for event in events if not event.get("unannounced") or _is_new(event, home)]


def _is_new(event: Event, home: str | os.PathLike[str]) -> bool:
    folder = Spool(home).starts_folder
    name = "".join(f"{zlib.crc32(ascii(event[key]).encode()):08x}" for key in ("session", "id"))
    os.makedirs(home, mode=0o700, exist_ok=True)
    os.makedirs(folder, mode=0o700, exist_ok=True)

    try:  # of the hooks of parallel tools, only one can do this
        os.close(os.open(os.path.join(folder, name), os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        return False

    return True
