"""The record of what each request for context was given, and why.

It holds the ids of memories and of prompts' events, and not their text. Evidence quotes words of
both, so it goes whenever either of them loses any.
"""

import json
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from bethink import Storage, Timekeeper
from bethink.clock import to_micros
from bethink.contracts.purge import Redact
from bethink.contracts.session import Injection
from bethink.contracts.storage import Row
from bethink_support.agents.tokens import estimated_tokens
from bethink_support.purging import as_json, as_preview, as_text, rewrite_rows

KEPT_FOR = timedelta(days=30)
MOST_FOR_A_USER = 10_000

_LATELY = timedelta(days=7)
_DROP_EVIDENCE = "UPDATE session_candidates SET evidence = '[]' WHERE"
_OF_AN_EVENT = "FROM session_injections WHERE session = ? AND event = ?"


def add(storage: Storage, injection: Injection, sessions_project: str) -> bool:
    """Inside a transaction. False if it is known, or its event was not captured."""
    if storage.query("SELECT 1 FROM session_injections WHERE id = ?", [injection.id]):
        return False

    key, keeps_evidence = [injection.session_id, injection.event_id], True
    if injection.event_id and injection.kind != "start":  # a subagent's start has no event
        event = storage.query("SELECT text FROM session_events WHERE session = ? AND id = ?", key)
        # A hook that is installed twice asks twice, and is given nothing the second time.
        earlier = storage.query(f"SELECT id, size {_OF_AN_EVENT}", key)
        if not event or (earlier and not injection.size):
            return False

        _delete(storage, [id for id, size in earlier if not size])
        keeps_evidence = bool(event[0][0])

    # Without a project of its own, it follows its session through a split or a move.
    project = None if injection.project == sessions_project else injection.project
    about = [to_micros(injection.at), injection.kind, project, injection.subagent]
    texts = [text.replace("\0", "") for text in (injection.text, injection.note)]
    amounts = [len(injection.given), injection.size or 0]
    storage.execute(
        "INSERT INTO session_injections VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [injection.session_id, injection.id, *about, injection.event_id, *texts, *amounts],
    )

    for place, each in enumerate(filter(None, [*injection.given, injection.held_back])):
        evidence = json.dumps(each.evidence if keeps_evidence else [], ensure_ascii=False)
        storage.execute(
            "INSERT INTO session_candidates VALUES (?, ?, ?, ?, ?, ?)",
            [injection.id, place, each.id, each.score, evidence, each.objection],
        )

    return True


def totals(storage: Storage, user: str, now: datetime) -> dict[str, int]:
    """In all of one user's projects."""
    rows = storage.query(
        "SELECT kind, count(*), count(*) FILTER (WHERE size > 0), sum(size)"
        " FROM session_injections JOIN sessions ON sessions.id = session"
        " WHERE at > ? AND owner = ? GROUP BY kind",
        [to_micros(now - _LATELY), user],
    )
    prompts = [row for row in rows if row[0] == "prompt"]
    others = [row for row in rows if row[0] != "prompt"]

    def tokens(rows: list[Row]) -> int:
        return estimated_tokens(sum(int(row[3]) for row in rows))

    return {
        "days": _LATELY.days,
        "prompts": sum(row[1] for row in prompts),
        "promptsAnswered": sum(row[2] for row in prompts),
        "estimatedPromptTokens": tokens(prompts),
        "othersAnswered": sum(row[2] for row in others),
        "estimatedOtherTokens": tokens(others),
    }


def sweep(storage: Storage, timekeeper: Timekeeper) -> None:
    old, times = timekeeper.ages().at_least(KEPT_FOR, "at")
    rows = storage.query(
        "SELECT id FROM (SELECT session_injections.id, at,"
        " row_number() OVER (PARTITION BY owner ORDER BY at DESC) AS place"
        " FROM session_injections LEFT JOIN sessions ON sessions.id = session) AS ranked"
        f" WHERE place > ? OR {old}",
        [MOST_FOR_A_USER, *times],
    )
    _delete(storage, [id for (id,) in rows])


def drop_sessions(storage: Storage, sessions: Sequence[str]) -> None:
    rows = storage.query("SELECT id FROM session_injections WHERE session IN ?", [list(sessions)])
    _delete(storage, [id for (id,) in rows])


def drop_memories(storage: Storage, memories: Sequence[str]) -> None:
    if _names_any(storage, memories):
        storage.execute("DELETE FROM session_candidates WHERE memory IN ?", [list(memories)])


def drop_evidence_for(storage: Storage, memories: Sequence[str]) -> None:
    if _names_any(storage, memories):
        storage.execute(f"{_DROP_EVIDENCE} memory IN ?", [list(memories)])


def drop_evidence(storage: Storage, injections: Sequence[str]) -> None:
    storage.execute(f"{_DROP_EVIDENCE} injection IN ?", [list(injections)])


def drop_words_of_events(storage: Storage, events: Sequence[Row]) -> None:
    """Each event is its session and its id."""
    if events:
        storage.execute_many(f"{_DROP_EVIDENCE} injection IN (SELECT id {_OF_AN_EVENT})", events)


def rewrite(storage: Storage, redactor: Callable[[str], Redact]) -> None:
    def of_candidate(injection: str, place: int) -> Redact:
        return redactor(injection)

    texts = {"text": as_preview, "note": as_text}
    rewrite_rows(storage, "session_injections", ["id"], texts, redactor)
    key = ["injection", "place"]
    rewrite_rows(storage, "session_candidates", key, {"evidence": as_json}, of_candidate)


def _names_any(storage: Storage, memories: Sequence[str]) -> bool:
    """Most memories were never candidates, and deleting one must not cost another commit."""
    select = "SELECT 1 FROM session_candidates WHERE memory IN ? LIMIT 1"
    return bool(storage.query(select, [list(memories)]))


def _delete(storage: Storage, ids: list[str]) -> None:
    if ids:
        with storage.transaction():
            storage.execute("DELETE FROM session_candidates WHERE injection IN ?", [ids])
            storage.execute("DELETE FROM session_injections WHERE id IN ?", [ids])
