"""Brings stored turns into line with their transcript, which may know more than they did."""

from typing import Literal

from bethink import Memory
from bethink.contracts.distilling import Exchange
from bethink.contracts.memory import Filters, Listing, Target
from bethink_plugins.agents.capture import seen_turns
from bethink_plugins.agents.capture.events import TICK, Turn
from bethink_plugins.agents.capture.recorder import Recorder
from bethink_plugins.agents.capture.seen_turns import Match, digest
from bethink_plugins.agents.capture.summary import SHORTEST_LONE_ANSWER, summarise
from bethink_support.agents.turns import TURN_TYPE, parts_of_turn

_UNCUT_PROMPT = 600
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
    if not (match and _may_lack_words(match, fingerprint.answer) and (new := summarise(turn))):
        return "known"

    parts = parts_of_turn(recorder.filter_text(new.content).text)

    if old := _memory_of(recorder, match):
        seen_turns.complete(recorder.storage, match.seen, fingerprint.answer)
        was = parts_of_turn(old.content)
        is_its_own = parts.prompt.startswith(was.prompt[:_PROMPT_COMPARED])
        # What the user has edited stays as it is.
        if old.update_count or not is_its_own or was[:2] == parts[:2]:
            return "known"

        recorder.rewrite(old, new, turn)
        return "stored"

    if match.is_whole:
        return "known"
    if match.seen.answer != fingerprint.answer or not _would_match_its_tombstone(parts):
        return "gone"

    seen_turns.complete(recorder.storage, match.seen, fingerprint.answer)
    recorder.record_message(turn.id, "prompt", turn.started_at, turn.prompt or "")
    return "stored" if recorder.store_turn(turn, f"{turn.id}/answer") else "gone"


def _may_lack_words(match: Match, answer: str) -> bool:
    """Also if it was stored before its answer had come."""
    was_early = match.seen.answer == digest("") or match.seen.origin == "import"
    return not match.is_whole or (was_early and answer not in (match.seen.answer, digest("")))


def _would_match_its_tombstone(parts: Exchange) -> bool:
    """Whether an earlier version either dropped this turn or stored it in these very words."""
    is_short = len(parts.prompt) <= _UNCUT_PROMPT and len(parts.answer) < SHORTEST_LONE_ANSWER
    return is_short and not parts.actions


def _memory_of(recorder: Recorder, match: Match) -> Memory | None:
    filters = Filters(event_type=TURN_TYPE, session_id=recorder.session)
    filters.since, filters.until = match.seen.started_at, match.next_at and match.next_at - TICK
    listing = Listing(project=recorder.place.name, filters=filters, order="asc", limit=1)

    return next(iter(recorder.memories.list(listing, recorder.caller).items), None)
