"""The table of messages: a rolling window for each chat."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import groupby
from typing import Annotated, NamedTuple

from msgspec import Meta, json

from bethink import (
    Clock,
    ConflictError,
    Item,
    Purged,
    Purges,
    Settings,
    Storage,
    Timekeeper,
)
from bethink.clock import from_micros, to_micros
from bethink.contracts.ages import Ages
from bethink.contracts.storage import Row
from bethink_plugins.documents.chat.eraser import chat_until, message_item
from bethink_plugins.documents.chat.long_term import Chat, ChatArchive
from bethink_plugins.documents.chat.requests import ChatMessage, IncomingMessage, Message, Role
from bethink_plugins.documents.chat.schema import MESSAGES
from bethink_support.purging import compound_prefix, parts_of, refuse_if_purged

_SWEPT_AT_ONCE = 500
_TICK_MICROS = 1_000_000
_IN_CHAT = "owner = ? AND chat = ?"
_COLUMNS = "owner, chat, number, role, content, sent_at"


class ChatSettings(Settings, frozen=True):
    window: Annotated[int, Meta(ge=2, le=100_000)] = 50
    ttl_days: Annotated[float, Meta(gt=0, le=36_500)] = 7
    long_term: bool = False


class Span(NamedTuple):
    """Of one chat's messages. The times are in microseconds."""

    chat_id: str
    messages: int
    oldest: int
    newest: int


