"""The stored form of a memory's text, and the figures that derive from it."""

import hashlib
import zlib
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from bethink import InvalidInputError, Memory, StorageError
from bethink.contracts.code import CodeState
from bethink.contracts.memory import TOO_LARGE

MAX_SIZE = 10 * 1024 * 1024
MAX_METADATA_SIZE = 256 * 1024

_COMPRESS_ABOVE = 1024

T = TypeVar("T")


class Body(msgspec.Struct, omit_defaults=True):
    content: str
    summary: str | None = None
    value: Any = None
    tags: list[str] = []
    metadata: dict[str, Any] = {}
    files: list[str] = []
    code: CodeState | None = None
    updated_by: str | None = None
    imported_from: str | None = None


def pack(body: msgspec.Struct) -> bytes:
    """JSON, or over 1 KB zlib-compressed JSON. The first byte tells which: "{" or not."""
    data = msgspec.json.encode(body)
    return zlib.compress(data, 3) if len(data) > _COMPRESS_ABOVE else data


def unpack(data: bytes, kind: type[T], memory_id: str) -> T:
    try:
        return msgspec.json.decode(data if data[:1] == b"{" else zlib.decompress(data), type=kind)
    except (zlib.error, msgspec.DecodeError, TypeError, UnicodeDecodeError) as error:
        raise StorageError(
            f"The stored text of {memory_id} is damaged ({error}); run `bethink doctor --fix`"
        ) from error


def uncompressed(data: object) -> object:
    """A body's JSON, or what is there if it is too damaged for that."""
    if isinstance(data, bytes) and data[:1] != b"{":
        with suppress(zlib.error):
            return zlib.decompress(data)

    return data


def compress_short_body(data: bytes) -> bytes | None:
    """A short body compressed as well, if that makes it smaller."""
    tight = zlib.compress(data, 9) if data[:1] == b"{" else data
    return tight if len(tight) < len(data) else None


def fingerprint(content: str, value: Any) -> tuple[str, int]:
    """The checksum and size: of the content, followed by NUL and the value's JSON if it has one."""
    data = content.encode()
    encoded = b"" if value is None else msgspec.json.encode(value, order="sorted")
    digest = hashlib.sha256(data + b"\0" + encoded if encoded else data)

    return digest.hexdigest(), len(data) + len(encoded)


def check_and_fingerprint(memory: Memory) -> None:
    """Check the limits, and bring the checksum and size up to date."""
    if memory.content.isspace():
        raise InvalidInputError("content must not be blank")

    memory.checksum, memory.size = fingerprint(memory.content, memory.value)
    check_size(memory.size + len((memory.summary or "").encode()))

    if len(msgspec.json.encode(memory.metadata)) > MAX_METADATA_SIZE:
        raise InvalidInputError(
            f"Memory size exceeds limit: metadata may take {MAX_METADATA_SIZE // 1024} KiB;"
            " put larger data in value"
        )

    # Beyond these years, a time cannot be shown in every zone.
    if not 1 < memory.timestamp.year < 9999:
        raise InvalidInputError("timestamp must lie between the years 2 and 9998")


def check_size(size: int) -> None:
    if size > MAX_SIZE:
        raise InvalidInputError(TOO_LARGE)
