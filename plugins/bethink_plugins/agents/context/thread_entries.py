"""Gives a turn as part of its thread, and the latest work as a handoff."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from bethink import Caller, Hit, Memory, Sessions
from bethink.contracts.context import InjectionRequest
from bethink_plugins.agents.context import handoff
from bethink_plugins.agents.context.block import Entry
from bethink_plugins.agents.context.outcome import outcome
from bethink_plugins.agents.context.rule_selection import RuleSelector
from bethink_plugins.agents.context.substance import has_substance
from bethink_plugins.agents.context.thread_finder import ThreadFinder
from bethink_plugins.agents.context.thread_text import Turn, read_thread
from bethink_support.agents.conversation import is_question, says_nothing
from bethink_support.agents.thread_links import ThreadTurn
from bethink_support.agents.turns import TURN_TYPE
from bethink_support.anchors import path_of
from bethink_support.sentences import sentences

_MOST_THREADS = 2
_THREADS_SEARCHED_FOR_WORK = 12
_HANDOFF_SIZE = 1000
_TALK_SIZE = 400
_ELSEWHERE = "the latest work on another branch"
_OVERRULED = "the user objected to this"
_REWORKED = "a fix that was changed afterwards"
_STILL_OPEN = "earlier work that is not finished"
_REVISED = "taken up again later, and the last word holds"
_REVISED_IN_MUTED = "may no longer hold, as a later turn on it is muted"


@dataclass(eq=False)
class ThreadEntries:
    """For one request."""

    finder: ThreadFinder
    rules: RuleSelector
    sessions: Sessions | None
    caller: Caller
    # The request is a prompt, and not the start of a session.
    asked: bool
    _known_sessions: dict[str | None, bool] = field(default_factory=dict)

    def expand(self, entries: list[Entry], query: str, most: int) -> list[Entry]:
        """No turn or decision is given without what the user later said to it."""
        expanded: list[Entry] = []

        for entry in entries:
            memory, threads = entry.memory, [each for each in expanded if each.turns]
            if len(expanded) == most or not memory or any(memory.id in e.ids for e in threads):
                continue
            if memory.muted:  # every entry but a handoff passes here, however it was selected
                continue

            is_turn = self._is_conversation(memory)
            if not is_turn and (memory.event_type, memory.origin) != ("decision", "deliberate"):
                expanded.append(entry)
            elif not is_turn or sum(len(each.turns) > 1 for each in threads) < _MOST_THREADS:
                expanded = _with(expanded, self._thread_entry(entry, memory, query))

        return expanded

    def handoffs(self, latest: list[Memory], reason: str, task: str = "") -> list[Entry]:
        """`latest` has turns, the newest first. Work on another branch comes second."""
        here, elsewhere, questions = list[Entry](), list[Entry](), list[Entry]()
        own = [
            turn for turn in latest if turn.tier != "cold" and not turn.muted and self._is_own(turn)
        ]

        for thread in self._threads_of(own):
            is_work = handoff.is_work(thread) and not handoff.is_trivial(thread)
            if handoff.is_off_topic(thread) or (questions and not is_work):
                continue

            entry = self._handoff(thread, own, reason)
            if entry.is_of_a_deleted_branch:
                continue
            if not is_work:
                questions.append(entry)
            elif entry.unmerged:
                elsewhere.append(entry._replace(reason=_ELSEWHERE))
            else:
                here.append(entry)
                break

        if not self.asked:
            elsewhere = list(map(_without_results, elsewhere))

        entries = here + elsewhere[:1] or questions[:1]
        entries += self._unfinished(own, here[0]) if here else []
        if task and not says_nothing(task):
            entries.insert(0, Entry(None, "in progress", [handoff.current_task(task)]))

        return entries

    def is_a_turn(self, entry: Entry) -> bool:
        return bool(entry.memory and self._is_conversation(entry.memory))

    def has_turns(self, request: InjectionRequest) -> bool:
        id = request.session_id
        session = self.sessions.find(self.caller, id) if self.sessions and id else None
        return bool(session and session.counters.interactions)

    def _thread_entry(self, entry: Entry, found: Hit | Memory, query: str) -> Entry | None:
        thread = self.finder.around(found)
        later = self.finder.revisions(thread) if thread else []
        if found.id in self.finder.revised_in_muted:
            entry = entry._replace(reason=_REVISED_IN_MUTED)
        if found.event_type != TURN_TYPE and not later:
            return entry
        if not (turns := read_thread([*thread, *later], self.rules.known)):
            return None

        if len(turns) == 1 and _is_only_a_question(turns[0]):
            return None
        if not any(turn.decides or has_substance(turn.memory) for turn in turns):
            return None

        reasons = [_REVISED if later else _fate(found, turns) or entry.reason]
        if not self._is_own(first := turns[0].memory):
            reasons.append(f"from a session of {first.owner[:40]}")

        memories = [turn.memory for turn in [*thread, *later]]
        matched = found.content if isinstance(found, Hit) and found.truncated else ""
        passages = outcome(turns, query, found.id, matched)
        verdicts = [turn.memory.id for turn in turns[1:] if turn.decides or turn.opens]
        return Entry(found, ", ".join(filter(None, reasons)), passages, memories, None, verdicts)

    def _threads_of(self, turns: list[Memory]) -> Iterator[list[Turn]]:
        seen, left = set[str](), _THREADS_SEARCHED_FOR_WORK

        for turn in turns:
            if left and turn.id not in seen and self._is_conversation(turn):
                thread = self.finder.around(turn)
                seen, left = seen | {each.memory.id for each in thread}, left - 1
                yield from filter(None, [read_thread(thread, self.rules.known)])

    def _unfinished(self, latest: list[Memory], shown: Entry) -> list[Entry]:
        """A small job does not hide what was left of the one before it."""
        others = [
            turn
            for turn in latest
            if turn.files and turn.id not in shown.ids and handoff.leaves_work(turn.content)
        ]
        for thread in self._threads_of(others[:1]):
            entry = self._handoff(thread, latest, _STILL_OPEN)
            if entry.passages[-1].sentences and not entry.unmerged:
                return [_without_results(entry)]

        return []

    def _handoff(self, thread: list[Turn], latest: list[Memory], reason: str) -> Entry:
        last, rules = thread[-1].memory, self.rules.known
        later = (turn for turn in reversed(latest) if turn.timestamp > last.timestamp)
        afterwards = [ThreadTurn(turn) for turn in later if self._is_conversation(turn)]
        passages = handoff.handoff(thread, read_thread(afterwards, rules), rules)
        is_talk = not handoff.is_work(thread) or (not self.asked and handoff.is_only_talk(thread))
        most = _TALK_SIZE if is_talk else _HANDOFF_SIZE
        return Entry(last, reason, passages, [turn.memory for turn in thread], most)

    def _is_conversation(self, memory: Hit | Memory) -> bool:
        """An imported file may call itself a turn, but only a transcript makes a session."""
        is_real = memory.origin != "import" or self._is_known(memory.session_id)
        return memory.event_type == TURN_TYPE and memory.origin != "mirror" and is_real

    def _is_own(self, turn: Memory) -> bool:
        """A team's server may know the user by another name, but not this machine's sessions."""
        return turn.owner == self.caller.user or self._is_known(turn.session_id)

    def _is_known(self, session: str | None) -> bool:
        if session not in self._known_sessions:
            found = self.sessions and session and self.sessions.find(self.caller, session)
            self._known_sessions[session] = bool(found)

        return self._known_sessions[session]


def _without_results(entry: Entry) -> Entry:
    return entry._replace(passages=handoff.without_results(entry.passages), lacks_results=True)


def _is_only_a_question(turn: Turn) -> bool:
    return not (turn.answer or turn.actions) and all(map(is_question, sentences(turn.prompt)))


def _fate(found: Hit | Memory, turns: list[Turn]) -> str:
    """A fix whose files were changed again may have been turned down in words that we missed."""
    own = next((turn for turn in turns if turn.memory.id == found.id), None)
    if own and own.is_turned_down:
        return _OVERRULED

    later = (turn.memory for turn in turns if turn.memory.timestamp > found.timestamp)
    changed = {path_of(file) for turn in later for file in turn.files}
    return _REWORKED if own and own.fixes and changed & set(map(path_of, found.files)) else ""


def _with(entries: list[Entry], new: Entry | None) -> list[Entry]:
    """It takes the place of the first that it includes."""
    if new is None:
        return entries

    included = [entry for entry in entries if set(entry.ids) & set(new.ids)]
    if not included:
        return [*entries, new]

    return [new if e is included[0] else e for e in entries if e not in included[1:]]
