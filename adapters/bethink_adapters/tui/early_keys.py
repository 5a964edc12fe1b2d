"""Keeps what is typed before the views exist, and hands it to them in order."""

import asyncio
from collections import deque
from contextlib import suppress

from textual.app import App
from textual.events import Event, Key, Paste
from textual.message_pump import MessagePump

# Only a widget that is removed meanwhile never answers.
_PATIENCE_SECONDS = 5


class EarlyKeys:
    def __init__(self, app: App[None]) -> None:
        self._app = app
        self._held: deque[Key | Paste] = deque()
        self._released: Key | Paste | None = None
        self._is_holding = True

    def hold(self, event: Event) -> bool:
        """Whether the event is kept for later."""
        if not (self._is_holding and isinstance(event, Key | Paste)):
            return False
        if event.is_forwarded or event is self._released or self._quits(event):
            return False

        # Until the dashboard takes over the terminal, Enter arrives as a line feed.
        is_enter = isinstance(event, Key) and event.key == "ctrl+j"
        self._held.append(Key("enter", "\r") if is_enter else event)
        return True

    async def release(self) -> None:
        """One at a time, as a key may move the focus for the next."""
        while self._held:
            self._released = self._held.popleft()
            self._app.post_message(self._released)
            await _caught_up(self._app)

            # The key travels up to the app, and then so does any message that it caused.
            target = self._app.focused or self._app.screen
            for node in 2 * target.ancestors_with_self:
                await _caught_up(node)

        self._is_holding = False

    def _quits(self, event: Key | Paste) -> bool:
        """The server may never answer. After a `/`, though, `q` is a letter."""
        key = event.key if isinstance(event, Key) else ""
        is_typing = self._released or any(
            e.key == "slash" for e in self._held if isinstance(e, Key)
        )
        return key in ("ctrl+q", "ctrl+c") or (key == "q" and not is_typing)


async def _caught_up(node: MessagePump) -> None:
    done = asyncio.Event()
    if node.call_later(done.set):
        with suppress(TimeoutError):
            await asyncio.wait_for(done.wait(), _PATIENCE_SECONDS)
