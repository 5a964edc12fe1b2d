"""Chat bots' databases."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bethink import Skipped
from bethink.contracts.host import FilterText
from bethink.contracts.transfer import Incoming, IncomingRecord, Source
from bethink_plugins.transfer.formats import layouts
from bethink_plugins.transfer.formats.databases import opened
from bethink_plugins.transfer.formats.values import as_text, as_time

_ROLES = ("user", "assistant")
_OTHER_ROLES = {"human": "user", "ai": "assistant", "bot": "assistant", "model": "assistant"}
_COLUMNS = ("id", "chat_id", "role", "content", "timestamp")


def recognises(path: Path) -> bool:
    return layouts.is_of("chats", path)


def read(filter_text: FilterText, source: Source) -> Iterator[Incoming]:
    with opened(source.path) as database:
        # A first pass, so that a message which later ones would push out is not said to be stored.
        remaining: Counter[str] = Counter()
        ends: dict[str, str] = {}
        for row in database.rows("conversations", "timestamp", "id"):
            if (timestamp := as_time(row["timestamp"])) and _role(row) in _ROLES:
                remaining[as_text(row["chat_id"])] += 1
                ends[as_text(row["chat_id"])] = timestamp

        for row in database.rows("conversations", "timestamp", "id"):
            place = f"{source.path}, message {row['id']}"
            if not (timestamp := as_time(row["timestamp"])):
                yield Skipped(place, f"Its timestamp {row['timestamp']} is no time")
                continue

            chat = as_text(row["chat_id"])
            if _role(row) in _ROLES:
                remaining[chat] -= 1

            message = {
                "owner": source.caller.user,
                "chatId": chat,
                "role": _role(row),
                "content": filter_text(as_text(row["content"])).text,
                "timestamp": timestamp,
                "following": remaining[chat],
                "followedUntil": ends.get(chat),
            }
            identity = f"chats:{source.caller.user}:{message['chatId']}:{row['id']}:{timestamp}"
            yield IncomingRecord(place=place, type="chatMessage", data=message, identity=identity)

        yield from database.unread_columns("conversations", *_COLUMNS)
        yield from layouts.left_out("chats", database)


def _role(row: dict[str, Any]) -> str:
    role = as_text(row["role"]).strip().lower()
    return _OTHER_ROLES.get(role, role)
