"""Keeps messages that have left a chat's window, where only that chat recalls them.

They are the global memories of a user who stands for the chat, so no other search can reach them.
"""

import hashlib
from typing import Any, NamedTuple

from bethink import Caller, Host, Page
from bethink.contracts.project import UNKNOWN_PROJECT
from bethink_plugins.documents.chat.requests import Message, Recalled

_BATCH = 1000


class Chat(NamedTuple):
    owner: str
    id: str


class LongTerm:
    def __init__(self, host: Host) -> None:
        self._host = host

    def keep(self, chat: Chat, messages: list[Message]) -> None:
        items = [
            {
                "eventType": "chat_message",
                "content": message.content,
                "author": message.role,
                "timestamp": message.timestamp.isoformat(),
                "scope": "global",
                "sessionId": "chat",  # so that a question and its answer are neighbours in search
                "metadata": {"chatId": chat.id},
            }
            for message in messages
            if message.content.strip()
        ]

        for first in range(0, len(items), _BATCH):
            self._call("memory.captureBatch", chat, items=items[first : first + _BATCH])

    def recall(self, chat: Chat, query: str, limit: int) -> Page[Recalled]:
        page = self._call("memory.search", chat, query=query, limit=limit)
        items = [
            Recalled(role=hit.author, content=hit.content, timestamp=hit.timestamp, score=hit.score)
            for hit in page.items
        ]
        return Page(items=items, warnings=page.warnings)

    def forget(self, chat: Chat) -> int:
        forgotten = 0

        while memories := self._call("memory.list", chat, limit=_BATCH).items:
            for memory in memories:
                self._call("memory.forget", chat, id=memory.id)
            forgotten += len(memories)

        return forgotten

    def _call(self, operation: str, chat: Chat, **request: Any) -> Any:
        user = f"chat:{chat.owner}:{hashlib.sha256(chat.id.encode()).hexdigest()[:32]}"
        return self._host.call(
            operation, {**request, "project": UNKNOWN_PROJECT}, Caller(user=user)
        )
