"""Reads the agent's lines, without ever holding one that is too long."""

import json
import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from bethink_adapters.mcp.jsonrpc import RequestId

# Room for the largest memory, even with every character escaped.
MAX_LINE_BYTES = 64 * 2**20

_CHUNK_BYTES = 2**16
_EDGE_BYTES = 500

# Clients write the id either before `params` or after it.
_ID = rb'"id"\s*:\s*(-?(?:0|[1-9]\d*)|"[ !#-\[\]-~]*")\s*'
_PLAIN_FIELD = rb'\s*"\w+"\s*:\s*"[^"\\]*"\s*'
_ID_FIRST = re.compile(rb"^\s*\{(?:%b,)*\s*%b," % (_PLAIN_FIELD, _ID))
_ID_LAST = re.compile(rb",\s*%b(?:,%b)*\}\s*$" % (_ID, _PLAIN_FIELD))


class LongLine(NamedTuple):
    # If either end of the line shows it. Without it, the client would go on waiting.
    id: RequestId | None


def read_lines(stream: BinaryIO) -> Iterator[bytes | LongLine]:
    """All but the blank ones."""
    while head := stream.readline(_CHUNK_BYTES):
        chunks, size = [head], len(head)

        while not chunks[-1].endswith(b"\n") and (chunk := stream.readline(_CHUNK_BYTES)):
            chunks.append(chunk)
            size += len(chunk)
            if size > MAX_LINE_BYTES:
                del chunks[:-2]

        line = b"".join(chunks)
        if size > MAX_LINE_BYTES:
            found = _ID_FIRST.search(head[:_EDGE_BYTES]) or _ID_LAST.search(line[-_EDGE_BYTES:])
            yield LongLine(json.loads(found[1]) if found else None)
        elif line.removeprefix(b"\xef\xbb\xbf").strip():
            yield line
