"""Finds in a live transcript what the user said in the middle of a turn, which no hook reports.

That is a reply to the agent's question, the reason for refusing a tool, or a queued prompt. Each
starts a turn of its own.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import pairwise

import msgspec

from bethink import Purges
from bethink_plugins.agents.capture import seen_turns
from bethink_plugins.agents.capture.events import TICK, HookEvent, Turn
from bethink_plugins.agents.capture.recorder import Recorder
from bethink_support.agents.inserted import strip_inserted
from bethink_support.agents.spool import Spool

# Room for the ticks of many turns.
_JUST_BEFORE = timedelta(milliseconds=1)


@dataclass(eq=False)
class Interjections:
    spool: Spool
    purges: Purges

    def store_all_but_last(
        self, recorder: Recorder, turn: Turn, written: list[Turn], event: HookEvent
    ) -> Turn:
        """Of the turns that the hooks took for one. Returns the last, which `event` ends."""
        own, since = _written_as(turn, written, event), turn.started_at
        if turn.withheld or not own:
            return turn
        if own[0].relayed:
            turn.prompt = own[0].prompt

        for number, (before, said) in enumerate(pairwise(own), 1):
            rest = _split_off(turn, before, own[number:], event.time - _JUST_BEFORE)
            if self._was_paused(said.started_at, since, event.time):
                rest.prompt, rest.withheld = None, True
                turn.answer, turn.asks = "", False

            if not recorder.has_seen(turn):
                has_edits = any(step.kind == "file_write" for step in turn.steps)
                anchored = recorder.anchored if has_edits else None
                replace(recorder, anchored=anchored).finish_from_transcript(turn)

            turn = rest
            recorder.record_message(turn.id, "prompt", turn.started_at, turn.prompt or "")

        return turn

    def catch_up(
        self, recorder: Recorder, written: list[Turn], since: datetime, until: datetime
    ) -> None:
        """Store the words that reached the file only after the hooks had closed their turn."""
        recorder, is_followed = replace(recorder, anchored=None), False

        for turn in written if any(turn.interjected for turn in written) else ():
            fingerprint = recorder.fingerprint(turn)
            is_known = seen_turns.has_prompt(recorder.storage, fingerprint)

            if not turn.interjected:
                is_followed = is_known or turn.prompt is None
            elif (
                is_followed
                and not (is_known or seen_turns.is_purged(self.purges, fingerprint))
                and not self._was_paused(turn.started_at, since, until)
            ):
                # The hooks have the work and the answer.
                words = msgspec.structs.replace(turn, steps=[], answer="", asks=False)
                recorder.replay(words)
                recorder.finish_turn(words, words.id)

    def _was_paused(self, at: datetime, since: datetime, until: datetime) -> bool:
        """If the transcript's time is not within the hooks', any pause between theirs counts."""
        first, last = (at, at) if since <= at <= until else (since, until)
        return self.spool.was_paused(first.timestamp(), last.timestamp())


def _written_as(turn: Turn, written: list[Turn], event: HookEvent) -> list[Turn]:
    """The transcript's turn with the same prompt, and those that it went on into."""
    same = [w for w in written if turn.prompt and _same(w.relayed or w.prompt, turn.prompt)]
    heads = [w for w in written if not w.interjected]

    if same:
        own = [min(same, key=lambda other: abs(other.started_at - turn.started_at))]
    elif heads and event.kind == "answer" and not heads[-1].relayed:
        own = heads[-1:]
    else:
        return []

    for later in written[written.index(own[0]) + 1 :]:
        # Any prompt between this one and its answer has slipped past the hooks.
        is_missed = event.kind == "answer" and later.prompt and not own[-1].answer
        is_this_event = event.kind == "prompt" and _same(later.prompt, event.text)
        if is_this_event or not (later.interjected or is_missed):
            break
        own.append(later)

    return own


def _split_off(turn: Turn, written: Turn, later: list[Turn], latest: datetime) -> Turn:
    """End `turn` as the transcript did, and return the rest of it as the first of `later`."""
    said = later[0]
    own, others = ({step.id for t in turns for step in t.steps} for turns in ([written], later))
    # Gemini CLI's hooks give calls no ids.
    earlier = (
        number
        for number, step in enumerate(turn.steps, 1)
        if step.id in own or (step.id not in others and step.at <= said.started_at)
    )
    count, ended_at = max(earlier, default=0), turn.ended_at

    turn.steps, rest = turn.steps[:count], turn.steps[count:]
    turn.answer, turn.asks = written.answer, written.asks
    turn.ended_at = max([turn.started_at, *(step.at for step in turn.steps)]) + TICK
    started_at = max(min(said.started_at, latest), turn.ended_at + TICK)

    return Turn(
        id=said.id,
        started_at=started_at,
        ended_at=max(started_at, ended_at),
        prompt=said.prompt,
        steps=rest,
        interjected=True,
        lead_up=[*turn.lead_up, *turn.steps],
    )


def _same(written: str | None, heard: str) -> bool:
    return strip_inserted(written or "").split() == strip_inserted(heard).split() != []
