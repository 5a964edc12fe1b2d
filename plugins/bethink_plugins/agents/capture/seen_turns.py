"""Fingerprints of the turns that were stored, so that no hook or import stores one twice."""

import hashlib
from collections.abc import Iterator

from bethink import Exported, Item, Purges, Record, Storage
from bethink.clock import from_micros, to_micros
from bethink.operations import Time
from bethink_plugins.agents.capture.events import Turn
from bethink_plugins.agents.capture.summary import strip_inserted
from bethink_support.agents.events import start_of
from bethink_support.purging import compound_id, compound_prefix, parts_of

# A hook and the transcript see the same prompt within this time.
_SAME_MOMENT_MICROS = 5_000_000


class SeenTurn(Record):
    prompt: str
    answer: str
    session: str
    origin: str
    started_at: Time

    @classmethod
    def of(cls, turn: Turn, session: str, origin: str) -> "SeenTurn":
        # Earlier versions kept only the start of a long text, and their fingerprints must match.
        texts = start_of(turn.prompt or ""), start_of(turn.answer)
        prompt, answer = (" ".join(strip_inserted(text).split()) for text in texts)
        return cls(digest(prompt[:1000]), digest(answer[-200:]), session, origin, turn.started_at)

    def row(self) -> list[object]:
        return [self.prompt, self.answer, self.session, self.origin, to_micros(self.started_at)]


def add(storage: Storage, turn: SeenTurn) -> None:
    storage.execute("INSERT INTO capture_turns VALUES (?, ?, ?, ?, ?)", turn.row())


def contains(storage: Storage, turn: SeenTurn) -> bool:
    """Not by id, as not every agent has ids, and a resumed session copies earlier turns."""
    at = to_micros(turn.started_at)
    moment = at - _SAME_MOMENT_MICROS, at + _SAME_MOMENT_MICROS
    sql = """
        SELECT 1 FROM capture_turns WHERE prompt = ? AND (
            (session = ? AND origin <> ? AND (answer = ? OR started_at BETWEEN ? AND ?))
            OR (answer = ? AND started_at = ?)
        ) LIMIT 1
    """
    params = [turn.prompt, turn.session, turn.origin, turn.answer, *moment, turn.answer, at]
    return bool(storage.query(sql, params))


def seal(storage: Storage, purges: Purges, session: str, at: int) -> Iterator[Item]:
    """Swap the fingerprint of the turn that was going on then for one that checks no guess."""
    latest = "SELECT max(started_at) FROM capture_turns WHERE session = ? AND started_at <= ?"
    [(started_at,)] = storage.query(latest, [session, at])
    which = "session = ? AND started_at = ? AND prompt != ''"
    key = [session, started_at or 0]

    for prompt, answer in storage.query(
        f"SELECT prompt, answer FROM capture_turns WHERE {which}", key
    ):
        yield purged_turn(session, started_at, purges.seal(prompt + answer))

    storage.execute(f"UPDATE capture_turns SET prompt = '', answer = '' WHERE {which}", key)


def purged_turn(session: str, started_at: int, seal: str = "") -> Item:
    return Item("turn", compound_id(session, started_at, seal))


def is_purged(purges: Purges, turn: SeenTurn) -> bool:
    at, sealed = to_micros(turn.started_at), purges.seal(turn.prompt + turn.answer)

    # The time serves for a turn that never ended, and on a machine without the seal's key.
    return any(
        seal == sealed or (session == turn.session and abs(started_at - at) <= _SAME_MOMENT_MICROS)
        for session, started_at, seal in map(parts_of, purges.ids("turn"))
    )


def export(storage: Storage) -> Iterator[Exported]:
    sql = "SELECT DISTINCT * FROM capture_turns ORDER BY started_at, session, prompt, answer"
    for prompt, answer, session, origin, at in storage.query(sql):
        yield Exported("seenTurn", SeenTurn(prompt, answer, session, origin, from_micros(at)))


def load(storage: Storage, purges: Purges, turn: SeenTurn) -> bool:
    if purges.ids("turn", compound_prefix(turn.session, to_micros(turn.started_at))):
        turn = SeenTurn("", "", turn.session, turn.origin, turn.started_at)

    same = "(prompt, answer, session, origin, started_at) = (?, ?, ?, ?, ?)"
    if is_new := not storage.query(f"SELECT 1 FROM capture_turns WHERE {same}", turn.row()):
        add(storage, turn)

    return is_new


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]
