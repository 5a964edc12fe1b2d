"""Takes chats, or text in their messages, out of the store or a backup."""

from collections.abc import Callable, Iterator, Sequence

from msgspec import json

from bethink import Eraser, Item, Storage
from bethink.contracts.purge import Redact
from bethink_plugins.documents.chat.long_term import Chat
from bethink_plugins.documents.chat.schema import MESSAGES
from bethink_support.purging import as_json, compound_id, parts_of, rewrite_rows


def chat_until(chat: Chat, until: int) -> Item:
    """All that was sent in a chat up to a time, in microseconds."""
    return Item("chat", compound_id(*chat, until))


def message_item(chat: Chat, sent_at: int) -> Item:
    """By its time, as an import may give it another number."""
    return Item("chatMessage", compound_id(*chat, sent_at))


def erasers() -> Iterator[Eraser]:
    yield Eraser(kind="chat", erase=_erase)
    yield Eraser(kind="chatMessage", erase=_erase_messages, rewrite=_rewrite)


def _erase(storage: Storage, ids: Sequence[str]) -> Iterator[Item]:
    delete = "DELETE FROM chat_messages WHERE owner = ? AND chat = ? AND sent_at <= ?"

    for owner, id, until in map(parts_of, ids):
        storage.execute(delete, [str(owner), json.encode(id).decode(), int(until)])
        yield Item("userMemories", compound_id(Chat(owner, str(id)).caller.user, until))


def _erase_messages(storage: Storage, ids: Sequence[str]) -> None:
    delete = "DELETE FROM chat_messages WHERE owner = ? AND chat = ? AND sent_at = ?"
    for owner, id, sent_at in map(parts_of, ids):
        storage.execute(delete, [str(owner), json.encode(id).decode(), int(sent_at)])


def _rewrite(storage: Storage, redactor: Callable[[str], Redact]) -> None:
    def of_message(owner: str, chat: str, number: int, sent_at: int) -> Redact:
        return redactor(message_item(Chat(owner, json.decode(chat)), sent_at).id)

    key = ["owner", "chat", "number", "sent_at"]
    rewrite_rows(storage, MESSAGES, key, {"content": as_json}, of_message)
