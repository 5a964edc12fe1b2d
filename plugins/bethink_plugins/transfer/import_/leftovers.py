"""At the end of an import: what becomes of earlier records that the source has no longer."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec import UNSET

from bethink import Caller, Importer, Memories, Memory, Storage
from bethink.contracts.memory import Filters, Listing, Update
from bethink.errors import ConflictError, NotFoundError
from bethink_plugins.transfer.import_.ledger import Ledger, LedgerEntry
from bethink_plugins.transfer.import_.old_entries import OldEntries
from bethink_plugins.transfer.import_.renames import Text, pair
from bethink_plugins.transfer.import_.visit import Visit, is_within

# What is renamed as a whole: one record, or all the records of a file that was split.
Documents = dict[str, list[LedgerEntry]]

_PAGE = 1000


@dataclass(eq=False)
class Leftovers:
    """Of one format in one project. A leftover is an entry that this import has not met."""

    storage: Storage
    ledger: Ledger
    memories: Memories
    caller: Caller
    visit: Visit
    project: str
    importer: Importer

    superseded: int = 0
    # The memories of records that have left the source and have no successor.
    kept: list[Memory] = field(default_factory=list)
    # By id. It has no memory that was forgotten or superseded, or that the user has taken over.
    _loaded: dict[str, Memory] = field(default_factory=dict)

    def resolve(self) -> None:
        if self.importer.splits_documents:
            OldEntries(
                self.ledger,
                self.memories,
                self.caller,
                self.visit,
                self.project,
                self.importer,
                self._current,
            ).place()

        files = self.ledger.files(self.project, self.importer.name)
        own = list(filter(self.visit.includes, files))

        if left := list(self._entries(filter(self.visit.speaks_for, files), are_met=False)):
            moved = [entry for entry in left if entry.memory in self.visit.memories]
            self._replace(left, moved, met=list(self._entries(own, are_met=True)))
            with self.storage.transaction():
                for entry in moved:
                    self.ledger.drop(entry)

        with self.storage.transaction():
            for file in own:
                self.ledger.settle(self.project, file)

    def _replace(
        self, left: list[LedgerEntry], moved: list[LedgerEntry], met: list[LedgerEntry]
    ) -> None:
        self._load(entry for entry in left if entry.memory not in self.visit.memories)
        lost, present = set(self._loaded), self._documents(met)
        changed = {
            key: entries
            for key, entries in self._documents(left).items()
            if any(entry.memory in lost for entry in entries)
        }
        gone = {key: entries for key, entries in changed.items() if key not in present}
        come = {key: entries for key, entries in present.items() if all(e.is_new for e in entries)}
        new_names = self._new_names(gone, come, moved)
        by_digest = {entry.digest: entry.memory for entry in met}

        for key, entries in changed.items():
            document = present.get(new_names.get(key, key), [])
            entries = [entry for entry in entries if entry.memory in lost]
            versions = self._new_versions(entries, document)

            for entry in entries:
                version = by_digest.get(entry.digest) or versions.get(entry.memory)
                whole = self._first_memory(document[0]) if document else None
                self._supersede(entry, version or whole, inherits=bool(version) or key in gone)

    def _new_names(
        self, gone: Documents, come: Documents, moved: list[LedgerEntry]
    ) -> dict[str, str]:
        """A record of a source that is gone must have kept its file's name, too."""
        near = [self.visit.root]
        if folders := [os.path.dirname(e.file) for e in moved if not self.visit.includes(e.file)]:
            near.append(os.path.commonpath(folders))
        if self.importer.splits_documents and os.path.isfile(self.visit.root):
            near.append(os.path.dirname(self.visit.root))

        groups: dict[str | None, Documents] = defaultdict(dict)
        for key, entries in gone.items():
            is_near = any(is_within(entries[0].file, folder) for folder in near)
            groups[None if is_near else os.path.basename(entries[0].file)][key] = entries

        candidates: dict[str | None, Documents] = defaultdict(dict, {None: come})
        for key, entries in come.items():
            candidates[os.path.basename(entries[0].file)][key] = entries

        return {
            old: new
            for name, documents in groups.items()
            for old, new in self._pair(documents, candidates[name]).items()
        }

    def _new_versions(self, old: list[LedgerEntry], document: list[LedgerEntry]) -> dict[str, str]:
        """By the ids of memories."""
        new = {entry.memory: [entry] for entry in document if entry.is_new}
        return self._pair({entry.memory: [entry] for entry in old}, new)

    def _pair(self, old: Documents, new: Documents) -> dict[str, str]:
        if not new:
            return {}

        self._load(entry for side in (old, new) for entries in side.values() for entry in entries)
        return pair(self._texts(old), self._texts(new))

    def _supersede(self, entry: LedgerEntry, successor: str | None, *, inherits: bool) -> None:
        old = self._loaded[entry.memory]

        if successor and not old.superseded_by:
            update = Update(id=successor, project=self.project, supersedes=old.id)
            if inherits:  # what the user has decided about a text holds for its next version
                update.importance = old.earned_importance or old.importance
                update.private = old.private or UNSET

            with suppress(ConflictError, NotFoundError), self.storage.transaction():
                self.memories.update(update, self.caller)
                self.ledger.drop(entry)
                old.superseded_by = successor
                self.superseded += 1

        # Its successor may have been forgotten.
        if not old.superseded_by and self.visit.includes(entry.file):
            self.kept.append(old)

    def _entries(self, files: Iterable[str], *, are_met: bool) -> Iterator[LedgerEntry]:
        for file in files:
            for entry in self.ledger.in_file(self.project, self.importer.name, file):
                if ((self.project, entry.identity) in self.visit.entries) == are_met:
                    yield entry

    def _documents(self, entries: list[LedgerEntry]) -> Documents:
        documents = defaultdict(list)
        for entry in entries:
            documents[entry.file if self.importer.splits_documents else entry.identity].append(
                entry
            )

        return documents

    def _first_memory(self, entry: LedgerEntry) -> str | None:
        if self.importer.splits_documents:
            return self.visit.first_memories.get((self.project, entry.file))

        return entry.memory

    def _texts(self, documents: Documents) -> dict[str, Text]:
        return {
            key: Text.of(
                [self._loaded[entry.memory] for entry in entries if entry.memory in self._loaded],
                self.importer.permanent_keys,
            )
            for key, entries in documents.items()
        }

    def _load(self, entries: Iterable[LedgerEntry]) -> None:
        ids = sorted({entry.memory for entry in entries} - self._loaded.keys())
        self._loaded |= {each.id: each for each in self._current(ids)}

    def _current(self, ids: list[str]) -> Iterator[Memory]:
        for start in range(0, len(ids), _PAGE):
            filters = Filters(ids=ids[start : start + _PAGE], origin="import")
            listing = Listing(project=self.project, filters=filters, limit=_PAGE)
            yield from self.memories.list(listing, self.caller).items
