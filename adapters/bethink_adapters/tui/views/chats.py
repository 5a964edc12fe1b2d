"""Chats: what bots have been told."""

from datetime import datetime

from rich.console import Group
from rich.text import Text
from textual.binding import Binding

from bethink import Page, Record, Result
from bethink_adapters.formatting.text import counted, relative
from bethink_adapters.tui.rendering import LONGEST_SHOWN, age, cell, line, prose, row
from bethink_adapters.tui.widgets.dialogs import Confirm
from bethink_adapters.tui.widgets.paged_list import Source
from bethink_adapters.tui.widgets.pane import Browser

_LATEST_MESSAGES = 100
_NO_CHATS = (
    "No chats yet.\n\nA bot stores its conversations with chat.exchange. Try"
    ' `bethink chat add 42 user "Hello"`.'
)


class Chat(Record):
    chat_id: str
    count: int
    newest: datetime


class ChatMessage(Record):
    role: str
    content: str
    timestamp: datetime


class Chats(Browser[Chat]):
    TITLE = "Chats"
    BINDINGS = [Binding("x", "clear", "Clear", tooltip="Delete this chat's messages")]

    def source(self) -> Source[Chat]:
        return Source(
            fetch=self.pages(Page[Chat], "chat.list"),
            row=_chat_row,
            key=lambda chat: chat.chat_id,
            if_empty=_NO_CHATS,
        )

    async def describe(self, item: Chat) -> None:
        request = {"chatId": item.chat_id, "limit": _LATEST_MESSAGES}
        messages = (await self.ask(Page[ChatMessage], "chat.history", **request)).items
        while sum(len(said.content) for said in messages[1:]) > LONGEST_SHOWN:
            del messages[0]

        earlier = item.count - len(messages)
        left_out = Text(f"`bethink chat history` has {earlier:,} earlier ones", "dim italic")
        was_at_the_end = self.detail.scroll_y >= self.detail.max_scroll_y

        self.detail.set_title(item.chat_id)
        self.detail.show(left_out if earlier > 0 else None, *map(_message, messages))
        if was_at_the_end:
            self.detail.scroll_end(animate=False)

    def action_clear(self) -> None:
        self.with_current(self._clear)

    async def _clear(self, chat: Chat) -> None:
        about = f"{chat.chat_id} has {counted(chat.count, 'message')}. Its memories go too."

        if await self.app.push_screen_wait(Confirm("Delete this chat for good?", about, "Delete")):
            result = await self.ask(Result, "chat.clear", chatId=chat.chat_id)
            self.tell("Deleted", result.warnings)
            self.reload()


def _chat_row(chat: Chat) -> Text:
    return row(
        age(chat.newest), cell(counted(chat.count, "message"), 12, "blue"), line(chat.chat_id)
    )


def _message(said: ChatMessage) -> Group:
    who = Text(said.role, "bold blue" if said.role == "user" else "bold green")
    return Group(row(who, Text(relative(said.timestamp), "dim")), prose(said.content))
