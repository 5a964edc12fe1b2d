"""The typed client. Keyword arguments are the operations' fields, in snake_case."""

import os
from collections.abc import Mapping
from datetime import date
from typing import Any, Protocol, Self, TypeVar

import msgspec

from bethink.contracts.memory import Captured, Hit, Memory, Stats
from bethink.operations import Page

T = TypeVar("T")


class Connection(Protocol):
    def call(self, operation: str, request: Mapping[str, Any]) -> Any:
        """Run an operation, and return its result as JSON-like data."""

    def close(self) -> None: ...


class Client:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def call(self, operation: str, request: Mapping[str, Any] | None = None) -> Any:
        """Run any operation on its JSON (camelCase) request, and return its JSON result."""
        return self._connection.call(operation, {} if request is None else request)

    def remember(self, content: str, *, event_type: str = "note", **fields: Any) -> Captured:
        return self._typed(
            "memory.capture", Captured, fields, content=content, eventType=event_type
        )

    def recall(self, query: str, **fields: Any) -> list[Hit]:
        """The best hits. `search` also gives the warnings."""
        return self.search(query, **fields).items

    def search(self, query: str, **fields: Any) -> Page[Hit]:
        return self._typed("memory.search", Page[Hit], fields, query=query)

    def get(self, id: str | None = None, **fields: Any) -> Memory:
        return self._typed("memory.get", Memory, fields, id=id)

    def update(self, id: str | None = None, **fields: Any) -> Memory:
        return self._typed("memory.update", Memory, fields, id=id)

    def forget(self, id: str | None = None, **fields: Any) -> None:
        self.call("memory.forget", {**_as_request(fields), "id": id})

    def list(self, **fields: Any) -> Page[Memory]:
        return self._typed("memory.list", Page[Memory], fields)

    def stats(self, **fields: Any) -> Stats:
        return self._typed("memory.stats", Stats, fields)

    def _typed(self, operation: str, kind: type[T], fields: dict[str, Any], **fixed: Any) -> T:
        return msgspec.convert(self.call(operation, {**_as_request(fields), **fixed}), kind)


def _as_request(fields: Mapping[str, Any]) -> dict[str, Any]:
    request = {}

    for name, value in fields.items():
        if name == "filters" and isinstance(value, Mapping):
            value = _as_request(value)
        elif name == "files" and isinstance(value, list | tuple):
            value = [os.fspath(f) if isinstance(f, os.PathLike) else f for f in value]
        elif isinstance(value, date):
            value = value.isoformat()
        elif isinstance(value, os.PathLike):
            value = os.path.abspath(value) if name == "project" else os.fspath(value)

        first, *rest = name.split("_")
        request[first + "".join(word.title() for word in rest)] = value

    return request
