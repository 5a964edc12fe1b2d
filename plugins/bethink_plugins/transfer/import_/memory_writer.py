"""Stores an incoming memory, or brings the memory of an earlier import up to date."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from bethink import Caller, IncomingMemory, Memories, Memory, Projects, Result
from bethink.contracts.host import FilterText
from bethink.contracts.memory import Capture, Get, Update
from bethink.contracts.project import Place
from bethink.contracts.transfer import Source
from bethink.errors import ConflictError, InvalidInputError, NotFoundError
from bethink.operations import Name, Time
from bethink.validation import check_json, convert
from bethink_plugins.transfer.import_.ledger import PURGED, Ledger, LedgerEntry, hashed
from bethink_plugins.transfer.import_.similarity import are_versions
from bethink_plugins.transfer.import_.sources import Origin
from bethink_plugins.transfer.import_.visit import Visit

# When a record has changed. Its importance is the user's by then, and so is making it public.
_UPDATED = "eventType content summary value tags metadata timestamp importedFrom".split()
_REPLACES = (
    "It replaces records of the same names that came from {}. Their text stays in their history"
)


def identity_in_file(identity: str, file: str) -> str:
    """For a name that another file has given to a record of its own."""
    return hashed([identity, file])


@dataclass(eq=False)
class MemoryWriter:
    source: Source
    visit: Visit
    ledger: Ledger
    projects: Projects
    memories: Callable[[], Memories]
    filter_text: FilterText

    def prepare(self, item: IncomingMemory) -> None:
        """Before the transaction, as it may run git."""
        self.projects.checkout(self._caller_for(item))

    def write(self, item: IncomingMemory, origin: Origin) -> bool:
        fields = {name: value for name, value in item.fields.items() if value is not None}
        place = self._place_of(item, fields.pop("project", None))
        project, importer = place.project, origin.importer
        self.visit.importers.setdefault(project, {})[importer.name] = importer

        identity, earlier = self._look_up(project, item, origin)
        self.visit.entries.add((project, identity))
        check_json(fields)
        entry = LedgerEntry(
            project=project,
            identity=identity,
            digest=_digest(item, fields),
            memory=earlier.memory if earlier else "",
            format=importer.name,
            file=origin.file,
            is_new=earlier.is_new if earlier else 1,
        )

        if earlier and earlier.digest == entry.digest:
            is_stored = False
            if entry != earlier and not (self.source.dry_run or os.path.exists(earlier.file)):
                self.ledger.put(entry)
        else:
            is_stored = self._write_changed(entry, earlier, fields | {"project": place.name})

        self.visit.memories.add(entry.memory)
        if importer.splits_documents and (project, origin.file) not in self.visit.first_memories:
            self.visit.first_memories[project, origin.file] = entry.memory
            if earlier and not earlier.file:
                self.visit.unplaced.setdefault(project, {})[entry.memory] = origin.file

        return is_stored

    def _look_up(
        self, project: str, item: IncomingMemory, origin: Origin
    ) -> tuple[str, LedgerEntry | None]:
        """The record's identity in the ledger, and its entry if it has one."""
        name = self.visit.distinct(item.identity, origin.file)
        earlier = self.ledger.find(project, hashed(name))

        if earlier and earlier.file != origin.file and origin.importer.identities_are_names:
            own = self.ledger.find(project, own_identity := identity_in_file(name, origin.file))
            if own or (earlier.format == origin.importer.name and self._is_anothers(earlier, item)):
                return own_identity, own

        return hashed(name), earlier

    def _is_anothers(self, earlier: LedgerEntry, item: IncomingMemory) -> bool:
        """Whether another file's record of the same name is not just an earlier version."""
        if not os.path.exists(earlier.file):
            return False
        if self.visit.includes(earlier.file):
            return True

        memory = self._peek(earlier)
        return bool(memory and not are_versions(memory.content, str(item.fields.get("content"))))

    def _write_changed(
        self, entry: LedgerEntry, earlier: LedgerEntry | None, fields: dict[str, Any]
    ) -> bool:
        """Sets the entry's `memory`. False if another record has said the same."""
        if earlier:
            self._check_replaceable(earlier, entry.file)

        duplicates = self.ledger.duplicates_of(earlier) if earlier else []
        if any(self.visit.includes(each.file) for each in duplicates):
            earlier, entry.is_new = None, 1  # the memory stays with the record that still says so

        same = None if earlier else self.ledger.find_by_digest(entry.project, entry.digest)

        if self.source.dry_run:
            convert(_without_invalid_key(fields), Capture)
            entry.memory = same.memory if same else entry.memory
            is_stored = bool(earlier) or not (same or entry.digest in self.visit.imagined)
            self.visit.imagined |= {entry.identity, entry.digest}
            return is_stored

        if earlier:
            self._update(earlier, fields)
            for each in duplicates:  # they need memories of their own now
                self.ledger.drop(each)
        else:
            entry.memory = same.memory if same else self._capture(fields)

        self.ledger.put(entry)
        return not same

    def _check_replaceable(self, earlier: LedgerEntry, file: str) -> None:
        if earlier.digest == PURGED:
            raise ConflictError("It has been purged here")
        if earlier.file in ("", file):
            return

        if not self.visit.includes(earlier.file):
            self.visit.warnings[_REPLACES.format(earlier.file)] = None
            return

        # Or two exports of one store would take turns in each import of their folder.
        with suppress(OSError):  # a file that is gone has no say
            if os.path.getmtime(earlier.file) > os.path.getmtime(file):
                raise ConflictError(f"The newer file {earlier.file} has another version of it")

    def _caller_for(self, item: IncomingMemory) -> Caller:
        return replace(self.source.caller, cwd=item.folder or self.source.caller.cwd)

    def _place_of(self, item: IncomingMemory, own: str | None) -> Place:
        name = self.source.project or (own and convert(own, Name, prefix="project"))
        caller = self._caller_for(item)
        if not name and item.folder and (written := item.fields.get("timestamp")):
            name = self.projects.former(caller, convert(written, Time, prefix="timestamp"))

        if self.source.dry_run:
            return Place(self.projects.find(caller, name) or "new")
        return self.projects.place(caller, name)

    def _update(self, earlier: LedgerEntry, fields: dict[str, Any]) -> None:
        if "key" in fields and (memory := self._peek(earlier)) and not memory.key:
            fields = _without_key(fields)

        changes = {"summary": None, "value": None}
        changes |= {name: value for name, value in fields.items() if name in _UPDATED}
        privacy = {"private": True} if fields.get("private") else {}
        update = convert(
            {**changes, **privacy, "id": earlier.memory, "project": earlier.project}, Update
        )

        try:
            self._keep_warnings(self.memories().update(update, self.source.caller))
        except NotFoundError:
            fate = "moved elsewhere" if self.ledger.was_copied(earlier) else "forgotten here"
            raise ConflictError(f"It has been {fate}") from None

    def _capture(self, fields: dict[str, Any]) -> str:
        fields = _without_invalid_key(fields)
        if "key" in fields and not self._is_free(fields["key"], fields["project"]):
            fields = _without_key(fields)

        capture = convert(fields | {"origin": "import"}, Capture)
        self._keep_warnings(captured := self.memories().capture(capture, self.source.caller))
        if captured.status == "skipped":
            raise ConflictError("It has been forgotten here")

        return captured.id

    def _peek(self, entry: LedgerEntry) -> Memory | None:
        """None if it has been forgotten or moved."""
        with suppress(NotFoundError):
            request = Get(id=entry.memory, project=entry.project, peek=True)
            return self.memories().get(request, self.source.caller)

        return None

    def _is_free(self, key: str, project: str) -> bool:
        """An import overwrites nothing of the user's, and a key cannot be redacted."""
        with suppress(NotFoundError):
            self.memories().get(Get(key=key, project=project, peek=True), self.source.caller)
            return False

        return self.filter_text(key).text == key

    def _keep_warnings(self, result: Result) -> None:
        self.visit.warnings |= dict.fromkeys(w for w in result.warnings if w.startswith("Redacted"))


def _digest(item: IncomingMemory, fields: dict[str, Any]) -> str:
    """A record says the same wherever its file lies."""
    said = {name: value for name, value in fields.items() if name != "importedFrom"}
    return hashed(said | {"timestamp": None} if item.is_dated_by_its_file else said)


def _without_invalid_key(fields: dict[str, Any]) -> dict[str, Any]:
    try:
        convert(fields.get("key", "none"), Name)
    except InvalidInputError:
        return _without_key(fields)

    return fields


def _without_key(fields: dict[str, Any]) -> dict[str, Any]:
    rest = {name: value for name, value in fields.items() if name != "key"}
    return rest | {"metadata": {**fields.get("metadata", {}), "importedKey": fields["key"]}}
