"""Sends the operations on shared data to the team's server, with what only this machine knows."""

import hashlib
import secrets
from typing import Any

import msgspec

from bethink import Caller, Event, Host, InvalidInputError, Operation, Projects, UnavailableError
from bethink.contracts.project import UNKNOWN_PROJECT
from bethink_plugins.team.server import TeamServer
from bethink_plugins.team.settings import TeamSettings

_SHARED_AREAS = ("memory", "note", "chat", "project", "index", "store", "token")
# These read the working tree, and reach the memories through other operations.
_LOCAL = (
    "memory.check memory.diff memory.confirm project.scan"
    " project.files project.summary project.health"
).split()
_CREATING = ("memory.capture", "memory.captureBatch", "note.create")
_EVENTS = {"memory.capture": "memory.captured", "memory.update": "memory.updated"}


class TeamForwarder:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._areas = (*_SHARED_AREAS, *host.settings(TeamSettings).areas)

    def forwards(self, operation: str) -> bool:
        return operation.partition(".")[0] in self._areas and operation not in _LOCAL

    def call(self, operation: Operation, request: Any, caller: Caller) -> Any:
        fields = msgspec.to_builtins(request)
        notices = self._redact_a_note(fields) if operation.name.startswith("note.") else []
        self._add_whereabouts(operation.name, fields, caller)

        key = _key_for(fields) if operation.access != "read" else None
        data = self._host.use(TeamServer).call(operation.name, fields, key, caller.deadline)

        try:
            result = msgspec.convert(data, operation.result)
        except msgspec.ValidationError as error:
            raise UnavailableError(f"The team's server runs another version: {error}") from error

        if notices:
            result.warnings += notices
        self._announce(operation.name, fields, data)
        return result

    def _add_whereabouts(self, operation: str, fields: dict[str, Any], caller: Caller) -> None:
        projects = self._host.use(Projects)

        if "project" in fields and fields["project"] is None and caller.cwd:
            creates = operation in _CREATING and fields.get("scope") != "global"
            found = projects.ensure(caller) if creates else projects.find(caller)
            fields["project"] = found or UNKNOWN_PROJECT

        if operation in _CREATING and caller.session_id and "sessionId" in fields:
            fields["sessionId"] = fields["sessionId"] or caller.session_id
        if operation == "memory.search":
            fields["includeCode"] = True

    def _redact_a_note(self, fields: dict[str, Any]) -> list[str]:
        """Dispatch leaves a note's text to its handler, which is now on another machine."""
        if fields.get("encrypted"):
            raise InvalidInputError(
                "encrypted: the key would be on the team's server, so it is refused"
            )

        notices: list[str] = []

        def redacted(text: str) -> str:
            kept, more = self._host.filter_text(text)
            notices.extend(more)
            return kept

        for name in ("content", "title", "tags"):
            if value := fields.get(name):
                fields[name] = (
                    redacted(value) if isinstance(value, str) else list(map(redacted, value))
                )

        return list(dict.fromkeys(notices))

    def _announce(self, operation: str, fields: dict[str, Any], data: Any) -> None:
        """Plugins on this machine hear of its own changes."""
        name = "memory.updated" if data.get("status") == "updated" else _EVENTS.get(operation)

        if operation == "memory.forget" and fields["id"]:
            self._host.announce(
                Event("memory.forgotten", {"id": fields["id"], "project": fields["project"]})
            )
        elif name and data.get("status") != "skipped":
            self._host.announce(Event(name, {"id": data["id"], "project": fields["project"]}))


def _key_for(fields: dict[str, Any]) -> str:
    # A hook's event is taken in again after any failure, and gives the same request.
    if fields.get("origin") in ("hook", "import") and fields.get("timestamp"):
        return hashlib.sha256(msgspec.json.encode(fields)).hexdigest()

    return secrets.token_hex(16)
