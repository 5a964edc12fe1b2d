"""Tags, files and metadata as rows of (name, text, number), so that filters can use an index."""

import hashlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import msgspec

from bethink import Memory
from bethink_support.anchors import path_of

TAG = "tag"
FILE = "file"

# PostgreSQL limits the size of an index entry.
_LONGEST_TEXT = 200
_EXACT_INTEGERS = 2**53

Facet = tuple[str, str | None, float | None]


def facets_of(memory: Memory) -> set[Facet]:
    facets: set[Facet] = {(TAG, indexable(tag), None) for tag in memory.tags}

    for anchor in memory.files:
        path = path_of(anchor)
        names = [anchor, path, *map(str, PurePosixPath(path).parents[:-1])]
        facets.update((FILE, indexable(name), None) for name in names)

    for key, value in memory.metadata.items():
        facets.update((metadata_name(path), *encode(leaf)) for path, leaf in _leaves(key, value))

    return facets


def metadata_name(path: str) -> str:
    return indexable(f"metadata.{path}")


def encode(value: Any) -> tuple[str | None, float | None]:
    """A JSON scalar as (text, number). The first character keeps "true" apart from true."""
    if isinstance(value, str):
        return indexable("s" + value), None

    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if is_number and (isinstance(value, float) or abs(value) <= _EXACT_INTEGERS):
        return None, float(value)

    # A longer integer is equal by its digits, and ordered by its nearest float.
    nearest = float(max(-(10**308), min(value, 10**308))) if is_number else None
    return indexable("j" + msgspec.json.encode(value).decode()), nearest


def indexable(text: str) -> str:
    if len(text) <= _LONGEST_TEXT and "\0" not in text:
        return text

    return text[:_LONGEST_TEXT].replace("\0", "\1") + hashlib.sha256(text.encode()).hexdigest()[:16]


def _leaves(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(f"{path}.{key}", inner)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _leaves(path, inner)
    else:
        yield path, value
