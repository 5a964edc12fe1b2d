"""Follows one request's candidates, to say why each was given or held back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from bethink.contracts.rules import Rule
from bethink.contracts.session import Candidate
from bethink_plugins.agents.context.block import Entry, deduplicate
from bethink_plugins.agents.context.judgement import BEHIND, Judgement

ALREADY_GIVEN = "this session was already given it"
DUPLICATE = "it says nearly the same as another candidate"
HISTORY_FOR_A_CHORE = "the prompt is a routine chore, which needs no history"
ITS_OWN = "this session produced it"
NO_SUBSTANCE = "it has no content of its own"
NO_THREAD = "its thread has no outcome, or two other threads came first"
OVERRULED = "given again, as you have since overruled it"

NO_HANDOFF = "There is no earlier work to hand over."
NO_TOPIC = "The prompt has no topic of its own, so nothing was searched for."

_NO_ROOM = "there was no room for it"
_UNJUDGED = Judgement(None, ())
# A block's headings are terser than this.
_IN_FULL = {
    "critical": "marked as critical",
    "hot": "in the hot tier",
    "preference": "a preference",
    "system": "a system memory",
}


def over_the_limit(most: int) -> str:
    return f"the limit of {most} at a time was reached"


@dataclass(eq=False)
class Explanation:
    # The selectors fill these two in as they work.
    judged: Mapping[str, Judgement]
    rule_reasons: Mapping[str, str]
    # What to say if nothing is given, and nothing was held back.
    if_silent: str = "No memory matched."
    _given: list[str] = field(default_factory=list)
    _evidence: dict[str, list[str]] = field(default_factory=dict)
    _objections: dict[str, str] = field(default_factory=dict)

    def add_evidence(self, id: str, phrase: str) -> None:
        self._evidence.setdefault(id, []).append(phrase)

    def narrow(self, before: Iterable[Entry], after: Iterable[Entry], reason: str) -> None:
        """Hold back the entries that a step has dropped."""
        kept = {id for entry in after for id in entry.ids}

        for entry in before:
            if entry.memory and entry.memory.id not in kept:
                self._describe(entry)
                self._objections[entry.memory.id] = reason

    def hold_rules(self, given_before: Iterable[str]) -> None:
        """Only a rule that was searched for is worth naming, as most are due at every prompt."""
        self._objections |= {id: ALREADY_GIVEN for id in given_before if id in self.judged}

    def lay_out(
        self,
        rules: Sequence[Rule],
        entries: list[Entry],
        shown: list[Entry],
        ids: list[str],
        most: int,
    ) -> None:
        """`shown` are the entries that fitted, and `ids` all that was given."""
        self._given = ids

        for rule in filter(lambda rule: rule.id, rules):
            self.add_evidence(rule.id, self.rule_reasons.get(rule.id, "a rule of yours"))
            self._objections[rule.id] = _NO_ROOM

        for entry in shown:
            self._describe(entry)
            for id in entry.ids[1:]:
                self.add_evidence(id, "a turn of the same thread")

        if len(shown) < len(entries):
            distinct = deduplicate(entries)
            self.narrow(entries, distinct, DUPLICATE)
            self.narrow(distinct, distinct[:most], over_the_limit(most))
            self.narrow(distinct[:most], shown, _NO_ROOM)

    def given(self) -> list[Candidate]:
        return [self._candidate(id) for id in dict.fromkeys(self._given)]

    def best_held_back(self) -> Candidate | None:
        """One that needed no search comes before any score, as it does in a block."""
        ids = [id for id in {**self._objections, **self.judged} if id not in self._given]
        if not ids:
            return None

        best = max(map(self._candidate, ids), key=lambda c: (c.score is None, c.score or 0))
        judgement = self.judged.get(best.id, _UNJUDGED)
        best.objection = self._objections.get(best.id) or judgement.objection or BEHIND
        return best

    def _describe(self, entry: Entry) -> None:
        if not entry.memory:
            return

        first, comma, rest = entry.reason.partition(",")
        if entry.reason:
            self.add_evidence(entry.memory.id, _IN_FULL.get(first, first) + comma + rest)
        elif entry.memory.id not in self.judged:
            self.add_evidence(entry.memory.id, "part of every brief")

    def _candidate(self, id: str) -> Candidate:
        score, phrases, objection = self.judged.get(id, _UNJUDGED)
        if objection and id in self._given:  # so the search is not what brought it
            score, phrases = None, ()

        evidence = dict.fromkeys([*phrases, *self._evidence.get(id, ())])
        return Candidate(id=id, score=score, evidence=list(evidence))
