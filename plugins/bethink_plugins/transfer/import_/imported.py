"""Reads the memories that imports have brought to one project."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from bethink import Caller, Memories, Memory
from bethink.contracts.memory import Filters, Listing

_PAGE = 1000


@dataclass(eq=False)
class ImportedMemories:
    memories: Memories
    caller: Caller
    project: str
    _read: dict[str, Memory | None] = field(default_factory=dict)

    def current(self, ids: Iterable[str]) -> dict[str, Memory]:
        """Without those that were forgotten or superseded, or that the user has taken over."""
        wanted = dict.fromkeys(ids)
        unread = [id for id in wanted if id not in self._read]
        self._read |= dict.fromkeys(unread)

        for start in range(0, len(unread), _PAGE):
            filters = Filters(ids=unread[start : start + _PAGE], origin="import")
            listing = Listing(project=self.project, filters=filters, limit=_PAGE)
            self._read |= {each.id: each for each in self.memories.list(listing, self.caller).items}

        return {id: memory for id in wanted if (memory := self._read[id])}
