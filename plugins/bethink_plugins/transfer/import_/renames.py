"""Tells under which name a document that has left a source has come again."""

import os
from collections import defaultdict
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath

from bethink import Importer
from bethink_plugins.transfer.import_.imported import ImportedMemories
from bethink_plugins.transfer.import_.ledger import LedgerEntry
from bethink_plugins.transfer.import_.similarity import Text, pair
from bethink_plugins.transfer.import_.visit import is_within

# What is renamed as a whole: one record, or all the records of a file that was split.
Documents = dict[str, list[LedgerEntry]]

# So many of the other documents show which words are only a template's.
_SAMPLE = 30


@dataclass(eq=False)
class RenameFinder:
    imported: ImportedMemories
    importer: Importer
    # The file or folder that is being imported.
    root: str

    def documents(self, entries: list[LedgerEntry]) -> Documents:
        documents, by_file = defaultdict(list), self.importer.splits_documents
        for entry in entries:
            documents[entry.file if by_file else entry.identity].append(entry)

        return documents

    def new_names(
        self, gone: Documents, present: Documents, moves: set[tuple[str, str]]
    ) -> dict[str, str]:
        """`moves` has the old and the new file of records that have come from elsewhere."""
        come = {key: entries for key, entries in present.items() if all(e.is_new for e in entries)}
        others = dict(islice((each for each in present.items() if each[0] not in come), _SAMPLE))
        folders = dict(sorted(_moved_folders(*move) for move in moves))

        moved = {key: new for key in gone if (new := _in_new_folder(key, folders)) in come}
        near = [self.root, *folders]
        if self.importer.splits_documents and os.path.isfile(self.root):
            near.append(os.path.dirname(self.root))

        # A document of another source, which is gone, must have kept its file's name too.
        groups: dict[str | None, Documents] = defaultdict(dict)
        for key in gone.keys() - moved.keys():
            is_near = any(is_within(gone[key][0].file, folder) for folder in near)
            groups[None if is_near else _file_name(gone[key])][key] = gone[key]

        candidates: dict[str | None, Documents] = defaultdict(dict)
        for key in come.keys() - moved.values():
            candidates[None][key] = candidates[_file_name(come[key])][key] = come[key]

        for name, documents in groups.items():
            if candidates[name]:
                sample = list(self._texts(others).values())
                moved |= pair(self._texts(documents), self._texts(candidates[name]), sample)

        return moved

    def similar(self, old: list[str], new: list[str]) -> dict[str, str]:
        """Pairs single memories, by their ids."""
        keys = self.importer.permanent_keys
        sides = (self.imported.current(ids).items() for ids in (old, new))
        before, after = ({id: Text.of([memory], keys) for id, memory in side} for side in sides)
        return pair(before, after)

    def _texts(self, documents: Documents) -> dict[str, Text]:
        read = self.imported.current(e.memory for entries in documents.values() for e in entries)
        texts = {}

        for key, entries in documents.items():
            if memories := [read[entry.memory] for entry in entries if entry.memory in read]:
                name = _file_name(entries) if self.importer.splits_documents else memories[0].key
                texts[key] = Text.of(memories, self.importer.permanent_keys, name or "")

        return texts


def _file_name(document: list[LedgerEntry]) -> str:
    return os.path.basename(document[0].file)


def _moved_folders(old_file: str, new_file: str) -> tuple[str, str]:
    """Both paths, without the end that they share."""
    old, new = PurePath(old_file), PurePath(new_file)
    while old.name == new.name != "":
        old, new = old.parent, new.parent

    return str(old), str(new)


def _in_new_folder(file: str, folders: dict[str, str]) -> str:
    old = next((str(each) for each in PurePath(file).parents if str(each) in folders), None)
    return os.path.join(folders[old], os.path.relpath(file, old)) if old else ""
