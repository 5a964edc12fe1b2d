"""Fingerprints of the turns that were stored, so that no hook or import stores one twice."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from bethink import Exported, Item, Purges, Record, Storage
from bethink.clock import from_micros, to_micros
from bethink.operations import Time
from bethink_plugins.agents.capture.events import Turn
from bethink_support.agents.events import start_of
from bethink_support.agents.inserted import strip_inserted
from bethink_support.purging import compound_id, compound_prefix, parts_of

# A hook and the transcript see the same prompt within this time.
_SAME_MOMENT_MICROS = 5_000_000
# A row's time moves by less than this when it is put in order.
_SAME_ROW_MICROS = 1000
_FIELDS = "prompt, answer, session, origin, started_at"
_FORK = "fork"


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


class Match(NamedTuple):
    """The fingerprint that a turn has in its own session, and when the next turn began."""

    seen: SeenTurn
    # False if an earlier version made it, which may have cut or dropped the turn's words.
    is_whole: bool
    next_at: datetime | None


def add(storage: Storage, turn: SeenTurn) -> None:
    storage.execute("INSERT INTO capture_turns VALUES (?, ?, ?, ?, ?, 1)", turn.row())


def contains(storage: Storage, turn: SeenTurn) -> bool:
    """Not by id, as not every agent has ids, and a resumed session copies earlier turns."""
    at = to_micros(turn.started_at)
    sql = """
        SELECT 1 FROM capture_turns WHERE prompt = ? AND (
            (session = ? AND origin <> ? AND (answer = ? OR abs(started_at - ?) <= ?))
            OR (answer = ? AND abs(started_at - ?) <= ?)
            OR (session = ? AND origin = 'import' AND started_at = ?)
            OR (origin <> ? AND answer = ? AND abs(started_at - ?) <= ?)
        ) LIMIT 1
    """
    params = [turn.prompt, turn.session, turn.origin, turn.answer, at, _SAME_MOMENT_MICROS]
    params += [turn.answer, at, _SAME_ROW_MICROS, turn.session, at]
    # Cline's extension names a session to its hooks otherwise than in the transcript.
    params += [turn.origin, turn.answer, at, _SAME_MOMENT_MICROS]
    return bool(storage.query(sql, params))


def has_prompt(storage: Storage, turn: SeenTurn) -> bool:
    sql = "SELECT 1 FROM capture_turns WHERE prompt = ? AND session = ? LIMIT 1"
    return bool(storage.query(sql, [turn.prompt, turn.session]))


def find(storage: Storage, turn: SeenTurn) -> Match | None:
    at = to_micros(turn.started_at)
    sql = f"""
        SELECT {_FIELDS}, whole, (
            SELECT min(started_at) FROM capture_turns
            WHERE session = found.session AND started_at > found.started_at
        )
        FROM capture_turns AS found WHERE prompt = ? AND session = ? AND origin <> '{_FORK}'
            AND (answer = ? OR abs(started_at - ?) <= ?)
        ORDER BY answer <> ?, abs(started_at - ?) LIMIT 1
    """
    params = [turn.prompt, turn.session, turn.answer, at, _SAME_MOMENT_MICROS, turn.answer, at]

    for prompt, answer, session, origin, started, whole, next_at in storage.query(sql, params):
        seen = SeenTurn(prompt, answer, session, origin, from_micros(started))
        return Match(seen, bool(whole), next_at and from_micros(next_at))

    return None


def complete(storage: Storage, seen: SeenTurn, answer: str) -> None:
    sql = f"UPDATE capture_turns SET answer = ?, whole = 1 WHERE ({_FIELDS}) = (?, ?, ?, ?, ?)"
    storage.execute(sql, [answer, *seen.row()])


def share_with(storage: Storage, turn: SeenTurn, ancestors: Iterable[str]) -> bool:
    """A fork dates its copies of turns anew, and may be imported before its ancestors.

    Leaves each of them an undated fingerprint. Returns whether one of them had the turn.
    """
    sql = "SELECT 1 FROM capture_turns WHERE prompt = ? AND answer = ? AND session = ?"
    is_known = False

    for session in ancestors:
        if storage.query(sql, [turn.prompt, turn.answer, session]):
            is_known = True
        else:
            add(storage, SeenTurn(turn.prompt, turn.answer, session, _FORK, from_micros(0)))

    return is_known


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
        shared = "DELETE FROM capture_turns WHERE prompt = ? AND answer = ? AND origin = ?"
        storage.execute(shared, [prompt, answer, _FORK])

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
    sql = (
        f"SELECT DISTINCT {_FIELDS} FROM capture_turns ORDER BY started_at, session, prompt, answer"
    )
    for prompt, answer, session, origin, at in storage.query(sql):
        yield Exported("seenTurn", SeenTurn(prompt, answer, session, origin, from_micros(at)))


def load(storage: Storage, purges: Purges, turn: SeenTurn) -> bool:
    if purges.ids("turn", compound_prefix(turn.session, to_micros(turn.started_at))):
        turn = SeenTurn("", "", turn.session, turn.origin, turn.started_at)

    same = f"({_FIELDS}) = (?, ?, ?, ?, ?)"
    if is_new := not storage.query(f"SELECT 1 FROM capture_turns WHERE {same}", turn.row()):
        add(storage, turn)

    return is_new


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]
