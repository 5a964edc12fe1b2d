"""Finds a turn's thread, which is the turns of its session on its topic, and later ones."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial

from bethink import Caller, Filters, Hit, Listing, Memories, Memory, Search, Traversal
from bethink_support.agents.conversation import (
    is_question,
    is_request,
    likeness,
    reverses_something,
    subject_of,
)
from bethink_support.agents.thread_links import LINK_TYPES, ThreadTurn, thread_turn
from bethink_support.agents.turns import TURN_TYPE, parts_of_turn
from bethink_support.anchors import path_of
from bethink_support.sentences import sentences

_NEAREST_TURNS = 100
_LATER_HITS = 5
_MOST_REVISIONS = 2
_QUERY_PART = 300
# How alike the subjects of two threads must be, if the later one reverses something and if not.
_ALIKE_WITH_A_REVERSAL = 0.22
_ALIKE = 0.3
# A terse prompt has at most this many terms, and this share of them must be the thread's.
_TERSE = 12
_NAMED = 0.4


@dataclass(eq=False)
class ThreadFinder:
    memories: Memories
    caller: Caller
    project: str | None
    # The turns of the threads whose revision was found to be muted.
    revised_in_muted: set[str] = field(default_factory=set)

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

        # An answer whose objection is private or muted is not given without it.
        withheld = {each.id for each in turns if each.private or each.muted}
        thread = [thread_turn(each, links.get(each.id)) for each in turns]
        hidden = withheld | {t.follows for t in thread if t.rejects and t.memory.id in withheld}
        return [each for each in thread if each.memory.id not in hidden]

    def revisions(self, thread: Sequence[ThreadTurn]) -> list[ThreadTurn]:
        """The later threads in which the user changed what this one had settled.

        They are looked for only now, as old transcripts are imported in any order.
        """
        found = self._revising(thread)
        # What replaced it may have been replaced in turn, in words that this thread never had.
        if found and any(reverses_something(_statements(each.memory)) for each in found[-1]):
            found += self._revising(found[-1])

        return [turn for each in found[-_MOST_REVISIONS:] for turn in each]

    def _revising(self, thread: Sequence[ThreadTurn]) -> list[list[ThreadTurn]]:
        project, caller = self.project, self.caller
        first, last = thread[0].memory, thread[-1].memory
        later = Filters(event_type=TURN_TYPE, since=last.timestamp + timedelta(microseconds=1))
        if not self.memories.list(Listing(project=project, filters=later, limit=1), caller).items:
            return []

        query = " ".join(dict.fromkeys(each.content[:_QUERY_PART] for each in (first, last)))
        search = Search(project=project, query=query, filters=later, limit=_LATER_HITS)
        search.include_trail, search.keywords_only = False, True
        subject = frozenset[str]().union(*(subject_of(each.memory.content) for each in thread))
        files = {path_of(file) for each in thread for file in each.memory.files}
        found: list[list[ThreadTurn]] = []
        seen = {each.memory.id for each in thread}

        for hit in self.memories.search(search, caller).items:
            alike = likeness(subject, subject_of(hit.content))
            same_files = not files.isdisjoint(map(path_of, hit.files))
            revises = partial(_revises, subject=subject, alike=alike, same_files=same_files)
            # A hit is only an excerpt of one turn, but reading each one's thread takes time.
            is_near = alike >= _ALIKE_WITH_A_REVERSAL or same_files or revises(_statements(hit))

            if hit.muted:
                if revises(_statements(hit)):
                    self.revised_in_muted |= {each.memory.id for each in thread}
            elif is_near and hit.id not in seen:
                other = [each for each in self.around(hit) if each.memory.id not in seen]
                if any(revises(_statements(t.memory), opens=not t.follows) for t in other):
                    found.append(other)
                    seen |= {each.memory.id for each in other}

        return sorted(found, key=lambda each: each[-1].memory.timestamp)


def _statements(turn: Hit | Memory) -> str:
    """Only asking about a subject changes nothing."""
    said = sentences(parts_of_turn(turn.content).prompt)
    return "".join(each for each in said if is_request(each) or not is_question(each))


def _revises(
    text: str, subject: Set[str], alike: float, *, same_files: bool, opens: bool = True
) -> bool:
    own = subject_of(text)
    # In the middle of a thread, what the user reverses is mostly that thread's own.
    if alike >= (_ALIKE_WITH_A_REVERSAL if opens or same_files else _ALIKE):
        return bool(own & subject) and (alike >= _ALIKE or reverses_something(text))

    # A terse reversal is not much like a long thread, but it names what it reverses.
    needed = 1 if same_files else max(2, _NAMED * len(own))
    return len(own) <= _TERSE and len(own & subject) >= needed and reverses_something(text)
