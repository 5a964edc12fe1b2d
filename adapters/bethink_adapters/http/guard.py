"""What every request passes first: its Host and Origin, its token, its rate and its size."""

import ipaddress
import math
import time
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qs, urlsplit

import anyio
from cachetools import LRUCache

from bethink import BethinkError, ForbiddenError, InvalidInputError
from bethink.contracts.remote import Bearer, Tokens
from bethink.errors import suggest
from bethink_adapters.http.errors import HttpError, send_error
from bethink_adapters.http.settings import HttpSettings

PUBLIC = ("/health", "/schema", "/docs")
DEFAULT_PROJECT = "default"

_BURST_SECONDS = 2
_MOST_BUCKETS = 10_000
_BODY_SECONDS = 60


class RateLimit:
    def __init__(self, per_second: float) -> None:
        self._rate = per_second
        self._burst = max(_BURST_SECONDS * per_second, 1)
        # What each has left, and when.
        self._buckets: LRUCache[str, tuple[float, float]] = LRUCache(_MOST_BUCKETS)

    def take(self, who: str) -> None:
        now = time.monotonic()
        left, then = self._buckets.get(who, (self._burst, now))
        left = min(left + (now - then) * self._rate, self._burst)
        self._buckets[who] = (left - 1 if left >= 1 else left), now

        if left < 1:
            wait = {"retry-after": str(math.ceil((1 - left) / self._rate))}
            raise HttpError("rate_limited", f"Over {self._rate:g} requests a second", wait)


class Guard:
    """ASGI middleware. It leaves the `bearer` and the token's `secret` in the scope."""

    def __init__(self, app: Any, tokens: Tokens, settings: HttpSettings) -> None:
        self._app = app
        self._tokens = tokens
        self._settings = settings
        self._hosts = {
            name.lower() for name in ("localhost", settings.host, *settings.allowed_hosts)
        }
        self._rate = RateLimit(settings.requests_per_second)

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        headers = {
            name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]
        }

        try:
            self._check_origin(headers)
            if scope["path"].rstrip("/") not in PUBLIC:
                await self._authenticate(scope, headers)
                receive = await self._whole_body(receive, headers)
        except BethinkError as error:
            await send_error(send, error)
        else:
            await self._app(scope, receive, send)

    def _check_origin(self, headers: dict[str, str]) -> None:
        """A web page can make its own name lead to this port, but it cannot hide that name."""
        host, origin = headers.get("host", "").lower(), headers.get("origin")

        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name not in self._hosts:
                ipaddress.ip_address(name)
        except ValueError:
            raise HttpError(
                "wrong_host", "This Host is not in plugins.http.allowed_hosts"
            ) from None

        own = (None, f"http://{host}", f"https://{host}")
        if origin not in (*own, *self._settings.allowed_origins):
            raise ForbiddenError("This Origin is not in plugins.http.allowed_origins")

    async def _authenticate(self, scope: dict[str, Any], headers: dict[str, str]) -> None:
        kind, _, secret = headers.get("authorization", "").partition(" ")
        secret = secret.strip() if kind.lower() == "bearer" else ""
        bearer = await anyio.to_thread.run_sync(self._tokens.bearer_of, secret) if secret else None

        self._rate.take(bearer.token_id if bearer else str((scope.get("client") or [""])[0]))
        if bearer is None:
            reason = (
                "The token is unknown, revoked or expired"
                if secret
                else "A bearer token is required"
            )
            raise HttpError("unauthorized", reason, {"www-authenticate": "Bearer"})

        scope["secret"], scope["bearer"] = secret, _in_its_project(bearer, scope["query_string"])

    async def _whole_body(self, receive: Any, headers: dict[str, str]) -> Any:
        """Reads it, and returns a `receive` that gives it again."""
        limit = self._settings.max_body_bytes
        too_large = HttpError(
            "too_large", f"The body may take {limit:,} bytes", {"connection": "close"}
        )
        if int(headers.get("content-length", 0)) > limit:
            raise too_large

        body = bytearray()
        message: dict[str, Any] = {"more_body": True}

        with anyio.move_on_after(_BODY_SECONDS):
            while message.get("more_body") and len(body) <= limit:
                message = await receive()
                body += message.get("body", b"")

        if len(body) > limit:
            raise too_large
        if message.get("more_body") or message["type"] != "http.request":
            raise InvalidInputError("The body did not arrive whole")

        waiting = [{"type": "http.request", "body": bytes(body), "more_body": False}]

        async def again() -> Any:
            return waiting.pop() if waiting else await receive()

        return again


def _in_its_project(bearer: Bearer, query: bytes) -> Bearer:
    """For requests that name none: the address's, or the token's only one, or the default."""
    own = sorted(bearer.caller.projects or ())
    parameters = parse_qs(query.decode("latin-1"))
    named = parameters.pop("project", [])[-1:]

    for name in parameters:  # or `?projet=shop` would store in the default project
        hint = suggest(name, ["project"])
        raise InvalidInputError(f"Unknown URL parameter {name}{hint} (fields go in the body)")

    if named and not (named[0].isprintable() and named[0].strip() and len(named[0]) <= 512):
        raise InvalidInputError("project must be one line of at most 512 characters")

    project = named[0] if named else own[0] if len(own) == 1 else DEFAULT_PROJECT
    return bearer._replace(caller=replace(bearer.caller, project=project))
