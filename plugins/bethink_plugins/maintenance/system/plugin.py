"""Operations that describe the running instance."""

from collections.abc import Iterator
from typing import Any

import msgspec

from bethink import Caller, ForbiddenError, Host, Operation, Page, Record, Request, hookimpl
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
            "pendingEvents": len(Spool(host.home.path).waiting()),
        }

        for entries in host.answers("bethink_status"):
            report.update(entries)

        if caller.cwd or ("admin" in caller.scopes and caller.projects is None):
            return report

        shown = _FOR_ANYONE + _OF_ALL_PROJECTS * (caller.projects is None)
        return {name: value for name, value in report.items() if name in shown}

    def config(request: Request, caller: Caller) -> dict[str, Any]:
        if caller.projects is not None:
            raise ForbiddenError("system.config needs a token for all projects")

        return host.describe_config()

    def operations(request: Request, caller: Caller) -> Page[OperationInfo]:
        declared = sorted(host.operations.values(), key=lambda operation: operation.name)
        return Page(items=list(map(_describe, declared)))

    yield Operation(
        name="system.status",
        summary="Report the backends, the model and the backlog.",
        access="read",
        request=Request,
        result=dict[str, Any],
        handler=status,
    )
    yield Operation(
        name="system.config",
        summary="Show the config in force, with no secret in it.",
        access="read",
        request=Request,
        result=dict[str, Any],
        handler=config,
    )
    yield Operation(
        name="system.operations",
        summary="List the operations.",
        access="read",
        request=Request,
        result=Page[OperationInfo],
        handler=operations,
    )


def _describe(operation: Operation) -> OperationInfo:
    fields = [field.encode_name for field in msgspec.structs.fields(operation.request)]
    return OperationInfo(operation.name, operation.summary, operation.access, fields)
