"""Sends the operations on shared data to the team's server, with what only this machine knows."""

import hashlib
import secrets
from typing import Any

import msgspec

from bethink import Caller, Event, Host, InvalidInputError, Operation, Projects, UnavailableError
from bethink.contracts.project import UNKNOWN_PROJECT
from bethink_plugins.team.client.server import TeamServer
from bethink_plugins.team.client.settings import TeamSettings

_SHARED_AREAS = "memory note chat project index store token maintenance backup quarantine".split()
# These read the working tree, and reach the memories through other operations.
_LOCAL = (
    "memory.check memory.diff memory.confirm project.scan"
    " store.import project.files project.summary project.health"
).split()
_CREATING = ("memory.capture", "memory.captureBatch", "note.create")
_OF_A_NOTE = ("content", "title", "tags")
_EVENTS = {"memory.capture": "memory.captured", "memory.update": "memory.updated"}


class TeamForwarder:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._areas = (*_SHARED_AREAS, *host.settings(TeamSettings).areas)

    def forwards(self, operation: str) -> bool:
        return operation.partition(".")[0] in self._areas and operation not in _LOCAL

    def call(self, operation: Operation, request: Any, caller: Caller) -> Any:
        fields = msgspec.to_builtins(request)
        notices = self._redact(operation, fields)
        self._add_whereabouts(operation.name, fields, caller)

        if operation.name == "memory.capture" and fields["origin"] == "hook":
            fields["key"] = fields["key"] or _key_of_an_event(fields)

        key = secrets.token_hex(16) if operation.access != "read" else None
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
            find = projects.ensure if operation in _CREATING else projects.find
            found = None if fields.get("scope") == "global" else find(caller)
            fields["project"] = found or UNKNOWN_PROJECT

        if operation in _CREATING and caller.session_id and "sessionId" in fields:
            fields["sessionId"] = fields["sessionId"] or caller.session_id
        if operation == "memory.search":
            fields["includeCode"] = True

    def _redact(self, operation: Operation, fields: dict[str, Any]) -> list[str]:
        """What dispatch leaves alone: a read's words, and a note's, which its handler filters."""
        if fields.get("encrypted"):
            raise InvalidInputError(
                "encrypted: the key would be on the team's server, so it is refused"
            )

        notices: list[str] = []

        def redacted(text: str) -> str:
            kept, more = self._host.filter_text(text)
            notices.extend(more)
            return kept

        for name in ("query", "message", *_OF_A_NOTE * operation.name.startswith("note.")):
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


def _key_of_an_event(fields: dict[str, Any]) -> str:
    """An event is taken in again after any failure, and then updates its first try."""
    identity = [fields[name] for name in ("sessionId", "timestamp", "eventType", "content")]
    return f"hook:{hashlib.sha256(msgspec.json.encode(identity)).hexdigest()[:20]}"
