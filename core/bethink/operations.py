"""An operation is declared once; every transport derives from the declaration."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar, get_type_hints

import msgspec
from msgspec import Meta

from bethink.events import Event

Access = Literal["read", "write", "execute", "admin"]

Name = Annotated[
    str, Meta(min_length=1, max_length=512, pattern=r"^(?!\s*$)[^\x00-\x1f\x7f]+(?![\s\S])")
]
"""One line of text that identifies or labels something."""

Time = Annotated[datetime, Meta(tz=True)]
Limit = Annotated[int, Meta(ge=1, le=1000)]
# The `next` of a page whose place is one number.
Cursor = Annotated[str, Meta(pattern=r"^[0-9]{1,15}$")]

T = TypeVar("T")


class Request(msgspec.Struct, kw_only=True, rename="camel", forbid_unknown_fields=True):
    """The base of an operation's input.

    Dispatch passes every string in a write through the text filters, such as redaction.
    """

    # Fields that the filters leave alone.
    verbatim: ClassVar[frozenset[str]] = frozenset()
    # Fields that identify something. A filter's change could merge two, so it is refused.
    identifiers: ClassVar[frozenset[str]] = frozenset()
    # The characters beyond which it is refused before the filters spend time on it, and the words.
    text_limit: ClassVar[tuple[int, str]] = (64 * 2**20, "A request may hold 64 MiB of text")


class Record(msgspec.Struct, kw_only=True, rename="camel"):
    """The base of data that an operation returns."""


class Result(Record, kw_only=True):
    """A reply that can carry warnings. Dispatch adds one when a filter changed the request."""

    warnings: list[str] = []


class Page(Result, Generic[T], kw_only=True):
    items: list[T]
    next: str | None = None


@dataclass(frozen=True, kw_only=True)
class Caller:
    """Who is asking, and from where."""

    user: str
    # None for a caller on another machine.
    cwd: Path | None = None
    session_id: str | None = None
    scopes: frozenset[Access] = frozenset({"read", "write", "execute", "admin"})
    # The ids of the only projects that it may use; None for all.
    projects: frozenset[str] | None = None
    # For a caller without a working directory: the project of requests that name none.
    project: str | None = None
    # On the `time.monotonic` clock.
    deadline: float | None = None
    # The connection broke before the reply to this same request, which may have been carried out.
    resent: bool = False
    # The user hooks whose commands have led to this request.
    causes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Forwarding:
    """Marks an operation on shared data, which in a team runs on the server and not here."""

    # It stores something new, so the caller's project is created if need be.
    creates: bool = False
    # Fields to filter before they leave this machine, as dispatch filters no read or verbatim one.
    filter_fields: tuple[str, ...] = ()
    # Changes the request's JSON in place before it is sent, or raises to refuse it.
    prepare: Callable[[dict[str, Any]], object] = lambda request: None
    # Takes the JSON of the request and of the result, and gives what to announce on this machine.
    event: Callable[[dict[str, Any], Any], Event | None] = lambda request, result: None


@dataclass(frozen=True, kw_only=True)
class Operation:
    name: str
    summary: str
    access: Access
    request: type[Request]
    result: Any
    handler: Callable[[Any, Caller], Any]
    # Whether a resent request is harmless. Reads always are.
    repeatable: bool = False
    forwarding: Forwarding | None = None

    @classmethod
    def of(
        cls,
        handler: Callable[[Any, Caller], Any],
        name: str,
        access: Access,
        summary: str,
        *,
        repeatable: bool = False,
        forwarding: Forwarding | None = None,
    ) -> "Operation":
        """Takes the request and the result from the handler's annotations."""
        request, *_, result = get_type_hints(handler, include_extras=True).values()
        return cls(
            name=name,
            summary=summary,
            access=access,
            request=request,
            result=result,
            handler=handler,
            repeatable=repeatable,
            forwarding=forwarding,
        )


@dataclass(frozen=True)
class Wrapper:
    """Runs around an operation, to add to its request or to annotate its result.

    It must not use the store, so that it can run where the caller's files are.
    """

    operation: str
    # Takes the filtered request, the caller, and a function that runs the operation on a request.
    run: Callable[[Any, Caller, Callable[[Any], Any]], Any]
