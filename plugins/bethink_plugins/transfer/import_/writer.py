"""Stores what an import has read, and in the end removes what its source has no longer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bethink import Caller, Importer, IncomingMemory, Memories, Memory
from bethink.contracts.transfer import IncomingRecord
from bethink_plugins.transfer.import_.imported import ImportedMemories
from bethink_plugins.transfer.import_.ledger import Ledger
from bethink_plugins.transfer.import_.leftovers import Leftovers, Outcome
from bethink_plugins.transfer.import_.link_writer import LinkWriter
from bethink_plugins.transfer.import_.memory_writer import MemoryWriter
from bethink_plugins.transfer.import_.old_entries import OldEntries
from bethink_plugins.transfer.import_.record_writer import RecordWriter
from bethink_plugins.transfer.import_.sources import Traced
from bethink_plugins.transfer.import_.visit import Visit
from bethink_support.attribution import source_of
from bethink_support.listing import first_few

_MOST_NAMED = 10
_RENAMED = "These records were taken to be renamed, and their earlier text is superseded"
_KEPT = "The source no longer has these memories, which stay until you forget them"
_LOST = (
    "The source no longer has these memories. Those that were edited or renamed would be superseded"
)


@dataclass(eq=False)
class ItemWriter:
    ledger: Ledger
    caller: Caller
    visit: Visit
    memories: Callable[[], Memories]
    memory_writer: MemoryWriter
    link_writer: LinkWriter
    record_writer: RecordWriter

    def prepare(self, read: object) -> None:
        """Before the transaction."""
        if isinstance(read, Traced) and isinstance(read.item, IncomingMemory):
            self.memory_writer.prepare(read.item)

    def write(self, read: Traced | IncomingRecord) -> bool:
        """It runs in a transaction, and says whether the record was new or had changed."""
        if isinstance(read, IncomingRecord):
            return self.record_writer.write(read)
        if isinstance(read.item, IncomingMemory):
            return self.memory_writer.write(read.item, read.origin)

        return self.link_writer.write(read.item, read.origin)

    def finish(self) -> tuple[int, list[str]]:
        """How many memories were superseded, and warnings."""
        outcome = Outcome()

        for imported, importer in self._followed():
            if importer.splits_documents:
                OldEntries(self.ledger, imported, self.visit, importer).place()
            Leftovers(self.ledger, imported, self.visit, importer, outcome).resolve()

        with self.ledger.storage.transaction():
            self.link_writer.remove_lost()

        renames = [f"{_name(old)} is now {_name(new)}" for old, new in outcome.renamed]
        return outcome.superseded, [
            *self.record_writer.finish(),
            *_warning(_RENAMED, renames),
            *_warning(_KEPT, list(map(_name, outcome.kept))),
        ]

    def preview(self) -> list[str]:
        """The warnings with which a dry run ends."""
        lost = [
            _name(memory)
            for imported, importer in self._followed()
            for memory in Leftovers(
                self.ledger, imported, self.visit, importer, Outcome()
            ).preview()
        ]
        return _warning(_LOST, lost)

    def _followed(self) -> Iterator[tuple[ImportedMemories, Importer]]:
        for project, importers in self.visit.importers.items():
            for importer in importers.values():
                if importer.identities_are_names:
                    yield ImportedMemories(self.memories(), self.caller, project), importer


def _name(memory: Memory) -> str:
    return f"{memory.id} ({memory.key or source_of(memory)})"


def _warning(text: str, names: list[str]) -> list[str]:
    return [f"{text}: {first_few(names, _MOST_NAMED)}"] if names else []
