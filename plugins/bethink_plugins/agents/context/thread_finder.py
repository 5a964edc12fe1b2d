"""Finds a turn's thread, which is the turns of its session on its topic, and later ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import filterfalse

from bethink import Caller, Filters, Hit, Listing, Memories, Memory, Search, Traversal
from bethink_support.agents.conversation import (
    is_question,
    likeness,
    reverses_something,
    subject_of,
)
from bethink_support.agents.thread_links import LINK_TYPES, ThreadTurn, thread_turn
from bethink_support.agents.turns import TURN_TYPE, parts_of_turn
from bethink_support.sentences import sentences

_NEAREST_TURNS = 40
_LATER_HITS = 5
_MOST_REVISIONS = 2
_QUERY_PART = 300
# How alike the subjects of two threads must be, if the later one reverses something and if not.
_ALIKE_WITH_A_REVERSAL = 0.22
_ALIKE = 0.3


@dataclass(eq=False)
class ThreadFinder:
    memories: Memories
    caller: Caller
    project: str | None

    def around(self, turn: Hit | Memory) -> list[ThreadTurn]:
        """The oldest first. Of a very long thread, the part near this turn."""
        near, project, caller = _NEAREST_TURNS, self.project, self.caller
        walk = Traversal(project=project, id=turn.id, types=LINK_TYPES, depth=near, limit=near)
        reached = self.memories.traverse(walk, caller).items
        if isinstance(turn, Memory) and not reached:
            return [ThreadTurn(turn)]

        links = {each.link.source: each.link for each in reached}
        filters = Filters(ids=[turn.id, *(each.id for each in reached)])
        request = Listing(project=project, filters=filters, order="asc", limit=near + 1)
        turns = self.memories.list(request, caller).items

        return [thread_turn(each, links.get(each.id)) for each in turns if not each.private]

    def revisions(self, thread: Sequence[ThreadTurn]) -> list[ThreadTurn]:
        """The later threads in which the user changed what this one had settled.

        They are looked for only now, as old transcripts are imported in any order.
        """
        project, caller = self.project, self.caller
        first, last = thread[0].memory, thread[-1].memory
        later = Filters(event_type=TURN_TYPE, since=last.timestamp + timedelta(microseconds=1))
        if not self.memories.list(Listing(project=project, filters=later, limit=1), caller).items:
            return []

        query = " ".join(dict.fromkeys(each.content[:_QUERY_PART] for each in (first, last)))
        search = Search(project=project, query=query, filters=later, limit=_LATER_HITS)
        search.include_trail = False
        subject = frozenset[str]().union(*(subject_of(each.memory.content) for each in thread))
        found: list[list[ThreadTurn]] = []

        for hit in self.memories.search(search, caller).items:
            is_known = any(hit.id == turn.memory.id for each in found for turn in each)
            alike = likeness(subject, subject_of(hit.content))
            if not is_known and alike >= _ALIKE_WITH_A_REVERSAL:
                other = self.around(hit)
                found += [other] if _revises(other, subject, alike) else []

        found.sort(key=lambda each: each[-1].memory.timestamp)
        return [turn for each in found[-_MOST_REVISIONS:] for turn in each]


def _revises(thread: list[ThreadTurn], subject: frozenset[str], alike: float) -> bool:
    """Only asking about the subject changes nothing."""
    prompts = (sentences(parts_of_turn(turn.memory.content).prompt) for turn in thread)
    statements = ("".join(filterfalse(is_question, each)) for each in prompts)

    return any(
        subject & subject_of(text) and (alike >= _ALIKE or reverses_something(text))
        for text in statements
    )
