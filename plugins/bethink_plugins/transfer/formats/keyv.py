"""Keyv's SQLite table, and the tables of kv-memory, which succeeded it."""

import base64
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from bethink import IncomingLink, IncomingMemory, Skipped
from bethink.contracts.transfer import Incoming, Source
from bethink_plugins.transfer.formats.databases import Database, has_table, is_database, opened
from bethink_plugins.transfer.formats.values import (
    as_list,
    as_name,
    as_tags,
    as_text,
    as_time,
    as_weight,
    parsed,
    present,
)

_IMPORTANCE = 50
_BUFFER = ":base64:"
_MAPPED = ("summary", "text", "keywords", "links", "meta")
_TARGET_NAMES = ("key", "to", "target", "to_key", "id")


class _Entry(NamedTuple):
    place: str
    namespace: str
    key: str
    value: Any
    table: str = "keyv"
    expires: str | None = None


def is_keyv(path: Path) -> bool:
    if not is_database(path):
        return False

    with opened(path) as database:
        return any(_is_keyv_table(database, table) for table in database.tables())


def is_kv_memory(path: Path) -> bool:
    return has_table(path, "memories", "key", "summary", "text", "meta")


def read_keyv(source: Source) -> Iterator[Incoming]:
    with opened(source.path) as database:
        for entry in _keyv_entries(source.path, database):
            yield entry if isinstance(entry, Skipped) else _memory(entry, "keyv")

        for entry in _keyv_entries(source.path, database):
            yield from () if isinstance(entry, Skipped) else _links(entry)

        yield from database.problems.values()


def read_kv_memory(source: Source) -> Iterator[Incoming]:
    with opened(source.path) as database:
        for entry in _kv_entries(source.path, database):
            yield _memory(entry, "kv-memory")

        namespaces = {}
        for entry in _kv_entries(source.path, database):
            if entry.namespace != "keyv":
                namespaces[entry.key] = entry.namespace
            yield from _links(entry)

        # Last, as this table is the newer word on a link's weight.
        for row in database.rows("memory_links"):
            source_key, target_key = (as_text(row.get(end)) for end in ("from_key", "to_key"))
            namespace = as_text(row.get("namespace")) or namespaces.get(source_key, "keyv")
            yield IncomingLink(
                place=f"{source.path}, link from {source_key} to {target_key}",
                source=_identity(namespace, source_key),
                target=_identity(namespace, target_key),
                type=as_name(row.get("link_type")) or "related",
                weight=as_weight(row.get("weight")),
            )

        yield from database.problems.values()


def _is_keyv_table(database: Database, table: str) -> bool:
    """Its name is an option, so under another name it is known by its first row."""
    if table.lower() == "keyv":
        return {"key", "value"} <= set(database.columns(table))
    if database.columns(table) != ["key", "value"]:
        return False

    first = database.sample_row(table)
    return ":" in as_text(first.get("key")) and as_text(first.get("value")).startswith('{"value":')


def _keyv_entries(path: Path, database: Database) -> Iterator[_Entry | Skipped]:
    for table in database.tables():
        if _is_keyv_table(database, table):
            yield from (_keyv_entry(path, table.lower(), row) for row in database.rows(table))


def _keyv_entry(path: Path, table: str, row: dict[str, Any]) -> _Entry | Skipped:
    whole, wrapped = as_text(row["key"]), parsed(row["value"])
    namespace, _, key = whole.partition(":") if ":" in whole else ("keyv", "", whole)
    place = f"{path}, key {whole}" if table == "keyv" else f"{path}, table {table}, key {whole}"

    if not (isinstance(wrapped, dict) and "value" in wrapped):
        return Skipped(place, 'Its value is no JSON of the form {"value": ...}')

    value, expires = wrapped["value"], wrapped.get("expires")
    if isinstance(expires, int | float) and expires < 1000 * time.time():
        return Skipped(place, f"It expired at {as_time(expires) or expires}")
    if isinstance(value, str) and value.startswith(_BUFFER) and _text_of_buffer(value) == value:
        return Skipped(place, "Its value is binary")

    return _Entry(place, namespace, key, _unescaped(value), table, as_time(expires))


