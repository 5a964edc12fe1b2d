"""Stores one incoming item. `write` runs in a transaction, and says whether it was new."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from bethink import Caller, IncomingLink, IncomingMemory, Loader, Memories, Projects, Result
from bethink.contracts.host import FilterText
from bethink.contracts.memory import Capture, Get, NewLink, Update
from bethink.contracts.project import Place
from bethink.contracts.transfer import IncomingRecord, Source
from bethink.errors import ConflictError, InvalidInputError, NotFoundError
from bethink.operations import Name, Time
from bethink.validation import check_json, convert
from bethink_plugins.transfer.import_.ledger import PURGED, Ledger, LedgerEntry, hashed

# When a record has changed. Its importance is the user's by then, and so is making it public.
_UPDATED = "eventType content summary value tags metadata timestamp importedFrom".split()


@dataclass(eq=False)
class ItemWriter:
    source: Source
    ledger: Ledger
    projects: Projects
    memories: Callable[[], Memories]
    loaders: dict[str, Loader]
    filter_text: FilterText
    is_team_client: bool

    def __post_init__(self) -> None:
        # Those that memories have gone to, which is where a link's ends are looked for.
        self._used_projects: dict[str, None] = {}
        # What a dry run would have stored.
        self._dry_run_stored: set[str] = set()
        self.warnings: dict[str, None] = {}

    def write(self, item: IncomingMemory | IncomingLink | IncomingRecord) -> bool:
        if isinstance(item, IncomingMemory):
            return self._memory(item)

        return self._link(item) if isinstance(item, IncomingLink) else self._record(item)

    def prepare(self, item: object) -> None:
        """Before the transaction, as it may run git."""
        if isinstance(item, IncomingMemory):
            self.projects.checkout(self._caller_for(item))

    def _memory(self, item: IncomingMemory) -> bool:
        fields = {name: value for name, value in item.fields.items() if value is not None}
        check_json(fields)

        place = self._place_of(item, fields.pop("project", None))
        project = place.project
        self._used_projects[project] = None
        identity, digest = hashed(item.identity), _digest(item, fields)

        earlier = self.ledger.find(project, identity)
        if earlier and earlier.digest == digest:
            return False
        if earlier and earlier.digest == PURGED:
            raise ConflictError("It has been purged here")

        if self.source.dry_run:
            convert(_without_invalid_key(fields), Capture)
            self._dry_run_stored.add(identity)
            return bool(earlier) or not self.ledger.find_by_digest(project, digest)

        duplicate = None if earlier else self.ledger.find_by_digest(project, digest)
        fields["project"] = place.name
        id = duplicate.memory if duplicate else self._store(fields, earlier)
        if earlier:
            self.ledger.drop_with_duplicates(earlier)

        self.ledger.put(LedgerEntry(project=project, identity=identity, digest=digest, memory=id))
        return not duplicate

    def _link(self, item: IncomingLink) -> bool:
        ends = [hashed(item.source), hashed(item.target)]
        source, target = (self.ledger.find_in(list(self._used_projects), end) for end in ends)

        for which, entry, end in (("source", source, ends[0]), ("target", target, ends[1])):
            if not (entry or end in self._dry_run_stored):
                raise InvalidInputError(f"The link's {which} is not among what was imported")
        if not (source and target):
            return True

        identity = hashed([source.memory, target.memory, item.type, item.weight])
        if self.ledger.find("", identity):
            return False

        if not self.source.dry_run:
            link = {"from": source.memory, "to": target.memory, "project": source.project}
            check_json(fields := link | {"type": item.type, "weight": item.weight})
            try:
                self.memories().link(convert(fields, NewLink), self.source.caller)
            except NotFoundError:
                raise ConflictError(
                    "One of its ends has been forgotten, or is in another project"
                ) from None
            self.ledger.put(_seen(identity))

        return True

    def _record(self, item: IncomingRecord) -> bool:
        if self.is_team_client:
            raise InvalidInputError("A team's store takes such records only on its server")
        if (loader := self.loaders.get(item.type)) is None:
            raise InvalidInputError(
                f"No active plugin takes the type {item.type}; enable it, and import again"
            )
        if not isinstance(data := item.data, dict):
            raise InvalidInputError("Its data is no object")

        if item.type == "project" and self.source.project:
            return False
        if item.identity and not self.ledger.load(_seen(hashed(item.identity))):
            return False

        if project := data.get("project"):
            name = self.source.project or convert(project, Name, prefix="project")
            data = data | {"project": self.projects.ensure(self.source.caller, name)}
            if self.source.project and "workspace" in data:  # which stays in its own project
                data["workspace"] = None

        return loader.load(convert(data, loader.kind))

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

    def _store(self, fields: dict[str, Any], earlier: LedgerEntry | None) -> str:
        if earlier:
            changes = {name: value for name, value in fields.items() if name in _UPDATED}
            changes |= {"private": True} if fields.get("private") else {}
            update = convert(changes | {"id": earlier.memory}, Update)
            try:
                self._keep_warnings(self.memories().update(update, self.source.caller))
            except NotFoundError:
                fate = "moved elsewhere" if self.ledger.was_copied(earlier) else "forgotten here"
                raise ConflictError(f"It has been {fate}") from None
            return earlier.memory

        fields = _without_invalid_key(fields)
        if "key" in fields and not self._is_free(fields["key"], fields["project"]):
            fields = _without_key(fields)

        capture = convert(fields | {"origin": "import"}, Capture)
        self._keep_warnings(captured := self.memories().capture(capture, self.source.caller))
        if captured.status == "skipped":
            raise ConflictError("It has been forgotten here")

        return captured.id

    def _is_free(self, key: str, project: str) -> bool:
        """An import overwrites nothing of the user's, and a key cannot be redacted."""
        with suppress(NotFoundError):
            self.memories().get(Get(key=key, project=project, peek=True), self.source.caller)
            return False

        return self.filter_text(key).text == key

    def _keep_warnings(self, result: Result) -> None:
        self.warnings |= dict.fromkeys(w for w in result.warnings if w.startswith("Redacted"))


def _seen(identity: str) -> LedgerEntry:
    """For what is no memory."""
    return LedgerEntry(project="", identity=identity, digest="", memory="")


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
