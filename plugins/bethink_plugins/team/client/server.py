"""Calls the team's server."""

import ssl
import time
from typing import Any

import httpx2
import msgspec

from bethink import ConfigError, DeadlineError, UnavailableError
from bethink.errors import error_from_code
from bethink.home import Home
from bethink_plugins.team.client.settings import TeamSettings
from bethink_support.http import http_client

_CONNECT_SECONDS = 2
# After a failure to connect, calls fail at once for this long, so that no hook waits each time.
_BACKOFF_SECONDS = 2


class TeamServer:
    def __init__(self, settings: TeamSettings, home: Home) -> None:
        self._settings = settings
        self._retry_at = 0.0
        self.failure: str | None = None

        try:
            ca_file = settings.ca_file and home.named_path(settings.ca_file)
            trusted = ssl.create_default_context(cafile=ca_file or None)
        except OSError as error:
            raise ConfigError(f"plugins.team.ca_file: cannot use it: {error}") from error

        headers = {"Authorization": f"Bearer {settings.token}", "Content-Type": "application/json"}
        self._client = http_client(base_url=settings.url, headers=headers, verify=trusted)

    def call(self, operation: str, request: object, key: str | None, deadline: float | None) -> Any:
        """With an idempotency key, a write is safe to send twice."""
        if self.failure and time.monotonic() < self._retry_at:
            raise UnavailableError(self.failure)

        try:
            response = self._post(operation, msgspec.json.encode(request), key, deadline)
        except httpx2.HTTPError as error:
            if deadline and time.monotonic() >= deadline:
                raise DeadlineError("The team's server did not answer in time") from error

            if isinstance(error, httpx2.TimeoutException):
                self._retry_at = time.monotonic() + _BACKOFF_SECONDS
            raise self._failing(f"cannot be reached: {error or type(error).__name__}") from error

        return self._result_of(response)

    def close(self) -> None:
        self._client.close()

    def _post(
        self, operation: str, body: bytes, key: str | None, deadline: float | None
    ) -> httpx2.Response:
        def send() -> httpx2.Response:
            seconds = self._settings.timeout_seconds
            seconds = max(min(seconds, deadline - time.monotonic()), 0.001) if deadline else seconds
            headers = {"Idempotency-Key": key} if key else {}
            if deadline:
                headers["Request-Timeout"] = f"{seconds:.3f}"

            return self._client.post(
                f"v1/{operation.replace('.', '/', 1)}",
                content=body,
                headers=headers,
                timeout=httpx2.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS)),
            )

        try:
            return send()
        except (httpx2.NetworkError, httpx2.RemoteProtocolError):  # as when it has just restarted
            return send()

    def _result_of(self, response: httpx2.Response) -> Any:
        try:
            data = msgspec.json.decode(response.content)
            error = (
                None if response.is_success else (data["error"]["code"], data["error"]["message"])
            )
        except (msgspec.DecodeError, LookupError, TypeError):
            raise self._failing(
                f"gave status {response.status_code}, and no answer of Bethink's"
            ) from None

        # None of these is the request's fault, so a hook's event has to wait and not be dropped.
        if error and (
            response.status_code in (401, 421, 429)
            or (response.is_server_error and error[0] != "internal")
        ):
            raise self._failing(f"says: {error[1]}")

        self.failure = None
        if error:
            raise error_from_code(*error)

        return data

    def _failing(self, how: str) -> UnavailableError:
        self.failure = f"The team's server at {self._client.base_url.host} {how}"
        return UnavailableError(self.failure)
