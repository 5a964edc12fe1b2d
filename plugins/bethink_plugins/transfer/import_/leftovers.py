"""At the end of an import: what becomes of earlier records that the source has no longer."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from bethink import Importer, Memory
from bethink.contracts.memory import Mute, Update
from bethink.errors import ConflictError, NotFoundError
from bethink_plugins.transfer.import_.imported import ImportedMemories
from bethink_plugins.transfer.import_.ledger import Ledger, LedgerEntry
from bethink_plugins.transfer.import_.renames import RenameFinder
from bethink_plugins.transfer.import_.visit import Visit


@dataclass
class Outcome:
    superseded: int = 0
    # A memory of each document that was taken to be renamed, with one of its new version.
    renamed: list[tuple[Memory, Memory]] = field(default_factory=list)
    # The memories of records that have left the source and have no successor.
    kept: list[Memory] = field(default_factory=list)


@dataclass(eq=False)
class Leftovers:
    """Of one format in one project. A leftover is an entry that this import has not met."""

    ledger: Ledger
    imported: ImportedMemories
    visit: Visit
    importer: Importer
    outcome: Outcome

    def __post_init__(self) -> None:
        self._project = self.imported.project
        self._renames = RenameFinder(self.imported, self.importer, self.visit.root)
        self._files = self.ledger.files(self._project, self.importer.name)
        self._own_files = list(filter(self.visit.includes, self._files))

    def preview(self) -> list[Memory]:
        left = self._entries(self._own_files, are_met=False)
        return list(self._lost(left).values())

    def resolve(self) -> None:
        left = list(self._entries(filter(self.visit.speaks_for, self._files), are_met=False))
        if lost := self._lost(left):
            self._replace(left, lost)

        with self.ledger.storage.transaction():
            for entry in left:
                if entry.memory in self.visit.memories:  # it has only moved
                    self.ledger.drop(entry)
            for file in self._own_files:
                self.ledger.settle(self._project, file)

    def _replace(self, left: list[LedgerEntry], lost: dict[str, Memory]) -> None:
        met = list(self._entries(self._own_files, are_met=True))
        present = self._renames.documents(met)
        changed = {
            key: entries
            for key, entries in self._renames.documents(left).items()
            if any(entry.memory in lost for entry in entries)
        }
        files, by_digest = {e.memory: e.file for e in met}, {e.digest: e.memory for e in met}
        moves = {
            (entry.file, files[entry.memory])
            for entry in left
            if entry.memory in files and not self.visit.includes(entry.file)
        }
        gone = {key: entries for key, entries in changed.items() if key not in present}
        new_names = self._renames.new_names(gone, present, moves)

        # A private text may also have gone to another document.
        if private := [id for id, memory in lost.items() if memory.private]:
            new = [entry.memory for entry in met if entry.is_new]
            self._make_private(self._renames.similar(private, new).values())

        for key, entries in changed.items():
            old = [(entry, lost[entry.memory]) for entry in entries if entry.memory in lost]
            document = present.get(new_names.get(key, key), [])
            self._replace_document(old, document, by_digest)

            if key in new_names and (first := self._first_memory(document)):
                successors = self.imported.current([first]).values()
                self.outcome.renamed += [(old[0][1], each) for each in successors]

    def _replace_document(
        self,
        old: list[tuple[LedgerEntry, Memory]],
        document: list[LedgerEntry],
        by_digest: dict[str, str],
    ) -> None:
        new = [entry.memory for entry in document if entry.is_new]
        ids = [memory.id for _, memory in old]
        is_one_for_one = len(ids) == len(new) == 1
        versions = {ids[0]: new[0]} if is_one_for_one else self._renames.similar(ids, new)
        versions |= {m.id: by_digest[entry.digest] for entry, m in old if entry.digest in by_digest}

        # Any new text that has no predecessor may be what a private one has turned into.
        if any(memory.private and memory.id not in versions for _, memory in old):
            self._make_private(set(new) - set(versions.values()))

        for entry, memory in old:
            successor = versions.get(memory.id) or self._first_memory(document)
            if successor and not memory.superseded_by:
                self._supersede(memory, successor, inherits=memory.id in versions)

            if memory.superseded_by:
                with self.ledger.storage.transaction():
                    self.ledger.drop(entry)
            elif self.visit.includes(entry.file):
                self.outcome.kept.append(memory)

    def _supersede(self, old: Memory, successor: str, *, inherits: bool) -> None:
        """What the user has decided about a text holds for its next version."""
        update = Update(id=successor, project=self._project, supersedes=old.id)
        if inherits:
            update.importance = old.earned_importance or old.importance
        if inherits and old.private:
            update.private = True

        # The successor may have been forgotten or superseded.
        with suppress(ConflictError, NotFoundError), self.ledger.storage.transaction():
            self._update(update)
            if inherits and old.muted:
                mute = Mute(id=successor, project=self._project, reason=old.muted.reason)
                self.imported.memories.mute(mute, self.imported.caller)

            old.superseded_by = successor
            self.outcome.superseded += 1

    def _make_private(self, ids: Iterable[str]) -> None:
        for id in self.imported.current(ids):
            self._update(Update(id=id, project=self._project, private=True))

    def _update(self, update: Update) -> None:
        self.imported.memories.update(update, self.imported.caller)

    def _lost(self, left: Iterable[LedgerEntry]) -> dict[str, Memory]:
        return self.imported.current(e.memory for e in left if e.memory not in self.visit.memories)

    def _entries(self, files: Iterable[str], *, are_met: bool) -> Iterator[LedgerEntry]:
        for file in files:
            for entry in self.ledger.in_file(self._project, self.importer.name, file):
                if ((self._project, entry.identity) in self.visit.entries) == are_met:
                    yield entry

    def _first_memory(self, document: list[LedgerEntry]) -> str | None:
        if document and self.importer.splits_documents:
            return self.visit.first_memories.get((self._project, document[0].file))

        return document[0].memory if document else None
