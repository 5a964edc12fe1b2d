"""Stores one incoming item. Each method runs in a transaction, and says whether it was new."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from bethink import (
    Caller,
    ConflictError,
    Host,
    IncomingLink,
    IncomingMemory,
    InvalidInputError,
    Loader,
    NotFoundError,
    Projects,
    Storage,
)
from bethink.contracts.importing import IncomingRecord, Source
from bethink.contracts.memory import Capture
from bethink.contracts.remote import Forwarder
from bethink.operations import Name
from bethink.validation import check_json, convert
from bethink_plugins.transfer.import_.ledger import Entry, Ledger, hashed

# When a record has changed. Its importance is the user's by then, and so is making it public.
_UPDATED = ("eventType", "content", "summary", "value", "tags", "metadata", "timestamp")


class Intake:
    def __init__(self, host: Host, source: Source) -> None:
        self._host, self._source = host, source
        self._projects = host.use(Projects)
        self._ledger = Ledger(host.use(Storage))
        self._loaders: dict[str, Loader] = {
            each.type: each for each in host.collect("bethink_loaders")
        }
        # Those that memories have gone to, which is where a link's ends are looked for.
        self._used_projects: dict[str, None] = {}
        # What a dry run would have stored.
        self._pretended: set[str] = set()
        self.warnings: dict[str, None] = {}

    def prepare(self, item: object) -> None:
        """Before the transaction, as it may run git."""
        if isinstance(item, IncomingMemory):
            self._projects.checkout(self._caller_for(item))

    def memory(self, item: IncomingMemory) -> bool:
        fields = {name: value for name, value in item.fields.items() if value is not None}
        check_json(fields)

        project = self._project_of(item, fields.pop("project", None))
        self._used_projects[project] = None
        identity, digest = hashed(item.identity), _digest(item, fields)

        earlier = self._ledger.find(project, identity)
        if earlier and earlier.digest == digest:
            return False

        if self._source.dry_run:
            convert(_without_an_odd_key(fields), Capture)
            self._pretended.add(identity)
            return bool(earlier) or not self._ledger.find_alike(project, digest)

        twin = None if earlier else self._ledger.find_alike(project, digest)
        id = twin.memory if twin else self._store(fields | {"project": project}, earlier)
        if earlier:
            self._ledger.drop_with_its_twins(earlier)

        self._ledger.put(Entry(project=project, identity=identity, digest=digest, memory=id))
        return not twin

    def link(self, item: IncomingLink) -> bool:
        ends = [hashed(item.source), hashed(item.target)]
        source, target = (self._ledger.find_in(list(self._used_projects), end) for end in ends)

        for which, entry, end in (("source", source, ends[0]), ("target", target, ends[1])):
            if not (entry or end in self._pretended):
                raise InvalidInputError(f"The link's {which} is not among what was imported")
        if not (source and target):
            return True

        identity = hashed([source.memory, target.memory, item.type, item.weight])
        if self._ledger.find("", identity):
            return False

        if not self._source.dry_run:
            link = {
                "from": source.memory,
                "to": target.memory,
                "type": item.type,
                "weight": item.weight,
            }
            try:
                self._call("memory.link", link | {"project": source.project})
            except NotFoundError:
                raise ConflictError(
                    "One of its ends has been forgotten, or is in another project"
                ) from None
            self._ledger.put(_seen(identity))

        return True

    def record(self, item: IncomingRecord) -> bool:
        if self._host.provides(Forwarder):
            raise InvalidInputError("A team's store takes such records only on its server")
        if (loader := self._loaders.get(item.type)) is None:
            raise InvalidInputError(
                f"No active plugin takes the type {item.type}; enable it, and import again"
            )
        if not isinstance(data := item.data, dict):
            raise InvalidInputError("Its data is no object")

        if item.type == "project" and self._source.project:
            return False
        if item.identity and not self._ledger.load(_seen(hashed(item.identity))):
            return False

        if project := data.get("project"):
            name = self._source.project or convert(project, Name, prefix="project")
            data = data | {"project": self._projects.ensure(self._source.caller, name)}

        return loader.load(convert(data, loader.kind))

    def _caller_for(self, item: IncomingMemory) -> Caller:
        return replace(self._source.caller, cwd=item.folder or self._source.caller.cwd)

    def _project_of(self, item: IncomingMemory, own: str | None) -> str:
        name = self._source.project or (own and convert(own, Name, prefix="project"))
        caller = self._caller_for(item)

        if self._source.dry_run:
            return self._projects.find(caller, name) or "new"
        return self._projects.ensure(caller, name)

    def _store(self, fields: dict[str, Any], earlier: Entry | None) -> str:
        if earlier:
            changes = {name: value for name, value in fields.items() if name in _UPDATED}
            changes |= {"private": True} if fields.get("private") else {}
            try:
                return str(self._call("memory.update", changes | {"id": earlier.memory}).id)
            except NotFoundError:
                raise ConflictError("It has been forgotten here") from None

        fields = _without_an_odd_key(fields)
        if "key" in fields and not self._is_free(fields["key"], fields["project"]):
            fields = _without_its_key(fields)

        captured = self._call("memory.capture", fields | {"origin": "import"})
        if captured.status == "skipped":
            raise ConflictError("It has been forgotten here")

        return str(captured.id)

    def _is_free(self, key: str, project: str) -> bool:
        """An import overwrites nothing of the user's, and a key cannot be redacted."""
        with suppress(NotFoundError):
            self._call("memory.get", {"key": key, "project": project, "peek": True})
            return False

        return self._host.filter_text(key).text == key

    def _call(self, operation: str, request: dict[str, Any]) -> Any:
        result = self._host.call(operation, request, self._source.caller)
        self.warnings |= dict.fromkeys(
            w for w in getattr(result, "warnings", ()) if w.startswith("Redacted")
        )
        return result


def _seen(identity: str) -> Entry:
    """For what is no memory."""
    return Entry(project="", identity=identity, digest="", memory="")


def _digest(item: IncomingMemory, fields: dict[str, Any]) -> str:
    return hashed(fields | {"timestamp": None} if item.is_dated_by_its_file else fields)


def _without_an_odd_key(fields: dict[str, Any]) -> dict[str, Any]:
    try:
        convert(fields.get("key", "none"), Name)
    except InvalidInputError:
        return _without_its_key(fields)

    return fields


def _without_its_key(fields: dict[str, Any]) -> dict[str, Any]:
    rest = {name: value for name, value in fields.items() if name != "key"}
    return rest | {"metadata": {**fields.get("metadata", {}), "importedKey": fields["key"]}}
