"""Keeps messages that have left a chat's window, where only that chat recalls them.

They are the global memories of a user who stands for the chat, so no other search can reach them.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, cast

from bethink import Caller, Memories, Page
from bethink.contracts.memory import Capture, CaptureBatch, Hit, Listing, Search, Target
from bethink.contracts.project import UNKNOWN_PROJECT
from bethink_plugins.documents.chat.requests import Message, Recalled, Role

_BATCH = 1000


class Chat(NamedTuple):
    owner: str
    id: str

    @property
    def caller(self) -> Caller:
        return Caller(user=f"chat:{self.owner}:{hashlib.sha256(self.id.encode()).hexdigest()[:32]}")


@dataclass(eq=False)
class ChatArchive:
    # Lazy, as the rest of a chat works without the memory plugin.
    memories: Callable[[], Memories]

    def keep(self, chat: Chat, messages: list[Message]) -> None:
        items = [
            Capture(
                event_type="chat_message",
                content=message.content,
                author=message.role,
                timestamp=message.timestamp,
                scope="global",
                session_id="chat",  # so that a question and its answer are neighbours in search
                metadata={"chatId": chat.id},
            )
            for message in messages
            if message.content.strip()
        ]

        for first in range(0, len(items), _BATCH):
            batch = CaptureBatch(items=items[first : first + _BATCH], project=UNKNOWN_PROJECT)
            self.memories().capture_batch(batch, chat.caller)

    def recall(self, chat: Chat, query: str, limit: int) -> Page[Recalled]:
        search = Search(query=query, limit=limit, project=UNKNOWN_PROJECT)
        page = self.memories().search(search, chat.caller)
        return Page(items=list(map(_recalled, page.items)), warnings=page.warnings)

    def forget(self, chat: Chat) -> int:
        forgotten, listing = 0, Listing(limit=_BATCH, project=UNKNOWN_PROJECT)

        while found := self.memories().list(listing, chat.caller).items:
            for memory in found:
                self.memories().forget(Target(id=memory.id, project=UNKNOWN_PROJECT), chat.caller)
            forgotten += len(found)

        return forgotten


def _recalled(hit: Hit) -> Recalled:
    role = cast(Role, hit.author)
    return Recalled(role=role, content=hit.content, timestamp=hit.timestamp, score=hit.score)
