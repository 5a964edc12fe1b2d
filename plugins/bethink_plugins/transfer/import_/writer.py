"""Stores what an import has read, and in the end removes what its source has no longer."""

from collections.abc import Callable
from dataclasses import dataclass

from bethink import Caller, IncomingMemory, Memories, Memory, Storage
from bethink.contracts.transfer import IncomingRecord
from bethink_plugins.transfer.import_.ledger import Ledger
from bethink_plugins.transfer.import_.leftovers import Leftovers
from bethink_plugins.transfer.import_.link_writer import LinkWriter
from bethink_plugins.transfer.import_.memory_writer import MemoryWriter
from bethink_plugins.transfer.import_.record_writer import RecordWriter
from bethink_plugins.transfer.import_.sources import Traced
from bethink_plugins.transfer.import_.visit import Visit
from bethink_support.attribution import source_of

_MOST_NAMED = 10


@dataclass(eq=False)
class ItemWriter:
    storage: Storage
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
        superseded, kept, ledger = 0, list[Memory](), Ledger(self.storage)

        for project, importers in self.visit.importers.items():
            for importer in (each for each in importers.values() if each.identities_are_names):
                leftovers = Leftovers(
                    self.storage,
                    ledger,
                    self.memories(),
                    self.caller,
                    self.visit,
                    project,
                    importer,
                )
                leftovers.resolve()
                superseded += leftovers.superseded
                kept += leftovers.kept

        with self.storage.transaction():
            self.link_writer.remove_lost()

        return superseded, self.record_writer.finish() + ([_about_kept(kept)] if kept else [])


def _about_kept(memories: list[Memory]) -> str:
    named = ", ".join(f"{each.id} ({source_of(each)})" for each in memories[:_MOST_NAMED])
    more = f" and {len(memories) - _MOST_NAMED:,} more" if len(memories) > _MOST_NAMED else ""
    return (
        f"The source no longer has these memories, which stay until you forget them: {named}{more}"
    )
