"""The requests and results of the chat operations."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from bethink import Record, Request, Result
from bethink.operations import Cursor, Limit, Time

Role = Literal["user", "assistant"]
Text = Annotated[str, Meta(max_length=1_000_000)]


class InChat(Request, kw_only=True):
    # A filter's change could make two chats one.
    verbatim: ClassVar[frozenset[str]] = frozenset({"chat_id"})

    # 42 and "42" are the same chat.
    chat_id: int | Annotated[str, Meta(min_length=1, max_length=512)]


class Add(InChat, kw_only=True):
    role: Role
    content: Text


class Exchange(InChat, kw_only=True):
    user: Text
    assistant: Text


class History(InChat, kw_only=True):
    # The latest so many.
    limit: Limit | None = None


class Prompt(History, kw_only=True):
    message: Text | None = None


class Recall(InChat, kw_only=True):
    query: Annotated[str, Meta(min_length=1)]
    limit: Limit = 10


class Message(Record, kw_only=True):
    role: Role
    content: str
    timestamp: Time


class ChatMessage(Message, kw_only=True):
    owner: str
    chat_id: Annotated[str, Meta(min_length=1, max_length=512)]
    # Tells apart messages that are alike in all else.
    number: Annotated[int, Meta(ge=0, le=2**62)] = 0


class IncomingMessage(ChatMessage, kw_only=True):
    # How many more of its chat the source holds, and the time of the last. They may push it out.
    following: Annotated[int, Meta(ge=0)] = 0
    followed_until: Time | None = None


class Recalled(Message, kw_only=True):
    score: float


class ChatContext(Result, kw_only=True):
    text: str


class Cleared(Result, kw_only=True):
    messages: int
    memories: int


class ChatSummary(Result, kw_only=True):
    chat_id: str
    count: int
    oldest: Time | None
    newest: Time | None
    # Until its last message expires.
    seconds_left: float | None


class ChatStats(Result, kw_only=True):
    total_chats: int
    total_messages: int
    oldest: Time | None
    newest: Time | None
    window: int
    ttl_days: float


class ChatListing(Request, kw_only=True):
    limit: Limit = 50
    cursor: Cursor | None = None