@dataclass(eq=False)
class MessageTable:
    storage: Storage
    clock: Clock
    timekeeper: Timekeeper
    settings: ChatSettings
    archive: ChatArchive
    purges: Purges

    def add(self, chat: Chat, messages: Sequence[tuple[Role, str]]) -> None:
        key, now = _key(chat), to_micros(self.clock.now())

        with self.storage.transaction():
            # Within one tick of the clock, it must still come after the chat was cleared.
            if 0 <= (cleared := self._cleared_until(chat)) - now < _TICK_MICROS:
                now = cleared + 1

            select = f"SELECT coalesce(max(number), 0) FROM chat_messages WHERE {_IN_CHAT}"
            [(last,)] = self.storage.query(select, key)
            self._insert(key, last + 1, [_row(role, text, now) for role, text in messages])

            if (outside := last + len(messages) - self.settings.window) > 0:
                self._evict(f"{_IN_CHAT} AND number <= ?", [*key, outside])

    def latest(self, chat: Chat, limit: int | None) -> list[Message]:
        """Oldest first."""
        expired, times = self._expired(self._shown_ages())
        rows = self.storage.query(
            "SELECT role, content, sent_at FROM chat_messages"
            f" WHERE {_IN_CHAT} AND NOT {expired} ORDER BY number DESC LIMIT ?",
            [*_key(chat), *times, min(limit or 10**9, self.settings.window)],
        )
        return [_message(*row) for row in reversed(rows)]

    def clear(self, chat: Chat) -> tuple[int, int]:
        """Returns how many messages and how many archived ones it deleted."""
        delete = "DELETE FROM chat_messages WHERE owner = ? AND chat = ? RETURNING number"
        with self.storage.transaction():
            for item in self._items_of(chat):
                self.purges.record(item, "deleted")
            return len(self.storage.execute(delete, _key(chat))), self.archive.forget(chat)

    def purge(self, chat: Chat) -> Purged:
        with self.storage.transaction():
            items = self._items_of(chat)
            self.clear(chat)

        return self.purges.purge([*items, chat_until(chat, self._cleared_until(chat))])

    def spans(self, owner: str) -> list[Span]:
        """The latest first."""
        expired, times = self._expired(self._shown_ages())
        rows = self.storage.query(
            "SELECT chat, count(*), min(sent_at), max(sent_at) FROM chat_messages"
            f" WHERE owner = ? AND NOT {expired} GROUP BY chat ORDER BY max(sent_at) DESC, chat",
            [owner, *times],
        )
        return [Span(json.decode(chat), *rest) for chat, *rest in rows]

    def sweep(self) -> bool:
        """True if there may be more."""
        expired, times = self._expired(self.timekeeper.ages())
        select = f"SELECT sent_at FROM chat_messages WHERE {expired} ORDER BY sent_at LIMIT ?"
        if rows := self.storage.query(select, [*times, _SWEPT_AT_ONCE]):
            with self.storage.transaction():
                self._evict(f"{expired} AND sent_at <= ?", [*times, *rows[-1]])

        return len(rows) == _SWEPT_AT_ONCE

    def all(self) -> Iterator[ChatMessage]:
        select = f"SELECT {_COLUMNS} FROM chat_messages ORDER BY owner, chat, number"

        for page in self.storage.scan(select):
            for owner, chat, number, role, content, sent_at in page:
                yield ChatMessage(
                    owner=owner,
                    chat_id=json.decode(chat),
                    number=number,
                    role=role,
                    content=json.decode(content),
                    timestamp=from_micros(sent_at),
                )

    def load(self, message: IncomingMessage) -> bool:
        """It takes its place by its time."""
        key, sent_at = _key(Chat(message.owner, message.chat_id)), to_micros(message.timestamp)
        said = _row(message.role, message.content, sent_at)
        select = "SELECT number, role, content, sent_at, text_checksum FROM chat_messages"
        rows = self.storage.query(f"{select} WHERE {_IN_CHAT} ORDER BY number", key)
        if (message.number, *said[:-1]) in (row[:-1] for row in rows):
            return False

        chat = Chat(message.owner, message.chat_id)
        actions = self.purges.actions(message_item(chat, sent_at))
        if "deleted" in actions or sent_at <= self._cleared_until(chat):
            raise ConflictError("Its chat has been cleared here")
        refuse_if_purged(actions)

        later = [row for row in rows if row[3] > sent_at]
        is_outside = self.seconds_left(sent_at) <= 0 or len(later) >= self.settings.window
        source_ends = to_micros(message.followed_until or message.timestamp)
        newer = message.following + sum(row[3] > source_ends for row in later)

        if (is_outside or newer >= self.settings.window) and not self.settings.long_term:
            raise ConflictError(
                "It is older than the chat plugin keeps; set plugins.chat.long_term, or raise its"
                " ttl_days and window, and import again"
            )

        earlier = [row for row in rows if row[3] <= sent_at]
        first = max([message.number, 1, *(row[0] + 1 for row in earlier)])
        moved = [said, *(row[1:] for row in later)]

        delete = "DELETE FROM chat_messages WHERE owner = ? AND chat = ? AND number IN ?"
        self.storage.execute(delete, [*key, [row[0] for row in later]])
        self._insert(key, first, moved)

        if pushed_out := earlier[: max(len(rows) + 1 - self.settings.window, 0)]:
            self._evict(f"{_IN_CHAT} AND number <= ?", [*key, pushed_out[-1][0]])
        if is_outside:
            self._evict(f"{_IN_CHAT} AND number <= ?", [*key, first])

        return True

    def seconds_left(self, sent_at: int) -> float:
        age = self._shown_ages().of(sent_at)
        return (timedelta(days=self.settings.ttl_days) - age).total_seconds()

    def _shown_ages(self) -> Ages:
        """A message that has probably expired is hidden, unless it has yet to be archived."""
        return self.timekeeper.ages(provisional=not self.settings.long_term)

    def _expired(self, ages: Ages) -> tuple[str, list[int]]:
        return ages.at_least(timedelta(days=self.settings.ttl_days), "sent_at")

    def _items_of(self, chat: Chat) -> list[Item]:
        """All up to its last message, so that a wrong clock covers no message still to come."""
        now = to_micros(self.clock.now())
        select = f"SELECT sent_at FROM chat_messages WHERE {_IN_CHAT}"
        times = {at for (at,) in self.storage.query(select, _key(chat))}
        ahead = {at for at in times if at > now + _TICK_MICROS}

        until = max(times - ahead, default=now)
        return [chat_until(chat, until), *(message_item(chat, at) for at in ahead)]

    def _cleared_until(self, chat: Chat) -> int:
        ids = self.purges.ids("chat", compound_prefix(*chat))
        return max((int(parts_of(id)[-1]) for id in ids), default=-(2**62))

    def _insert(self, key: tuple[str, str], first: int, rows: Sequence[Row]) -> None:
        numbered = [(*key, number, *row) for number, row in enumerate(rows, first)]
        insert = "INSERT INTO chat_messages VALUES (?, ?, ?, ?, ?, ?, ?)"
        self.storage.execute_many(insert, numbered)

    def _evict(self, condition: str, values: Sequence[object]) -> None:
        delete = f"DELETE FROM chat_messages WHERE {condition} RETURNING {_COLUMNS}"
        rows: list[Row] = sorted(self.storage.execute(delete, values))

        if self.settings.long_term:
            for (owner, chat), own in groupby(rows, key=lambda row: row[:2]):
                messages = [_message(*row[3:]) for row in own]
                self.archive.keep(Chat(owner, json.decode(chat)), messages)


def _key(chat: Chat) -> tuple[str, str]:
    return chat.owner, _json(chat.id)


def _row(role: Role, text: str, sent_at: int) -> Row:
    content = _json(text)
    return role, content, sent_at, MESSAGES.checksum(role, content)


def _json(text: str) -> str:
    return json.encode(text).decode()


def _message(role: Role, content: str, sent_at: int) -> Message:
    return Message(role=role, content=json.decode(content), timestamp=from_micros(sent_at))
