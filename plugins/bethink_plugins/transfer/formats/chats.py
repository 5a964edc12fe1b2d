"""Chat bots' databases."""

from collections.abc import Iterator
from pathlib import Path

from bethink import Skipped
from bethink.contracts.host import FilterText
from bethink.contracts.transfer import Incoming, IncomingRecord, Source
from bethink_plugins.transfer.formats.databases import has_table, opened
from bethink_plugins.transfer.formats.values import as_text, as_time


def recognises(path: Path) -> bool:
    return has_table(path, "conversations", "id", "chat_id", "role", "content", "timestamp")


def read(filter_text: FilterText, source: Source) -> Iterator[Incoming]:
    with opened(source.path) as database:
        for row in database.rows("conversations", "timestamp", "id"):
            place = f"{source.path}, message {row['id']}"
            if not (timestamp := as_time(row["timestamp"])):
                yield Skipped(place, f"Its timestamp {row['timestamp']} is no time")
                continue

            message = {
                "owner": source.caller.user,
                "chatId": as_text(row["chat_id"]),
                "role": as_text(row["role"]).lower(),
                "content": filter_text(as_text(row["content"])).text,
                "timestamp": timestamp,
            }
            identity = f"chats:{source.caller.user}:{message['chatId']}:{row['id']}:{timestamp}"
            yield IncomingRecord(place=place, type="chatMessage", data=message, identity=identity)

        yield from database.problems.values()
