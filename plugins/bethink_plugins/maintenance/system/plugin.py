"""Operations that describe the running instance."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from bethink import Caller, Host, Operation, Page, Record, Request, Service, hookimpl
from bethink.contracts.host import Dispatch
from bethink.contracts.metrics import Status
from bethink.errors import ForbiddenError
from bethink.loading import BACKEND_KEYS
from bethink.operations import Access
from bethink.version import VERSION
from bethink_support.agents.spool import Spool

# What a remote caller sees of the status without the admin scope. The rest names files and hooks.
_FOR_ANYONE = ["version", "user", "backends", "embedder", "keywordIndex", "operations"]
_OF_ALL_PROJECTS = """
    storedMemories storeBytes pendingEmbeddings failedEmbeddings pendingKeywords pendingEvents
    searchCache executions
""".split()


class OperationInfo(Record):
    name: str
    summary: str
    access: Access
    # Of its request.
    fields: list[str]


@dataclass(frozen=True)
class SystemStatus:
    dispatch: Dispatch

    def report(self, caller: Caller) -> dict[str, Any]:
        return dict(self.dispatch.call("system.status", Request(), caller))


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(Status, lambda: SystemStatus(host))


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    def status(request: Request, caller: Caller) -> dict[str, Any]:
        report: dict[str, Any] = {
            "version": VERSION,
            "home": str(host.home.path),
            "config": str(host.home.config_file),
            "user": caller.user,
            "backends": {key: getattr(host.config, key) for key in BACKEND_KEYS},
            "plugins": list(host.plugin_names),
            "pendingEvents": Spool(host.home.path).count_events(),
        }

        for entries in host.answers("bethink_status", caller=caller):
            report.update(entries)

        if caller.cwd or ("admin" in caller.scopes and caller.projects is None):
            return report

        shown = _FOR_ANYONE + _OF_ALL_PROJECTS if caller.projects is None else _FOR_ANYONE
        return {name: value for name, value in report.items() if name in shown}

    def config(request: Request, caller: Caller) -> dict[str, Any]:
        if caller.projects is not None:
            raise ForbiddenError("system.config needs a token for all projects")

        return host.describe_config()

    def operations(request: Request, caller: Caller) -> Page[OperationInfo]:
        declared = sorted(host.operations.values(), key=lambda operation: operation.name)
        return Page(items=list(map(_describe, declared)))

    yield Operation.of(
        status, "system.status", "read", "Report the backends, the model and the backlog."
    )
    yield Operation.of(
        config, "system.config", "read", "Show the config in force, with no secret in it."
    )
    yield Operation.of(operations, "system.operations", "read", "List the operations.")


def _describe(operation: Operation) -> OperationInfo:
    fields = [field.encode_name for field in msgspec.structs.fields(operation.request)]
    return OperationInfo(operation.name, operation.summary, operation.access, fields)
