"""Passes the text of a request through the plugins' filters before anything stores it."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol, TypeVar

import msgspec

from bethink.errors import InvalidInputError
from bethink.operations import Request

R = TypeVar("R", bound=Request)


class Filtered(NamedTuple):
    text: str
    # What to tell the caller, such as "Redacted a private key".
    notices: tuple[str, ...] = ()


class TextFilter(Protocol):
    def __call__(self, text: str, name: str, /) -> Filtered:
        """`name` is the text's JSON key in free-form data, "id" for an identifier, else empty."""


def filter_text(filters: Iterable[TextFilter], text: str, name: str = "") -> Filtered:
    notices: tuple[str, ...] = ()

    for text_filter in filters:
        text, more = text_filter(text, name)
        notices += more

    return Filtered(text, notices)


class RequestFilter:
    """Filters one request, and gathers the notices for its reply."""

    def __init__(self, filters: list[TextFilter]) -> None:
        self._filters = filters
        self.notices: dict[str, None] = {}

    def apply(self, request: R) -> R:
        if not self._filters:
            return request

        changes = {}
        for field in request.__struct_fields__:
            value = getattr(request, field)
            name = "id" if field in request.identifiers or field.endswith(("_id", "_ids")) else ""
            if field in request.verbatim or (filtered := self._walk(value, name)) == value:
                continue

            if field in request.identifiers:
                raise InvalidInputError(f"{field} looks like it holds a secret; choose another")
            changes[field] = filtered

        return msgspec.structs.replace(request, **changes) if changes else request

    def _walk(self, value: Any, name: str) -> Any:
        if isinstance(value, str):
            text, notices = filter_text(self._filters, value, name)
            self.notices.update(dict.fromkeys(notices))
            return text

        if isinstance(value, Request):
            return self.apply(value)
        if isinstance(value, msgspec.Struct):
            fields = msgspec.structs.asdict(value).items()
            return msgspec.structs.replace(value, **{k: self._walk(v, "") for k, v in fields})
        if isinstance(value, list | tuple | set | frozenset):
            return type(value)(self._walk(inner, name) for inner in value)
        if isinstance(value, dict):
            return self._walk_object(value)

        return value

    def _walk_object(self, value: dict[Any, Any]) -> dict[Any, Any]:
        filtered: dict[Any, Any] = {}

        for key, inner in value.items():
            new_key = self._walk(key, "")
            if new_key in filtered:  # two secret keys became one marker
                new_key = f"{new_key} {len(filtered)}"
            filtered[new_key] = self._walk(inner, str(key))

        return filtered
