"""Sends the operations on shared data to the team's server, with what only this machine knows."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from bethink import Caller, Forwarding, Operation, Projects, UnavailableError
from bethink.contracts.host import Announce, FilterText
from bethink.contracts.project import UNKNOWN_PROJECT, WORKSPACE_PREFIX
from bethink_plugins.team.client.server import TeamServer
from bethink_support.project_paths import named_folder

# For an operation that declares nothing, in an area that the config sends to the server.
_BY_CONFIG = Forwarding(filter_fields=("query", "message"))


@dataclass(frozen=True)
class TeamForwarder:
    # Lazy, so that `status` and `doctor` still run if its settings are unusable.
    server: Callable[[], TeamServer]
    projects: Projects
    areas: Sequence[str]
    filter_text: FilterText
    announce: Announce

    def forwards(self, operation: Operation) -> bool:
        return bool(operation.forwarding) or operation.name.partition(".")[0] in self.areas

    def call(self, operation: Operation, request: Any, caller: Caller) -> Any:
        forwarding, fields = operation.forwarding or _BY_CONFIG, msgspec.to_builtins(request)
        notices = self._filter(forwarding.filter_fields, fields)

        if forwarding.creates and caller.session_id and "sessionId" in fields:
            fields["sessionId"] = fields["sessionId"] or caller.session_id
        forwarding.prepare(fields)

        sent = fields
        # A folder means something only on this machine.
        name = fields.get("project", "")
        if caller.cwd and (name is None or named_folder(name, caller.cwd)):
            find = self.projects.ensure if forwarding.creates else self.projects.find
            found = None if fields.get("scope") == "global" else find(caller, name)
            fields["project"] = found or UNKNOWN_PROJECT
            if found and forwarding.creates:  # so that the server records where it came from
                sent = fields | {"project": self.projects.place(caller, name).name}
        elif name and name.startswith(WORKSPACE_PREFIX):  # events name a project
            fields = fields | {"project": self.projects.find(caller, name)}

        key = secrets.token_hex(16) if operation.access != "read" else None
        data = self.server().call(operation.name, sent, key, caller.deadline)

        try:
            result = msgspec.convert(data, operation.result)
        except msgspec.ValidationError as error:
            raise UnavailableError(f"The team's server runs another version: {error}") from error

        if notices:
            result.warnings += notices
        if event := forwarding.event(fields, data):
            self.announce(event)

        return result

    def _filter(self, names: Sequence[str], fields: dict[str, Any]) -> list[str]:
        """Changes the fields, and returns the filters' notices."""
        notices: list[str] = []

        def filtered(text: str) -> str:
            kept, more = self.filter_text(text)
            notices.extend(more)
            return kept

        for name in names:
            if value := fields.get(name):
                fields[name] = (
                    filtered(value) if isinstance(value, str) else [*map(filtered, value)]
                )

        return list(dict.fromkeys(notices))
