"""Finds the files of the ledger's entries of format 1, which name none."""

import os
from contextlib import suppress
from dataclasses import dataclass

from bethink import Importer, Memory, NotFoundError
from bethink.contracts.memory import Traversal
from bethink_plugins.transfer.import_.imported import ImportedMemories
from bethink_plugins.transfer.import_.ledger import Ledger
from bethink_plugins.transfer.import_.similarity import Text
from bethink_plugins.transfer.import_.visit import Visit

_MOST_PARTS = 1000


@dataclass(eq=False)
class OldEntries:
    """Of one project, and a format that splits documents. A memory's `source` is a file's name."""

    ledger: Ledger
    imported: ImportedMemories
    visit: Visit
    importer: Importer

    def place(self) -> None:
        project = self.imported.project

        for id, file in (self.visit.unplaced.pop(project, {}) | self._renamed(project)).items():
            parts = Traversal(
                id=id, project=project, types=["part_of"], direction="in", limit=_MOST_PARTS
            )
            with suppress(NotFoundError):  # it has been forgotten
                reached = self.imported.memories.traverse(parts, self.imported.caller).items
                linked = self.imported.current(each.id for each in reached).values()
                facts = [each.id for each in linked if each.source == os.path.basename(file)]
                self.ledger.place_in_file(project, [id, *facts], self.importer.name, file)

    def _renamed(self, project: str) -> dict[str, str]:
        """Each memory whose permanent name a new file has, with the file that it likely had."""
        unmet = set(self.ledger.without_a_file(project)) - self.visit.memories
        firsts = {id: file for (p, file), id in self.visit.first_memories.items() if p == project}
        new = sorted(firsts.keys() & self.ledger.new_memories(project)) if unmet else []

        folders = {
            name: os.path.dirname(firsts[id])
            for id, memory in self.imported.current(new).items()
            for name in self._names(memory)
        }
        return {
            id: os.path.join(folders[name], memory.source or "")
            for id, memory in self.imported.current(unmet if folders else []).items()
            for name in self._names(memory) & folders.keys()
        }

    def _names(self, memory: Memory) -> frozenset[str]:
        return Text.of([memory], self.importer.permanent_keys).permanent_names
