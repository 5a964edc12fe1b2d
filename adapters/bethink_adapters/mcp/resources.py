"""The resources, each of which is the result of an operation."""

import mcp_types as types
from mcp import MCPError
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from bethink import BethinkError, Caller, ConflictError, InvalidInputError
from bethink.contracts.host import Dispatch
from bethink.errors import suggest
from bethink_adapters.mcp.paging import CONTINUE_AT, Reply, page_of

_JSON = "application/json"
_RESOURCES = {
    "memory://stats": ("memory.stats", "Memory statistics"),
    "config://current": ("system.config", "The config in force"),
}
# Until 2026-07-28, which made it "invalid params".
_RESOURCE_NOT_FOUND = -32002


def listed(dispatch: Dispatch) -> types.ListResourcesResult:
    return types.ListResourcesResult(
        resources=[
            types.Resource(uri=uri, name=name, mime_type=_JSON)
            for uri, (operation, name) in _RESOURCES.items()
            if operation in dispatch.operations
        ]
    )


def read(dispatch: Dispatch, uri: str, caller: Caller, version: str) -> types.ReadResourceResult:
    resource, _, cursor = uri.partition(f"?{CONTINUE_AT}=")
    offered = [each.uri for each in listed(dispatch).resources]

    if resource not in offered:
        has_own_code = version in HANDSHAKE_PROTOCOL_VERSIONS
        code = _RESOURCE_NOT_FOUND if has_own_code else types.INVALID_PARAMS
        raise MCPError(code, f"Unknown resource {uri}{suggest(uri, offered)}", {"uri": uri})

    try:
        reply = Reply(dispatch.call(_RESOURCES[resource][0], {}, caller))
        blocks = page_of(reply, cursor, f"For the rest, read {resource}?{CONTINUE_AT}={{cursor}}")
    except (InvalidInputError, ConflictError) as error:
        raise MCPError(types.INVALID_PARAMS, str(error)) from error
    except BethinkError as error:
        raise MCPError(types.INTERNAL_ERROR, str(error)) from error

    return types.ReadResourceResult(
        contents=[
            types.TextResourceContents(uri=uri, mime_type=kind, text=text)
            for text, kind in zip(blocks, (_JSON, "text/plain"), strict=False)
        ]
    )
