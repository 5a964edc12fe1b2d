"""Puts together what one request is given: the rules, then the reference material."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from bethink import Caller, Context, Filters, Hit
from bethink.contracts.context import InjectionRequest
from bethink.contracts.rules import Rule
from bethink_plugins.agents.context import explanation as why
from bethink_plugins.agents.context import follow_ups
from bethink_plugins.agents.context.block import Entry, deduplicate, format_block
from bethink_plugins.agents.context.explanation import Explanation
from bethink_plugins.agents.context.given import GivenLog, Recipient
from bethink_plugins.agents.context.quotes import size
from bethink_plugins.agents.context.rule_selection import RuleSelector
from bethink_plugins.agents.context.rule_text import fitting, format_rules
from bethink_plugins.agents.context.selection import MemorySelector
from bethink_plugins.agents.context.settings import ContextSettings
from bethink_plugins.agents.context.substance import has_substance
from bethink_plugins.agents.context.thread_entries import ThreadEntries
from bethink_support.agents.conversation import asks_where_we_were, is_chore, terms_of
from bethink_support.dates import asks_what_happened

_MOST_IN_A_BLOCK = 50
_MOST_FOR_A_TOOL = 3


class Composition(NamedTuple):
    context: Context
    # What the session is not to be given again, and what the user is not to be told again.
    given: list[str]
    told: list[str]


@dataclass(eq=False)
class Composer:
    settings: ContextSettings
    request: InjectionRequest
    caller: Caller
    given: GivenLog
    memories: MemorySelector
    rules: RuleSelector
    threads: ThreadEntries
    explanation: Explanation = field(init=False)

    def __post_init__(self) -> None:
        self.explanation = Explanation(self.memories.judged, self.rules.reasons)

    def for_search(self, query: str, threshold: float, filters: Filters | None) -> Composition:
        limit = min(max(self._room(self.settings.max_size) // 200, 10), _MOST_IN_A_BLOCK)
        found = self.memories.for_search(query, threshold, limit, filters)
        return self._about(query, found, [], _MOST_IN_A_BLOCK)

    def for_request(self) -> Composition:
        request, settings = self.request, self.settings
        if request.query is None and request.files is None and request.error is None:
            return self._brief()
        if request.query and asks_where_we_were(request.query):
            # The last session need not be the one of the day that is asked about.
            if asks_what_happened(request.query) and (found := self._for_prompt(request.query)):
                return self._about(request.query, found, [], settings.max_memories)

            self.explanation.if_silent = why.NO_HANDOFF
            return self._compose([], self._own_handoffs(), self._room(settings.max_size))

        found = self.memories.for_error(request.error, settings.threshold) if request.error else []
        found += self.memories.for_files(request.files or [])
        found += self._for_prompt(request.query) if request.query else []
        found = self._with_substance(found)

        text = " ".join(filter(None, [request.query, request.error]))
        most = (
            settings.max_memories if request.query else min(settings.max_memories, _MOST_FOR_A_TOOL)
        )
        return self._about(text, found, self.rules.due(text, request.files or []), most)

    def _for_prompt(self, prompt: str) -> list[Entry]:
        threshold, kept = self.settings.threshold, []

        if follow_ups.has_a_topic(prompt):
            found = self.memories.for_prompt(prompt, threshold)
            # A note on how to run the tests helps with that chore, and the last run does not.
            kept = [e for e in found if not (is_chore(prompt) and e.is_history)]
            self.explanation.narrow(found, kept, why.HISTORY_FOR_A_CHORE)
        else:
            self.explanation.if_silent = why.NO_TOPIC

        if kept or not follow_ups.goes_on_with_the_work(prompt):
            return kept

        work = follow_ups.work_in_hand(self.memories.own_turns())
        return self.memories.for_follow_up(work, threshold) if work else []

    def _with_substance(self, entries: list[Entry]) -> list[Entry]:
        def may_have_some(entry: Entry) -> bool:
            """A turn that no search found is judged later, with its thread."""
            is_listed = self.threads.is_a_turn(entry) and not isinstance(entry.memory, Hit)
            return is_listed or not entry.memory or has_substance(entry.memory)

        kept = list(filter(may_have_some, entries))
        self.explanation.narrow(entries, kept, why.NO_SUBSTANCE)
        return kept

    def _brief(self) -> Composition:
        request, room = self.request, self._room(self.settings.brief_size)
        rules = self._new_rules([*self.rules.of_task(), *self.rules.leading(room)])
        others = [r.id for r in self.rules.known if r.status == "active" and r.by != "user"]
        entries = self._with_substance(self.memories.for_start(others[:_MOST_IN_A_BLOCK]))
        entries = self._expand(entries, "", len(entries))

        # A subagent has a task of its own, and a session that is resumed knows where it was.
        if request.compacted and not request.subagent:
            entries = self._own_handoffs() + entries
        elif not (request.subagent or self.threads.has_turns(request)):
            entries = self._last_handoffs() + entries

        entries = self._new_entries(self._without_own_rules(entries))
        return self._compose(rules, entries, room, has_more=len(rules) < len(self.rules.own))

    def _own_handoffs(self) -> list[Entry]:
        """Of this session's work if it has done any, and else of the last session's."""
        session, task = self.request.session_id, self.request.task or ""
        own = self.memories.latest_turns(session) if session else []

        entries = self.threads.handoffs(own, "this session's work so far", task)
        return entries or self._last_handoffs()

    def _last_handoffs(self) -> list[Entry]:
        return self.threads.handoffs(self.memories.latest_turns(), "where the last session stopped")

    def _about(self, text: str, found: list[Entry], due: list[Rule], most: int) -> Composition:
        ids = {entry.memory.id for entry in found if entry.memory}
        rules = self._new_rules([*due, *(rule for rule in self.rules.own if rule.id in ids)])
        entries = self._new_entries(self._without_own_rules(found))
        entries = self._expand(entries, text, most)
        entries = self._overruled_since(found, entries, text) + entries

        has_thread = any(len(entry.turns) > 1 for entry in entries)
        room = self.settings.size_with_a_thread if has_thread else self.settings.max_size
        if self.request.subagent and rules:
            room = max(room, self.settings.brief_size)

        return self._compose(rules, entries, self._room(room), most=most, text=text)

    def _expand(self, entries: list[Entry], text: str, most: int) -> list[Entry]:
        expanded = self.threads.expand(entries, text, most)
        reason = why.over_the_limit(most) if len(expanded) >= most else why.NO_THREAD
        self.explanation.narrow(entries, expanded, reason)
        return expanded

    def _overruled_since(self, found: list[Entry], new: list[Entry], text: str) -> list[Entry]:
        """The best match again, if it was given before the user overruled it in another session."""
        if not (text and found and self._given_among(found[0].ids)):
            return []

        known = {id for entry in new for id in entry.ids}
        for entry in self.threads.expand(found[:1], text, 1):
            known |= self._given_among(entry.verdicts)
            known |= {t.id for t in entry.turns if t.session_id == self.request.session_id}
            if not known.issuperset(entry.verdicts):
                self.explanation.add_evidence(entry.ids[0], why.OVERRULED)
                return [entry]

        return []

    def _compose(
        self,
        rules: list[Rule],
        entries: list[Entry],
        room: int,
        *,
        most: int = _MOST_IN_A_BLOCK,
        text: str = "",
        has_more: bool = False,
    ) -> Composition:
        first = format_rules(fitting(rules, room), has_more=has_more)
        room -= size(first.text) + 2 if first.text else 0
        second = format_block(entries, max(room, 0), most, terms_of(text))
        notices = self.rules.notices() if self.request.wants_notices else {}

        context = Context(
            text="\n\n".join(filter(None, [first.text, second.text])),
            ids=first.ids + second.ids,
            notices=list(dict.fromkeys(notices.values())),
            warnings=list(dict.fromkeys(self.memories.warnings)),
        )
        shown = [entry for entry in entries if set(entry.ids) & set(second.ids)]
        self.explanation.lay_out(rules, entries, shown, context.ids, most)
        return Composition(context, first.ids + [k for e in shown for k in _keys(e)], list(notices))

    def _room(self, default: int) -> int:
        return default if self.request.max_size is None else self.request.max_size

    def _without_own_rules(self, entries: list[Entry]) -> list[Entry]:
        own = {rule.id for rule in self.rules.own}
        return [entry for entry in entries if own.isdisjoint(entry.ids)]

    def _new_rules(self, rules: list[Rule]) -> list[Rule]:
        given = self._given_among([rule.id for rule in rules])
        self.explanation.hold_rules(given)
        return list({r.content: r for r in rules if r.id not in given}.values())

    def _new_entries(self, entries: list[Entry]) -> list[Entry]:
        request = self.request
        given = self._given_among([key for entry in entries for key in _keys(entry)[:1]])

        def is_its_own(entry: Entry) -> bool:
            made_it = entry.memory and entry.memory.session_id == request.session_id
            return bool(request.session_id and made_it and not request.compacted)

        # A near-duplicate of what it was given is not new either, so those go first.
        distinct = deduplicate(entries)
        others = [entry for entry in distinct if not is_its_own(entry)]
        new = [entry for entry in others if given.isdisjoint(_keys(entry)[:1])]

        self.explanation.narrow(entries, distinct, why.DUPLICATE)
        self.explanation.narrow(distinct, others, why.ITS_OWN)
        self.explanation.narrow(others, new, why.ALREADY_GIVEN)
        return new

    def _given_among(self, keys: Sequence[str]) -> set[str]:
        return self.given.among(self._recipient, list(keys)) if self._recipient else set()

    @cached_property
    def _recipient(self) -> Recipient | None:
        session = self.request.session_id
        return Recipient.of(self.caller, session, self.request.subagent) if session else None


def _keys(entry: Entry) -> list[str]:
    """A handoff that has left something out does not count as giving its turns."""
    is_cut = entry.most and sum(size(turn.content) for turn in entry.turns) > entry.most // 3
    return [f"handoff {id}" for id in entry.ids] if is_cut or entry.lacks_results else entry.ids
