"""Keyv's SQLite table, and the tables of kv-memory, which succeeded it."""

import base64
import json
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from bethink import IncomingLink, IncomingMemory, Skipped
from bethink.contracts.transfer import Incoming, Source
from bethink_plugins.transfer.formats import layouts
from bethink_plugins.transfer.formats.databases import Database, opened
from bethink_plugins.transfer.formats.unmapped import Dates, with_unmapped
from bethink_plugins.transfer.formats.values import (
    as_list,
    as_name,
    as_tags,
    as_text,
    as_time,
    as_weight,
    first_of,
    parsed,
    present,
    strings_in,
    without,
)

_IMPORTANCE = 50
_BUFFER = ":base64:"
_MAPPED = ("summary", "text", "keywords", "links", "meta")
_TARGET_NAMES = ("key", "to", "target", "to_key", "id")
_DATE = ("created_at", "createdAt")
_LINK_FIELDS = (*_TARGET_NAMES, *_DATE, "type", "link_type", "weight")
_LINK_COLUMNS = ("from_key", "to_key", "link_type", "weight", "created_at", "namespace", "id")


class _Name(NamedTuple):
    table: str
    namespace: str
    key: str
    # Keyv 6 has a column for the namespace. Earlier versions put it in front of the key.
    has_column: bool = False

    def plain_identity(self) -> str:
        """The same in both tools, as one took over the other's memories."""
        prefixed = self.key if ":" in self.key else f"keyv:{self.key}"
        whole = prefixed if self.has_column else f"{self.namespace}:{self.key}"
        return f"keyv:{whole}" if self.table == "keyv" else f"keyv/{self.table}:{whole}"


class _Entry(NamedTuple):
    place: str
    name: _Name
    value: Any
    expires: str | None = None
    # The row's other columns.
    beside: dict[str, Any] | None = None


class _Keys:
    """Gives each row its identity, and finds the row that a link means."""

    def __init__(self, entries: Iterable[_Entry | Skipped]) -> None:
        self._names = dict.fromkeys(entry.name for entry in entries if isinstance(entry, _Entry))
        self._first = {name.plain_identity(): name for name in reversed(self._names)}

    def identity(self, name: _Name) -> str:
        """Stores know a key without its namespace's column, so that only tells equal keys apart."""
        plain = name.plain_identity()
        return plain if self._first.get(plain, name) == name else f"keyv{json.dumps(name[:3])}"

    def target(self, source: _Name, key: str) -> str:
        own = source._replace(key=key.removeprefix(f"{source.namespace}:"))
        # Where a namespace with a colon ends is not recorded, so its rest starts the key.
        parts = source.key.split(":", 8)
        deeper = (own._replace(key=":".join([*parts[:n], key])) for n in range(1, len(parts)))
        namespace, _, rest = key.partition(":")

        meant = (own, *deeper, source._replace(namespace=namespace, key=rest))
        return self.identity(next((name for name in meant if name in self._names), own))


def is_keyv(path: Path) -> bool:
    return layouts.is_of("keyv", path)


def is_kv_memory(path: Path) -> bool:
    return layouts.is_of("kv-memory", path)


def read_keyv(source: Source) -> Iterator[Incoming]:
    with opened(source.path) as database:
        keys, dates = _Keys(_keyv_entries(database)), Dates()
        for entry in _keyv_entries(database):
            yield entry if isinstance(entry, Skipped) else _memory(entry, "keyv", keys, dates)

        for entry in _keyv_entries(database):
            yield from () if isinstance(entry, Skipped) else _links(entry, keys)

        yield from dates.warnings()
        yield from layouts.left_out("keyv", database)


def read_kv_memory(source: Source) -> Iterator[Incoming]:
    with opened(source.path) as database:
        keys, dates = _Keys(_kv_entries(database)), Dates()
        for entry in _kv_entries(database):
            yield _memory(entry, "kv-memory", keys, dates)

        namespaces = {}
        for entry in _kv_entries(database):
            if entry.name.namespace != "keyv":
                namespaces[entry.name.key] = entry.name.namespace
            yield from _links(entry, keys)

        # Last, as this table is the newer word on a link's weight.
        for row in database.rows("memory_links"):
            source_key, target_key = (as_text(row.get(end)) for end in ("from_key", "to_key"))
            namespace = as_text(row.get("namespace")) or namespaces.get(source_key, "keyv")
            name = _Name("keyv", namespace, source_key)
            yield IncomingLink(
                place=f"{source.path}, link from {source_key} to {target_key}",
                source=keys.identity(name),
                target=keys.target(name, target_key),
                type=as_name(row.get("link_type")) or "related",
                weight=as_weight(row.get("weight")),
            )

        yield from dates.warnings()
        yield from database.unread_columns("memory_links", *_LINK_COLUMNS)
        yield from layouts.left_out("kv-memory", database)


def _keyv_entries(database: Database) -> Iterator[_Entry | Skipped]:
    for table in layouts.keyv_tables(database):
        yield from (_keyv_entry(database.path, table.lower(), row) for row in database.rows(table))


