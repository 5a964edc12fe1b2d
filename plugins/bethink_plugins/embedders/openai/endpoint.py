"""Asks an /embeddings endpoint, with retries, and leaves it alone while it is away."""

import time
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from itertools import count
from typing import Literal, NamedTuple

import httpx2
import msgspec

from bethink import Clock, InvalidInputError, UnavailableError
from bethink.config import hide_credentials
from bethink_plugins.embedders.openai.settings import OpenAiSettings
from bethink_support.http import http_client

_FIRST_WAIT_SECONDS = 0.2
# A search may be waiting, so a longer pause is spent outside the call. The queue keeps the work.
_LONGEST_WAIT_SECONDS = 2
_PAUSE_SECONDS = 5
_MAX_PAUSE_SECONDS = 3600

_REFUSED_TEXT = (400, 413, 422)
_TRANSIENT = (408, 409, 425, 429)


class _Item(msgspec.Struct):
    embedding: list[float]
    index: int = 0


class _Reply(msgspec.Struct):
    data: list[_Item]


class Outage(NamedTuple):
    message: str
    until: datetime
    # "throttled" if the endpoint is well, and has asked for this pause.
    state: Literal["throttled", "unavailable"]


class _RequestError(Exception):
    def __init__(self, reason: str, *, transient: bool, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.transient = transient
        self.retry_after = retry_after


class Endpoint:
    def __init__(self, settings: OpenAiSettings, clock: Clock) -> None:
        self._settings = settings
        self._clock = clock
        base, mark, query = settings.url.partition("?")
        address = base.rstrip("/").removesuffix("/embeddings") + "/embeddings"
        self._url = address + mark + query
        self.name = f"The embedding endpoint {hide_credentials(address)}"
        self.outage: Outage | None = None

        key = settings.api_key.strip()
        self._http = http_client(headers={"Authorization": f"Bearer {key}"} if key else {})

    def embed(self, texts: list[str], timeout: float) -> list[list[float]]:
        """Raises InvalidInputError if these texts are refused, and otherwise UnavailableError."""
        for attempt in count():
            self.check_not_paused()

            try:
                vectors = self._post(texts, timeout)
            except _RequestError as failure:
                wait = failure.retry_after or min(_FIRST_WAIT_SECONDS * 2**attempt, 1)
                may_retry = failure.transient and attempt < self._settings.retries

                if not may_retry or wait > _LONGEST_WAIT_SECONDS:
                    raise self.record_outage(
                        str(failure), failure.retry_after
                    ) from failure.__cause__
                time.sleep(wait)
            else:
                break

        self.outage = None
        return vectors

    def check_not_paused(self) -> None:
        # A pause that ends too far ahead began under a wrong clock.
        now, longest = self._clock.now(), timedelta(seconds=_MAX_PAUSE_SECONDS)
        if (outage := self.outage) and now < outage.until <= now + longest:
            raise UnavailableError(outage.message)

    def record_outage(self, reason: str, retry_after: float | None = None) -> UnavailableError:
        """Starts a pause, during which every call fails at once with this reason."""
        if retry_after:
            advice = f"it asks for a pause of {retry_after:.0f} s, after which work goes on"
        else:
            advice = "check that it runs, and the url, model and api_key in [plugins.openai]"

        message = f"{self.name} failed ({self._without_key(reason)}); {advice}"
        until = self._clock.now() + timedelta(seconds=retry_after or _PAUSE_SECONDS)
        self.outage = Outage(message, until, "throttled" if retry_after else "unavailable")
        return UnavailableError(message)

    def close(self) -> None:
        self._http.close()

    def _post(self, texts: list[str], timeout: float) -> list[list[float]]:
        request: dict[str, object] = {"model": self._settings.model, "input": texts}
        if self._settings.dimensions:
            request["dimensions"] = self._settings.dimensions

        try:
            response = self._http.post(self._url, json=request, timeout=timeout)
        except httpx2.TimeoutException as error:
            reason = f"no answer in {timeout:g} s"
            raise _RequestError(reason, transient=False) from error
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise _RequestError(str(error) or type(error).__name__, transient=True) from error

        if response.is_success:
            return _parse_vectors(response.content, len(texts))

        code = response.status_code
        reason = f"HTTP {code}: {' '.join(self._without_key(response.text).split())[:200]}"
        if code in _REFUSED_TEXT:
            raise InvalidInputError(reason)

        raise _RequestError(
            reason,
            transient=code in _TRANSIENT or code >= 500,
            retry_after=self._seconds_until(response.headers.get("Retry-After", "")),
        )

    def _seconds_until(self, retry_after: str) -> float | None:
        """The header holds seconds, or a date."""
        try:
            seconds = float(retry_after)
        except ValueError:
            try:
                date = parsedate_to_datetime(retry_after)
            except ValueError:
                return None
            seconds = (date.replace(tzinfo=date.tzinfo or UTC) - self._clock.now()).total_seconds()

        return min(seconds, _MAX_PAUSE_SECONDS) if seconds > 0 else None

    def _without_key(self, text: str) -> str:
        key = self._settings.api_key.strip()
        return hide_credentials(text.replace(key, "***") if key else text)


def _parse_vectors(body: bytes, expected: int) -> list[list[float]]:
    try:
        items = msgspec.json.decode(body, type=_Reply).data
    except msgspec.DecodeError as error:
        raise _RequestError(f"its answer holds no embeddings: {error}", transient=False) from error

    if len(items) != expected:
        reason = f"it gave {len(items)} embeddings for {expected} texts"
        raise _RequestError(reason, transient=False)

    return [item.embedding for item in sorted(items, key=lambda item: item.index)]
