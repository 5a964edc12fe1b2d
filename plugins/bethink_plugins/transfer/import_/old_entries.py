"""Finds the files of the ledger's entries of format 1, which name none."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from bethink import Caller, Importer, Memories, Memory, NotFoundError
from bethink.contracts.memory import Traversal
from bethink_plugins.transfer.import_.ledger import Ledger
from bethink_plugins.transfer.import_.renames import Text
from bethink_plugins.transfer.import_.visit import Visit

_MOST_PARTS = 1000


@dataclass(eq=False)
class OldEntries:
    """Of one project, and a format that splits documents. A memory's `source` is a file's name."""

    ledger: Ledger
    memories: Memories
    caller: Caller
    visit: Visit
    project: str
    importer: Importer
    load: Callable[[list[str]], Iterator[Memory]]

    def place(self) -> None:
        documents = self.visit.unplaced.pop(self.project, {}) | self._renamed()

        for id, file in documents.items():
            parts = Traversal(
                id=id, project=self.project, types=["part_of"], direction="in", limit=_MOST_PARTS
            )
            with suppress(NotFoundError):  # it has been forgotten
                linked = [each.id for each in self.memories.traverse(parts, self.caller).items]
                facts = [m.id for m in self.load(linked) if m.source == os.path.basename(file)]
                self.ledger.place_in_file(self.project, [id, *facts], self.importer.name, file)

    def _renamed(self) -> dict[str, str]:
        """Each memory whose permanent name a new file has, with the file that it likely had."""
        unmet = set(self.ledger.without_a_file(self.project)) - self.visit.memories
        firsts = {
            id: file for (p, file), id in self.visit.first_memories.items() if p == self.project
        }
        new = sorted(firsts.keys() & self.ledger.new_memories(self.project)) if unmet else []

        folders = {
            name: os.path.dirname(firsts[memory.id])
            for memory in self.load(new)
            for name in self._names(memory)
        }
        return {
            memory.id: os.path.join(folders[name], memory.source or "")
            for memory in self.load(sorted(unmet) if folders else [])
            for name in self._names(memory) & folders.keys()
        }

    def _names(self, memory: Memory) -> frozenset[str]:
        return Text.of([memory], self.importer.permanent_keys).permanent_names