def _keyv_entry(path: Path, table: str, row: dict[str, Any]) -> _Entry | Skipped:
    whole, wrapped = as_text(row["key"]), parsed(row["value"])
    if "namespace" in row:
        name = _Name(table, as_text(row["namespace"]) or "keyv", whole, has_column=True)
    else:
        namespace, _, key = whole.partition(":") if ":" in whole else ("keyv", "", whole)
        name = _Name(table, namespace, key)

    place = str(path) if table == "keyv" else f"{path}, table {table}"
    place += f", namespace {row['namespace']}" if row.get("namespace") else ""
    place += f", key {whole}"
    if not (isinstance(wrapped, dict) and "value" in wrapped):
        return Skipped(place, 'Its value is no JSON of the form {"value": ...}')

    value, expires = wrapped["value"], parsed(row.get("expires") or wrapped.get("expires"))
    if isinstance(expires, int | float) and 0 < expires < 1000 * time.time():
        return Skipped(place, f"It expired at {as_time(expires) or expires}", on_purpose=True)
    if isinstance(value, str) and value.startswith(_BUFFER) and _text_of_buffer(value) == value:
        return Skipped(place, "Its value is binary")

    beside = without(wrapped | row, "key", "value", "namespace", "expires")
    return _Entry(place, name, _unescaped(value), as_time(expires), present(beside))


def _text_of_buffer(encoded: str) -> str:
    """As text, it can be searched and redacted. Other bytes stay encoded."""
    with suppress(ValueError):
        text = base64.b64decode(encoded.removeprefix(_BUFFER), validate=True).decode()
        if "\0" not in text:
            return text

    return encoded


def _unescaped(value: Any, depth: int = 0) -> Any:
    """Keyv's serialiser marks a Buffer or a BigInt, and doubles a string's first colon."""
    if isinstance(value, str) and value.startswith(_BUFFER):
        return _text_of_buffer(value)
    if isinstance(value, str):
        return value[1:] if value.startswith("::") else value.removeprefix(":bigint:")
    if isinstance(value, list) and depth < 64:
        return [_unescaped(inner, depth + 1) for inner in value]
    if isinstance(value, dict) and depth < 64:
        return {name: _unescaped(inner, depth + 1) for name, inner in value.items()}

    return value


def _kv_entries(database: Database) -> Iterator[_Entry]:
    for row in database.rows("memories"):
        key, namespace = as_text(row.pop("key")), as_text(row.pop("namespace", None)) or "keyv"
        value = row | {name: parsed(row.get(name)) for name in ("meta", "links")}
        yield _Entry(f"{database.path}, key {key}", _Name("keyv", namespace, key), value)


def _memory(entry: _Entry, tool: str, keys: _Keys, dates: Dates) -> IncomingMemory | Skipped:
    own, rest = _fields_of(entry, dates)
    if not own["content"].strip():
        return Skipped(entry.place, "Its value is empty")

    name, beside = entry.name, entry.beside or {}
    namespace = None if name.namespace == "keyv" else name.namespace
    metadata = present({"namespace": namespace, "expires": entry.expires}) | beside
    fields = {"eventType": "note", "key": name.key, "source": tool, "importance": _IMPORTANCE}
    fields |= own | {"metadata": metadata | own.get("metadata", {})}

    fields = with_unmapped(fields, beside | rest)
    return IncomingMemory(place=entry.place, identity=keys.identity(name), fields=fields)


def _fields_of(entry: _Entry, dates: Dates) -> tuple[dict[str, Any], dict[str, Any]]:
    """Of a memory, a bare string, or any other JSON. Also gives what may be left over."""
    value = entry.value
    if value is None or isinstance(value, str):
        return {"content": value or ""}, {}

    record = value if isinstance(value, dict) else {}
    text, summary = (as_text(record.get(name)).strip() for name in ("text", "summary"))
    if not (text or summary):
        return {"content": f"{entry.name.key}: {as_text(value)[:2000]}", "value": value}, {}

    meta = record.get("meta")
    meta = meta if isinstance(meta, dict) else present({"meta": meta})
    date = first_of(meta, *_DATE) or first_of(record, *_DATE)
    fields = {
        "content": text or summary,
        "summary": summary if text and summary else None,
        "tags": as_tags(record.get("keywords")),
        "timestamp": dates.read(entry.place, date),
        "metadata": present(without(record, *_MAPPED)) | meta,
    }

    links = (link for link in as_list(record.get("links")) if isinstance(link, dict))
    remarks = [link for link in links if any(strings_in(without(link, *_LINK_FIELDS)))]
    return fields, record | {"meta": without(meta, "status"), "links": remarks}


def _links(entry: _Entry, keys: _Keys) -> Iterator[IncomingLink]:
    for link in as_list(entry.value.get("links")) if isinstance(entry.value, dict) else ():
        about = link if isinstance(link, dict) else {"key": link}
        target = as_text(first_of(about, *_TARGET_NAMES))

        yield IncomingLink(
            place=f"{entry.place}, link to {target}",
            source=keys.identity(entry.name),
            target=keys.target(entry.name, target),
            type=as_name(first_of(about, "type", "link_type")) or "related",
            weight=as_weight(about.get("weight")),
        )
