"""Reads what a client sends, over stdio or HTTP, so that the SDK gets only single, valid messages.

The SDK leaves some broken messages unanswered, and knows no batches. Standard library only, as the
relay imports this.
"""

import json
from typing import Any, NamedTuple

from bethink_adapters.mcp.nesting import pruned
from bethink_adapters.mcp.reply_size import MAX_REPLY_BYTES, shortened
from bethink_support.files.json_values import without_half_characters

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603

MAX_BATCH = 1000
# 2025-06-18 took batches out of the protocol.
_BATCHING_VERSIONS = ("2024-11-05", "2025-03-26")

Message = dict[str, Any]
RequestId = str | int


class Incoming(NamedTuple):
    """One line or body."""

    # For the server.
    messages: list[Message]
    # The replies to whatever else it held.
    errors: list[bytes]
    # Whether all the replies go back as one array.
    is_batch: bool = False


class _InvalidMessageError(Exception):
    def __init__(self, reason: str, code: int = INVALID_REQUEST) -> None:
        super().__init__(reason)
        self.code = code


def read(data: bytes, version: object) -> Incoming:
    """`version` is the protocol's, or None before the handshake."""
    try:
        sent = json.loads(without_half_characters(pruned(data).decode("utf-8-sig")))
    except UnicodeDecodeError as error:
        return _refused(PARSE_ERROR, f"The message is not UTF-8, at byte {error.start}")
    except (ValueError, RecursionError) as error:
        return _refused(PARSE_ERROR, f"The message is not JSON: {error}")

    is_batch = isinstance(sent, list)
    if is_batch and version not in _BATCHING_VERSIONS:
        reason = "A batch needs protocol version 2025-03-26; send one message at a time"
        return _refused(INVALID_REQUEST, reason)
    if is_batch and not 0 < len(sent) <= MAX_BATCH:
        return _refused(INVALID_REQUEST, f"A batch must hold from 1 to {MAX_BATCH:,} messages")

    incoming = Incoming([], [], is_batch)
    ids: set[RequestId] = set()

    for member in sent if is_batch else [sent]:
        try:
            if message := _checked(member):
                if is_batch:
                    _check_member(message, ids)
                incoming.messages.append(message)
        except _InvalidMessageError as error:
            incoming.errors.append(error_reply(id_in(member), error.code, str(error)))

    return incoming


def _refused(code: int, reason: str) -> Incoming:
    return Incoming([], [error_reply(None, code, reason)])


def _checked(sent: Any) -> Message | None:
    """None for a notification that cannot be used, which must not be answered either."""
    if not isinstance(sent, dict):
        raise _InvalidMessageError("A message must be a JSON object")
    if "method" not in sent and sent.keys() & {"result", "error"}:
        return sent  # a response
    if sent.get("jsonrpc") != "2.0":
        raise _InvalidMessageError('jsonrpc must be "2.0"')
    if not isinstance(method := sent.get("method"), str):
        raise _InvalidMessageError("method must be a string")

    params = sent.get("params")
    message = {"jsonrpc": "2.0", "method": method} | ({} if params is None else {"params": params})

    # Some clients write the id that a notification lacks as null.
    if "id" not in sent or (sent["id"] is None and method.startswith("notifications/")):
        return message if isinstance(params, dict | None) else None

    if id_in(sent) is None:
        raise _InvalidMessageError("id must be a string or an integer")
    if not isinstance(params, dict | None):
        # JSON-RPC allows a list, though no method of MCP takes one.
        code = INVALID_PARAMS if isinstance(params, list) else INVALID_REQUEST
        raise _InvalidMessageError("params must be an object", code)

    return message | {"id": sent["id"]}


def _check_member(message: Message, ids: set[RequestId]) -> None:
    """Adds its id to those of the batch."""
    if (id := request_id(message)) is None:
        return

    if message["method"] == "initialize":
        raise _InvalidMessageError("initialize must not be part of a batch")
    if id in ids:
        raise _InvalidMessageError("Another request in the batch has this id")

    ids.add(id)


def id_in(message: Any, key: str = "id") -> RequestId | None:
    id = message.get(key) if isinstance(message, dict) else None
    return id if isinstance(id, str | int) and not isinstance(id, bool) else None


def request_id(message: Message) -> RequestId | None:
    """None unless the message is due an answer."""
    return id_in(message) if "method" in message else None


def encode(message: Message) -> bytes:
    # A path that is not valid Unicode holds surrogates, which this writes as JSON's escapes.
    text = json.dumps(message, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace")


def error_reply(id: RequestId | None, code: int, reason: str) -> bytes:
    error = {"code": code, "message": shortened(reason)}
    return encode({"jsonrpc": "2.0", "id": id, "error": error})


def batch_reply(replies: list[bytes]) -> bytes:
    return b"[" + b",".join(replies) + b"]"


def with_short_error(reply: bytes) -> bytes:
    """Errors quote what was sent, the SDK's own too, and that can have any length."""
    if len(reply) > MAX_REPLY_BYTES and (error := (message := json.loads(reply)).get("error")):
        return error_reply(message["id"], error["code"], error["message"])

    return reply
