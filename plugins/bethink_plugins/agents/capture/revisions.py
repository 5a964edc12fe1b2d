"""Brings stored turns into line with their transcript, which may know more than they did."""

from typing import Literal

from bethink import Memory
from bethink.contracts.distilling import Exchange
from bethink.contracts.memory import Filters, Listing, Target, Update
from bethink_plugins.agents.capture import seen_turns
from bethink_plugins.agents.capture.events import TICK, Turn
from bethink_plugins.agents.capture.recorder import Recorder
from bethink_plugins.agents.capture.seen_turns import Match, digest
from bethink_plugins.agents.capture.summary import SHORTEST_LONE_ANSWER, summarise
from bethink_support.agents.turns import TURN_TYPE, parts_of_turn
from bethink_support.phrases import is_small_talk

# Earlier versions left a turn this short as it was, or else dropped it.
_SHORT_TURN = 600
_PROMPT_COMPARED = 100


def withdraw(recorder: Recorder, rewound: list[Turn], standing: list[Turn]) -> None:
    """Forget the turns that the user took back, except for one that they then had again."""
    kept = {(s.prompt, s.answer) for s in map(recorder.fingerprint, standing if rewound else ())}

    for turn in rewound:
        match = seen_turns.find(recorder.storage, recorder.fingerprint(turn))
        is_void = match and (match.seen.prompt, match.seen.answer) not in kept
        if match and is_void and (memory := _memory_of(recorder, match)):
            recorder.memories.forget(Target(id=memory.id, project=memory.project), recorder.caller)


def complete(recorder: Recorder, turn: Turn) -> Literal["known", "stored", "gone"]:
    """Give a known turn the words that it lacked. It is "gone" if its memory was forgotten."""
    fingerprint = recorder.fingerprint(turn)
    match = seen_turns.find(recorder.storage, fingerprint)
    if not (match and _may_lack_words(match, fingerprint.answer)):
        return "known"
    if not (new := summarise(turn)):
        return "known"

    content = recorder.filter_text(new.content).text
    old, parts = _memory_of(recorder, match), parts_of_turn(content)

    if old is None:
        # If this very text was stored and forgotten, its tombstone keeps it out.
        is_plain = len(content) <= _SHORT_TURN and not parts.actions
        is_same = match.seen.answer == fingerprint.answer
        if match.is_whole or not (is_plain and is_same) or _was_worded_otherwise(parts):
            return "known" if match.is_whole else "gone"

        seen_turns.complete(recorder.storage, match.seen, fingerprint.answer)
        return "stored" if recorder.store_turn(turn, f"{turn.id}/answer") else "gone"

    seen_turns.complete(recorder.storage, match.seen, fingerprint.answer)
    was = parts_of_turn(old.content)
    is_its_own = parts.prompt.startswith(was.prompt[:_PROMPT_COMPARED])
    # What the user has edited stays as it is.
    if old.update_count or not is_its_own or was[:2] == parts[:2]:
        return "known"

    update = Update(id=old.id, project=old.project, content=content, importance=old.importance)
    update.metadata, update.timestamp = new.metadata or {}, turn.ended_at
    recorder.memories.update(update, recorder.caller)
    return "stored"


def _may_lack_words(match: Match, answer: str) -> bool:
    """Also if it was stored before its answer had come."""
    was_early = match.seen.answer == digest("") or match.seen.origin == "import"
    return not match.is_whole or (was_early and answer not in (match.seen.answer, digest("")))


def _was_worded_otherwise(parts: Exchange) -> bool:
    """Earlier versions stored a long answer to "yes" without the prompt."""
    return is_small_talk(parts.prompt) and len(parts.answer) >= SHORTEST_LONE_ANSWER


def _memory_of(recorder: Recorder, match: Match) -> Memory | None:
    filters = Filters(event_type=TURN_TYPE, session_id=recorder.session)
    filters.since, filters.until = match.seen.started_at, match.next_at and match.next_at - TICK
    listing = Listing(project=recorder.place.name, filters=filters, order="asc", limit=1)

    return next(iter(recorder.memories.list(listing, recorder.caller).items), None)
