"""The routes: one for each operation, and a few beside them."""

import logging
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import anyio
import msgspec
from litestar import Litestar, Request, Response, asgi, get, post
from litestar.exceptions import HTTPException
from litestar.response import Stream
from litestar.types import Receive, Scope, Send

from bethink import BethinkError, Caller, ForbiddenError, InvalidInputError, NotFoundError
from bethink.contracts.host import Dispatch
from bethink.contracts.remote import Bearer, Tokens
from bethink_adapters.http import docs_page, openapi
from bethink_adapters.http.errors import HttpError, body_of, status_of
from bethink_adapters.http.events import EventStream
from bethink_adapters.http.idempotency import IdempotencyStore
from bethink_adapters.http.prometheus import Prometheus

log = logging.getLogger(__name__)

AnyRequest = Request[Any, Any, Any]

_JSON = "application/json"
_PROMETHEUS = "text/plain; version=0.0.4"
_NOTHING_ELSE = {"content-security-policy": "default-src 'none'; style-src 'unsafe-inline'"}
# Searches are mostly computation, so more threads would only take the interpreter from each other.
_SEARCHES = ("memory.search", "note.search", "chat.recall", "context.build", "context.inject")
_THREADS = {"searching": 2, "waiting": 100, "other": 4}
_LONGEST_TIMEOUT_SECONDS = 86_400


class OperationRoute:
    def __init__(self, dispatch: Dispatch, replies: IdempotencyStore) -> None:
        self._dispatch = dispatch
        self._replies = replies
        self._lanes = {lane: anyio.CapacityLimiter(size) for lane, size in _THREADS.items()}

    async def call(self, name: str, request: AnyRequest) -> bytes:
        run = partial(
            self._call,
            name,
            await request.body(),
            _bearer(request),
            request.headers.get("idempotency-key"),
            _deadline(request),
        )
        lane = "waiting" if name.startswith("execution.") else "other"
        limiter = self._lanes["searching" if name in _SEARCHES else lane]
        return await anyio.to_thread.run_sync(run, limiter=limiter)

    def _call(
        self, name: str, body: bytes, bearer: Bearer, key: str | None, deadline: float | None
    ) -> bytes:
        try:
            data = msgspec.json.decode(body) if body.strip() else {}
        except (ValueError, RecursionError) as error:
            raise InvalidInputError(f"The body is not valid JSON: {error}") from None

        def run(caller: Caller) -> bytes:
            return msgspec.json.encode(self._dispatch.call(name, data, caller))

        # Not for `admin`, whose replies may hold a token or a key.
        access = name in self._dispatch.operations and self._dispatch.operations[name].access
        if access == "read":  # a write is better finished, as its reply can be asked for again
            return run(replace(bearer.caller, deadline=deadline))
        if key is None or access not in ("write", "execute") or access not in bearer.caller.scopes:
            return run(bearer.caller)

        asked = msgspec.json.encode([name, bearer.caller.project, data], order="sorted")
        return self._replies.once(bearer, key, asked, run)


def build_app(
    dispatch: Dispatch,
    replies: IdempotencyStore,
    tokens: Tokens,
    changes: EventStream,
    prometheus: Prometheus,
    mcp: Any,
) -> Litestar:
    operations, document = OperationRoute(dispatch, replies), openapi.document(dispatch.operations)
    schema, page = msgspec.json.encode(document), docs_page.page(document).encode()

    @post("/v1/{area:str}/{verb:str}", status_code=200)
    async def operation(request: AnyRequest) -> Response[bytes]:
        name = "{area}.{verb}".format(**request.path_params)
        return Response(await operations.call(name, request), media_type=_JSON)

    @get("/v1/events")
    async def events(request: AnyRequest) -> Stream:
        secret = dict(request.scope)["secret"]
        if "read" not in _bearer(request).caller.scopes:
            raise ForbiddenError("This needs the read scope")

        def find_caller() -> Caller | None:
            bearer = tokens.bearer_of(str(secret))
            return bearer.caller if bearer else None

        stream = changes.stream(find_caller)
        return Stream(stream, media_type="text/event-stream", headers={"cache-control": "no-store"})

    @get("/metrics")
    async def metrics(request: AnyRequest) -> Response[bytes]:
        text = await anyio.to_thread.run_sync(prometheus.text, _bearer(request).caller)
        return Response(text, media_type=_PROMETHEUS)

    @get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @get("/schema/openapi.json")
    async def openapi_json() -> Response[bytes]:
        return Response(schema, media_type=_JSON)

    @get(["/schema", "/docs"])
    async def docs() -> Response[bytes]:
        return Response(page, media_type="text/html", headers=_NOTHING_ELSE)

    @asgi("/mcp", copy_scope=True)
    async def model_context(scope: Scope, receive: Receive, send: Send) -> None:
        await mcp(scope, receive, send)

    return Litestar(
        [operation, events, metrics, health, openapi_json, docs, *([model_context] if mcp else [])],
        exception_handlers={Exception: _error_response},
        request_max_body_size=None,  # the guard has seen to it
        openapi_config=None,
        logging_config=None,
    )


def _bearer(request: AnyRequest) -> Bearer:
    bearer = dict(request.scope)["bearer"]
    assert isinstance(bearer, Bearer)
    return bearer


def _deadline(request: AnyRequest) -> float | None:
    """When the client stops waiting, so that a search can answer in time with what it has."""
    if (text := request.headers.get("request-timeout")) is None:
        return None

    with suppress(ValueError):
        if 0 < float(text) <= _LONGEST_TIMEOUT_SECONDS:
            return time.monotonic() + float(text)

    raise InvalidInputError(
        f"Request-Timeout must be a number of seconds above 0, at most {_LONGEST_TIMEOUT_SECONDS}"
    )


def _error_response(request: AnyRequest, error: Exception) -> Response[bytes]:
    if isinstance(error, HTTPException) and error.status_code == 405:
        allowed = "POST" if request.url.path.count("/") == 3 else "GET"
        error = HttpError("method_not_allowed", f"Use {allowed} here", {"allow": allowed})
    elif isinstance(error, HTTPException) and error.status_code == 404:
        error = NotFoundError("No such route; see /docs")
    elif not isinstance(error, BethinkError):
        log.error("A request failed", exc_info=error)
        error = BethinkError(f"The request failed: {type(error).__name__}")

    headers = getattr(error, "headers", None)
    return Response(body_of(error), status_code=status_of(error), media_type=_JSON, headers=headers)
