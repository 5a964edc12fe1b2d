"""Turns any reply into text blocks that clients accept. A long one comes in pages.

Each page of JSON is valid JSON of the same shape, with the next items, fields or characters. The
server keeps nothing between pages: it runs the read again, and a cursor says where to go on.
"""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import msgspec

from bethink import ConflictError, InvalidInputError
from bethink_adapters.mcp.reply_size import MAX_REPLY_BYTES, shortened, size_of, start_of

CONTINUE_AT = "continueAt"

_NOTICE_BYTES = 600
_SHORT_FIELD_BYTES = 1000
_CURSOR = re.compile(r"(\d{1,9}(?:\.\d{1,9}){0,99}):([0-9a-f]{8})")

# An index for each list or object on the way down, and last, in a string, an offset.
Place = list[int]


@dataclass(frozen=True)
class Reply:
    body: Any
    # Warnings and the like, for a second block.
    remarks: Sequence[str] = ()
    # The body is text to show as it is, and not data to encode.
    is_text: bool = False


def as_json(data: object) -> str:
    return msgspec.json.encode(data).decode()


def json_size(data: object) -> int:
    return size_of(as_json(data))


def page_of(reply: Reply, cursor: object, advice: str) -> list[str]:
    """`advice` says how to get the rest, and may have `{cursor}` in it."""
    remarks = [shortened("\n".join(reply.remarks))] if reply.remarks else []
    room = MAX_REPLY_BYTES - sum(map(size_of, remarks))
    text = reply.body if reply.is_text else as_json(reply.body)
    if not cursor and size_of(text) <= room:
        return [text, *remarks]

    data, room = text if reply.is_text else msgspec.json.decode(text), room - _NOTICE_BYTES
    part, end = _take(data, _place_of(cursor, data) if cursor else [], room)
    if end:
        path, check = _follow(data, end)
        where = f" at {shortened(path, 200)}" if path else ""
        rest = advice.format(cursor=f"{'.'.join(map(str, end))}:{check}")
        remarks = ["\n".join([*remarks, f"This reply is cut{where}. {rest}"])]

    # Only field names that outgrow a page by themselves are left to shorten.
    return [shortened(part if reply.is_text else as_json(part), room), *remarks]


def _take(data: Any, start: Place, room: int) -> tuple[Any, Place]:
    """The part from `start` that fits, never empty, and where the rest begins if there is any."""
    first, *within = start or [0]

    if isinstance(data, str):
        text = start_of(data[first : first + room], room, json_size) or data[first : first + 1]
        return text, [first + len(text)] if first + len(text) < len(data) else []
    if not isinstance(data, list | dict):
        return data, []

    taken: dict[Any, Any] = {}
    end: Place = []
    room -= len("{}")
    unsplit = _SHORT_FIELD_BYTES if isinstance(data, dict) else MAX_REPLY_BYTES

    for index, (key, value) in enumerate(islice(_entries(data), first, None), first):
        label = len(",") + (json_size(key) + len(":") if isinstance(data, dict) else 0)
        room, size = room - label, json_size(value)
        rest: Place = []

        # Rather than split a hit or a short field, leave it for the next page.
        if within or (size > room and not (taken and size <= unsplit)):
            value, rest = _take(value, within, room)
            size, within = json_size(value), []
        if taken and size > room:
            end = [index]
            break

        taken[key] = value
        room -= size
        if rest:
            end = [index, *rest]
            break

    return taken if isinstance(data, dict) else list(taken.values()), end


def _entries(data: list[Any] | dict[str, Any]) -> Any:
    return data.items() if isinstance(data, dict) else enumerate(data)


def _follow(data: Any, place: Place) -> tuple[str, str]:
    """The place as a path, and a checksum of that and of the text that has been given there."""
    path = given = ""

    for step in place:
        if not isinstance(data, str | list | dict) or step >= len(data):
            return path, ""

        if isinstance(data, str):
            given, data = data[:step], None
        else:
            key, data = next(islice(_entries(data), step, None))
            path += f".{key}" if isinstance(key, str) else f"[{key}]"

    return path.removeprefix("."), f"{zlib.crc32(f'{path}{given}'.encode()):08x}"


def _place_of(cursor: object, data: Any) -> Place:
    if not (found := _CURSOR.fullmatch(str(cursor).strip())):
        raise InvalidInputError(f"{CONTINUE_AT} must be the value that a cut reply gave")

    place = [int(step) for step in found[1].split(".")]
    if _follow(data, place)[1] != found[2]:
        raise ConflictError(
            f"The reply has changed since that page, or the other arguments have. Start again"
            f" without {CONTINUE_AT}"
        )

    return place