def _text_of_buffer(encoded: str) -> str:
    """As text, it can be searched and redacted. Other bytes stay encoded."""
    with suppress(ValueError):
        text = base64.b64decode(encoded.removeprefix(_BUFFER), validate=True).decode()
        if "\0" not in text:
            return text

    return encoded


def _unescaped(value: Any, depth: int = 0) -> Any:
    """Keyv's serialiser encodes a Buffer, and doubles the colon that a string starts with."""
    if isinstance(value, str) and value.startswith(_BUFFER):
        return _text_of_buffer(value)
    if isinstance(value, str):
        return value[1:] if value.startswith("::") else value
    if isinstance(value, list) and depth < 64:
        return [_unescaped(inner, depth + 1) for inner in value]
    if isinstance(value, dict) and depth < 64:
        return {name: _unescaped(inner, depth + 1) for name, inner in value.items()}

    return value


def _kv_entries(path: Path, database: Database) -> Iterator[_Entry]:
    for row in database.rows("memories"):
        key, namespace = as_text(row.pop("key")), as_text(row.pop("namespace", None)) or "keyv"
        value = row | {name: parsed(row.get(name)) for name in ("meta", "links")}
        yield _Entry(f"{path}, key {key}", namespace, key, value)


def _memory(entry: _Entry, tool: str) -> IncomingMemory | Skipped:
    own = _fields_of(entry)
    if not own.get("content", "").strip():
        return Skipped(entry.place, "Its value is empty")

    namespace = None if entry.namespace == "keyv" else entry.namespace
    metadata = present({"namespace": namespace, "expires": entry.expires}) | own.get("metadata", {})
    fields = {"eventType": "note", "key": entry.key, "source": tool, "importance": _IMPORTANCE}
    fields |= own | {"metadata": metadata}

    identity = _identity(entry.namespace, entry.key, entry.table)
    return IncomingMemory(place=entry.place, identity=identity, fields=fields)


def _fields_of(entry: _Entry) -> dict[str, Any]:
    """The value is a memory, a bare string, or any other JSON."""
    value = entry.value
    if value is None or isinstance(value, str):
        return {"content": value or ""}

    record = value if isinstance(value, dict) else {}
    text, summary = (as_text(record.get(name)).strip() for name in ("text", "summary"))
    if not (text or summary):
        return {"content": f"{entry.key}: {as_text(value)[:2000]}", "value": value}

    meta = record.get("meta")
    meta = meta if isinstance(meta, dict) else present({"meta": meta})

    return {
        "content": text or summary,
        "summary": summary if text and summary else None,
        "tags": as_tags(record.get("keywords")),
        "timestamp": as_time(meta.get("created_at") or record.get("created_at")),
        "metadata": present({name: v for name, v in record.items() if name not in _MAPPED}) | meta,
    }


def _links(entry: _Entry) -> Iterator[IncomingLink]:
    for link in as_list(entry.value.get("links")) if isinstance(entry.value, dict) else ():
        about = link if isinstance(link, dict) else {"key": link}
        target = as_text(next((about[name] for name in _TARGET_NAMES if name in about), None))
        key = target.removeprefix(f"{entry.namespace}:")

        yield IncomingLink(
            place=f"{entry.place}, link to {target}",
            source=_identity(entry.namespace, entry.key, entry.table),
            target=_identity(entry.namespace, key, entry.table),
            type=as_name(about.get("type") or about.get("link_type")) or "related",
            weight=as_weight(about.get("weight")),
        )


def _identity(namespace: str, key: str, table: str = "keyv") -> str:
    """The same in both tools, as one took over the other's memories."""
    return f"keyv:{namespace}:{key}" if table == "keyv" else f"keyv/{table}:{namespace}:{key}"
