"""The handlers of the chat operations. A chat belongs to the user who writes to it."""

from collections.abc import Sequence
from dataclasses import dataclass

from bethink import Caller, Page, Purged, Request, Result
from bethink.clock import from_micros, to_micros
from bethink_plugins.documents.chat import requests
from bethink_plugins.documents.chat.long_term import Chat
from bethink_plugins.documents.chat.messages import MessageTable, Span
from bethink_plugins.documents.chat.requests import ChatSummary, InChat, Message, Recalled
from bethink_support.paging import next_offset

_RECALLED = 5
_LONGEST_IN_PROMPT = 500
_MIN_SCORE = 0.3


@dataclass(eq=False)
class ChatService:
    messages: MessageTable

    def add(self, request: requests.Add, caller: Caller) -> Result:
        self.messages.add(_chat(request, caller), [(request.role, request.content)])
        return Result()

    def exchange(self, request: requests.Exchange, caller: Caller) -> Result:
        self.messages.add(
            _chat(request, caller), [("user", request.user), ("assistant", request.assistant)]
        )
        return Result()

    def history(self, request: requests.History, caller: Caller) -> Page[Message]:
        return Page(items=self.messages.latest(_chat(request, caller), request.limit))

    def recall(self, request: requests.Recall, caller: Caller) -> Page[Recalled]:
        return self.messages.archive.recall(_chat(request, caller), request.query, request.limit)

    def context(self, request: requests.Prompt, caller: Caller) -> requests.ChatContext:
        chat, found = _chat(request, caller), Page[Recalled](items=[])
        if self.messages.settings.long_term and request.message and request.message.strip():
            found = self.messages.archive.recall(chat, request.message, _RECALLED)

        recalled = [message for message in found.items if message.score >= _MIN_SCORE]
        recalled.sort(key=lambda message: (message.timestamp, message.role != "user"))

        text = _prompt(recalled, self.messages.latest(chat, request.limit), request.message)
        return requests.ChatContext(text=text, warnings=found.warnings)

    def clear(self, request: InChat, caller: Caller) -> requests.Cleared:
        messages, memories = self.messages.clear(_chat(request, caller))
        return requests.Cleared(messages=messages, memories=memories)

    def purge(self, request: InChat, caller: Caller) -> Purged:
        return self.messages.purge(_chat(request, caller))

    def summary(self, request: InChat, caller: Caller) -> ChatSummary:
        chat = _chat(request, caller)
        times = [to_micros(message.timestamp) for message in self.messages.latest(chat, None)]
        if not times:
            return ChatSummary(
                chat_id=chat.id, count=0, oldest=None, newest=None, seconds_left=None
            )

        return self._summary(Span(chat.id, len(times), min(times), max(times)))

    def listing(self, request: requests.ChatListing, caller: Caller) -> Page[ChatSummary]:
        start = int(request.cursor or 0)
        spans = self.messages.spans(caller.user)[start:]

        items = list(map(self._summary, spans[: request.limit]))
        return Page(items=items, next=next_offset(start, request.limit, len(spans)))

    def stats(self, request: Request, caller: Caller) -> requests.ChatStats:
        spans = self.messages.spans(caller.user)

        return requests.ChatStats(
            total_chats=len(spans),
            total_messages=sum(span.messages for span in spans),
            oldest=from_micros(min(span.oldest for span in spans)) if spans else None,
            newest=from_micros(spans[0].newest) if spans else None,
            window=self.messages.settings.window,
            ttl_days=self.messages.settings.ttl_days,
        )

    def _summary(self, span: Span) -> ChatSummary:
        return ChatSummary(
            chat_id=span.chat_id,
            count=span.messages,
            oldest=from_micros(span.oldest),
            newest=from_micros(span.newest),
            seconds_left=self.messages.seconds_left(span.newest),
        )


def _chat(request: InChat, caller: Caller) -> Chat:
    return Chat(caller.user, str(request.chat_id))


def _prompt(recalled: Sequence[Message], history: Sequence[Message], current: str | None) -> str:
    sections = {
        "[From earlier in this chat:]": [_line(m.role, _cut(m.content)) for m in recalled],
        "[Previous conversation:]": [_line(m.role, _cut(m.content)) for m in history],
        "[Current message:]": [] if current is None else [_line("user", current)],
    }
    return "\n\n".join("\n".join([title, *lines]) for title, lines in sections.items() if lines)


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_IN_PROMPT else f"{text[:_LONGEST_IN_PROMPT]}..."


def _line(role: str, text: str) -> str:
    # A message's further lines are quoted, so that none can pass for a speaker's or a heading.
    return f"{role.title()}: " + "\n> ".join(text.splitlines())
