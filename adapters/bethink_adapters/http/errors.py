"""The one shape of an error, and the status of each."""

from typing import Any

import msgspec

from bethink import BethinkError, Record

_STATUSES = {
    "invalid_input": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "method_not_allowed": 405,
    "conflict": 409,
    "too_large": 413,
    "wrong_host": 421,
    "rate_limited": 429,
    "storage": 503,
    "unavailable": 503,
    "deadline": 504,
}


class HttpError(BethinkError):
    """What only HTTP can refuse."""

    def __init__(self, code: str, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.headers = headers or {}


class Problem(Record):
    code: str
    message: str


class ErrorReply(Record):
    error: Problem


def status_of(error: BethinkError) -> int:
    return _STATUSES.get(error.code, 500)


def body_of(error: BethinkError) -> bytes:
    message = str(error).encode(errors="backslashreplace").decode()
    return msgspec.json.encode(ErrorReply(Problem(error.code, message)))


async def send_error(send: Any, error: BethinkError) -> None:
    body = body_of(error)
    headers = {"content-type": "application/json", "content-length": str(len(body))}
    headers |= getattr(error, "headers", {})

    encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": status_of(error), "headers": encoded})
    await send({"type": "http.response.body", "body": body})
