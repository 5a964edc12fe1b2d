"""Capture's part in a purge: the turns that are still open, the turns' hashes and the spool."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from bethink import Eraser, Item, Purges, Storage
from bethink.clock import to_micros
from bethink.contracts.purge import Redact
from bethink_plugins.agents.capture import seen_turns
from bethink_plugins.agents.capture.events import Turn
from bethink_plugins.agents.capture.spool_drain import SpoolDrain
from bethink_support.purging import parts_of, redact_json, rewrite_rows

_DRAIN_SECONDS = 30
_WRITE = "UPDATE capture_sessions SET open_turn = ? WHERE session = ?"


@dataclass
class CaptureErasers:
    purges: Purges
    drain: SpoolDrain

    def __iter__(self) -> Iterator[Eraser]:
        yield Eraser(kind="event", erase=_erase_from_open_turns, drop_hashes=self._seal_turns)
        yield Eraser(kind="openTurn", rewrite=_rewrite_open_turns, flush=self._empty_spool)

    def _seal_turns(self, storage: Storage, ids: Sequence[str]) -> Iterator[Item]:
        """Those that began or were answered with one of these events."""
        for session, at, _ in map(parts_of, ids):
            if not ((turn := _open_turn(storage, session)) and to_micros(turn.started_at) <= at):
                yield from seen_turns.seal(storage, self.purges, session, at)

    def _empty_spool(self) -> Iterator[str]:
        self.drain.run(_DRAIN_SECONDS)
        self.drain.tidy()

        # Nothing says which of them repeat what is purged.
        for path in self.drain.spool.waiting(".rejected"):
            with suppress(FileNotFoundError):
                os.remove(path)

        if self.drain.spool.waiting():
            yield "Agents' events are waiting to be stored; purge again if they may hold it"


def _erase_from_open_turns(storage: Storage, ids: Sequence[str]) -> Iterator[Item]:
    events = defaultdict(set)
    for session, _, id in map(parts_of, ids):
        events[session].add(id)

    for session, gone in events.items():
        if not (turn := _open_turn(storage, session)):
            continue

        if turn.id in gone:
            new = replace(turn, prompt=None, steps=[], withheld=True)
            yield seen_turns.purged_turn(session, to_micros(turn.started_at))
        else:  # a step has an event for each of its files
            steps = gone | {id.rpartition("/")[0] for id in gone}
            new = replace(turn, steps=[step for step in turn.steps if step.id not in steps])

        if new != turn:
            storage.execute(_WRITE, [msgspec.json.encode(new), session])


def _rewrite_open_turns(storage: Storage, redactor: Callable[[str], Redact]) -> None:
    rewrite_rows(storage, "capture_sessions", ["session"], {"open_turn": _redacted}, redactor)


def _redacted(packed: bytes, redact: Redact) -> bytes:
    old = msgspec.json.decode(packed, type=Turn)
    steps = [
        replace(s, **{n: redact_json(getattr(s, n), redact) for n in ("text", "error", "paths")})
        for s in old.steps
    ]
    new = replace(old, prompt=old.prompt and redact(old.prompt, ""), steps=steps)
    return packed if new == old else msgspec.json.encode(new)


def _open_turn(storage: Storage, session: str) -> Turn | None:
    select = "SELECT open_turn FROM capture_sessions WHERE session = ? AND open_turn IS NOT NULL"
    rows = storage.query(select, [session])
    return msgspec.json.decode(rows[0][0], type=Turn) if rows else None
