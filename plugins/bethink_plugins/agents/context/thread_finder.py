"""Finds a turn's thread, which is the turns of its session on its topic, and later ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from bethink import Caller, Filters, Hit, Listing, Memories, Memory, Search, Traversal
from bethink_support.agents.conversation import likeness, reverses_something, subject_of
from bethink_support.agents.thread_links import LINK_TYPES, ThreadTurn, thread_turn
from bethink_support.agents.turns import TURN_TYPE, parts_of_turn

_NEAREST_TURNS = 40
_LATER_HITS = 5
_MOST_REVISIONS = 2
_QUERY_PART = 300
# How alike the subjects of two threads must be, if the later one reverses something and if not.
_REVISED_ALIKE = 0.15
_RESTATED_ALIKE = 0.4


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
            if not is_known and likeness(subject, subject_of(hit.content)) >= _REVISED_ALIKE:
                other = self.around(hit)
                found += [other] if _revises(other, subject) else []

        turns = (turn for each in found[:_MOST_REVISIONS] for turn in each)
        return sorted(turns, key=lambda turn: turn.memory.timestamp)


def _revises(thread: list[ThreadTurn], subject: frozenset[str]) -> bool:
    texts = [parts_of_turn(turn.memory.content) for turn in thread]
    if any(reverses_something(text.prompt) for text in texts):
        return True

    own = frozenset[str]().union(*(subject_of(turn.memory.content) for turn in thread))
    return likeness(subject, own) >= _RESTATED_ALIKE
