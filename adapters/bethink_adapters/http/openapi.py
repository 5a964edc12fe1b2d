"""The OpenAPI document, from the operations' own types."""

from collections.abc import Mapping
from typing import Any

import msgspec

from bethink import Operation
from bethink.version import VERSION
from bethink_adapters.http.errors import ErrorReply

_ERRORS = {
    "400": "The request is wrong; the message names the field",
    "401": "The token is missing, unknown, revoked or expired",
    "403": "The token may not do this",
    "404": "No such thing in this project",
    "409": "It clashes with what is stored",
    "413": "The body is too large",
    "429": "Too many requests; see Retry-After",
    "default": "Another failure",
}
_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "For a day, the same request with this key gets the first reply again",
    "schema": {"type": "string", "minLength": 1, "maxLength": 255},
}


def path_of(operation: Operation) -> str:
    return f"/v1/{operation.name.replace('.', '/', 1)}"


def document(operations: Mapping[str, Operation]) -> dict[str, Any]:
    listed = sorted(operations.values(), key=lambda operation: operation.name)
    types = [ErrorReply, *(kind for each in listed for kind in (each.request, each.result))]
    (error, *schemas), components = msgspec.json.schema_components(
        types, ref_template="#/components/schemas/{name}"
    )
    errors = {status: _json(told, error) for status, told in _ERRORS.items()}

    paths = {
        path_of(operation): {"post": _post(operation, request, result, errors)}
        for operation, request, result in zip(listed, schemas[::2], schemas[1::2], strict=True)
    }
    alive = {"200": _json("It is up", {"type": "object"})}
    paths["/health"] = {
        "get": {"summary": "Whether the server is up.", "security": [], "responses": alive}
    }

    return {
        "openapi": "3.1.0",
        "info": {"title": "Bethink", "version": VERSION},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _post(
    operation: Operation, request: Any, result: Any, errors: dict[str, Any]
) -> dict[str, Any]:
    return {
        "operationId": operation.name,
        "summary": operation.summary,
        "description": f"Needs the {operation.access} scope.",
        "tags": [operation.name.partition(".")[0]],
        "parameters": [_KEY] if operation.access in ("write", "execute") else [],
        "requestBody": {"content": {"application/json": {"schema": request}}},
        "responses": {"200": _json("Done", result), **errors},
    }


def _json(description: str, schema: Any) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
