"""Makes a new first page for a database that has lost its own.

That page holds the file's header and the root of its schema, without which SQLite reads nothing.
The layout is that of SQLite's "Database File Format".
"""

import re
import struct
from contextlib import closing
from functools import partial
from pathlib import Path

import apsw

PAGE_BYTES = 4096
_HEADER_BYTES = 100
_PAGE_COUNT = slice(28, 32)
_CELL_COUNT = slice(3, 5)
_INTERIOR_OF_A_TABLE, _LEAF_OF_A_TABLE = 5, 13
# Its type, its name twice, its root page, and its SQL.
_SCHEMA_ROW = re.compile(rb"table(\w{1,64})\1.{1,3}CREATE TABLE", re.DOTALL)
# So that a cell's key fits one byte.
_MOST_LEAVES = 127


def new_first_page(path: Path) -> bytes:
    """It leads to each page that looks like a leaf of the schema. Empty if there is none."""
    with path.open("rb") as file:
        pages = enumerate(iter(partial(file.read, PAGE_BYTES), b""), 1)
        leaves = [number for number, page in pages if _is_leaf_of_the_schema(page)]

    if not leaves:
        return b""

    *left, rightmost = leaves[:_MOST_LEAVES]
    cells = [struct.pack(">IB", leaf, key) for key, leaf in enumerate(left, 1)]
    content_at = PAGE_BYTES - sum(map(len, cells))

    start = struct.pack(">BHHHBI", _INTERIOR_OF_A_TABLE, 0, len(cells), content_at, 0, rightmost)
    pointers = struct.pack(f">{len(cells)}H", *range(content_at, PAGE_BYTES, 5))
    return (_header() + start + pointers).ljust(content_at, b"\0") + b"".join(cells)


def _is_leaf_of_the_schema(page: bytes) -> bool:
    # A page that was emptied keeps its old bytes, and SQLite refuses a tree with an empty leaf.
    has_rows = page[0] == _LEAF_OF_A_TABLE and any(page[_CELL_COUNT])
    return has_rows and bool(_SCHEMA_ROW.search(page))


def _header() -> bytes:
    with closing(apsw.Connection(":memory:")) as empty:
        empty.execute(f"PRAGMA page_size = {PAGE_BYTES}; CREATE TABLE any (thing)")
        header = bytearray(empty.serialize("main")[:_HEADER_BYTES])

    header[_PAGE_COUNT] = bytes(4)  # SQLite then goes by the file's size
    return bytes(header)
