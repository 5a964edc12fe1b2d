"""The stream of changes, as each caller may see them."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

import anyio
import msgspec

from bethink import Caller, Event

_MOST_WAITING = 1000
_QUIET_SECONDS = 10
# These tell of this machine and its agents, and not of the store.
_LOCAL = ("agent.", "git.")


class EventStream:
    def __init__(self) -> None:
        self._listeners: dict[asyncio.Queue[Event], asyncio.AbstractEventLoop] = {}

    def publish(self, event: Event) -> None:
        """From any thread."""
        for queue, loop in list(self._listeners.items()):
            with suppress(RuntimeError):  # the server is stopping
                loop.call_soon_threadsafe(self._offer, queue, event)

    async def stream(self, find_caller: Callable[[], Caller | None]) -> AsyncIterator[bytes]:
        """It ends when the token does, or when the client has fallen too far behind."""
        queue: asyncio.Queue[Event] = asyncio.Queue(_MOST_WAITING)
        self._listeners[queue] = asyncio.get_running_loop()

        try:
            yield b": listening\n\n"

            while queue in self._listeners:
                events = []
                with anyio.move_on_after(_QUIET_SECONDS):
                    events.append(await queue.get())
                events += [queue.get_nowait() for _ in range(queue.qsize())]

                if (caller := await anyio.to_thread.run_sync(find_caller)) is None:
                    return
                if not events:
                    yield b": listening\n\n"

                for event in (event for event in events if may_see(caller, event)):
                    data = msgspec.json.encode({**event.data, "event": event.name})
                    yield b"event: %b\ndata: %b\n\n" % (event.name.encode(), data)
        finally:
            self._listeners.pop(queue, None)

    def _offer(self, queue: asyncio.Queue[Event], event: Event) -> None:
        try:
            queue.put_nowait(event)
        except asyncio.QueueFull:
            self._listeners.pop(queue, None)


def may_see(caller: Caller, event: Event) -> bool:
    if event.name.startswith(_LOCAL) or event.private_to not in (None, caller.user):
        return False
    if project := event.data.get("into") or event.data.get("project"):
        return caller.projects is None or project in caller.projects

    return event.private_to is not None or ("admin" in caller.scopes and caller.projects is None)
