"""Keyv's SQLite table, and the tables of kv-memory, which succeeded it."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from bethink import IncomingLink, IncomingMemory, Skipped
from bethink.contracts.importing import Incoming, Source
from bethink_plugins.importers.databases import Database, has_table, opened
from bethink_plugins.importers.values import (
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
_MAPPED = ("summary", "text", "keywords", "links", "meta")
_TARGET_NAMES = ("key", "to", "target", "to_key", "id")


class _Entry(NamedTuple):
    place: str
    namespace: str
    key: str
    value: Any


def is_keyv(path: Path) -> bool:
    return has_table(path, "keyv", "key", "value")


def is_kv_memory(path: Path) -> bool:
    return has_table(path, "memories", "key", "summary", "text", "meta")


def read_keyv(source: Source) -> Iterator[Incoming]:
    with opened(source.path) as database:
        for entry in _keyv_entries(source.path, database):
            yield entry if isinstance(entry, Skipped) else _memory(entry, "keyv")

        for entry in _keyv_entries(source.path, database):
            yield from () if isinstance(entry, Skipped) else _links(entry)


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


def _keyv_entries(path: Path, database: Database) -> Iterator[_Entry | Skipped]:
    for row in database.rows("keyv"):
        whole, wrapped = as_text(row["key"]), parsed(row["value"])
        namespace, _, key = whole.partition(":") if ":" in whole else ("keyv", "", whole)
        place = f"{path}, key {whole}"

        if not (isinstance(wrapped, dict) and "value" in wrapped):
            yield Skipped(place, 'Its value is no JSON of the form {"value": ...}')
        elif (
            isinstance(expires := wrapped.get("expires"), int | float)
            and expires < 1000 * time.time()
        ):
            yield Skipped(place, f"It expired at {as_time(expires) or expires}")
        else:
            yield _Entry(place, namespace, key, _unescaped(wrapped["value"]))


def _unescaped(value: Any, depth: int = 0) -> Any:
    """Keyv's serialiser puts another colon before a string that starts with one."""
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
    value = entry.value
    metadata = {} if entry.namespace == "keyv" else {"namespace": entry.namespace}
    fields: dict[str, Any] = {
        "eventType": "note",
        "key": entry.key,
        "source": tool,
        "importance": _IMPORTANCE,
    }

    if (
        isinstance(value, dict)
        and (text := as_text(value.get("text")).strip() or as_text(value.get("summary"))).strip()
    ):
        meta = (
            value["meta"]
            if isinstance(value.get("meta"), dict)
            else present({"meta": value.get("meta")})
        )
        metadata |= present({name: v for name, v in value.items() if name not in _MAPPED}) | meta
        fields |= {
            "content": text,
            "summary": as_text(value.get("summary")) if value.get("text") else None,
            "tags": as_tags(value.get("keywords")),
            "timestamp": as_time(meta.get("created_at") or value.get("created_at")),
        }
    elif isinstance(value, str):
        fields["content"] = value
    elif value is not None:
        fields |= {"content": f"{entry.key}: {as_text(value)[:2000]}", "value": value}

    if not fields.get("content", "").strip():
        return Skipped(entry.place, "Its value is empty")

    identity = _identity(entry.namespace, entry.key)
    return IncomingMemory(
        place=entry.place,
        identity=identity,
        fields=fields | {"metadata": metadata, "summary": fields.get("summary") or None},
    )


def _links(entry: _Entry) -> Iterator[IncomingLink]:
    for link in as_list(entry.value.get("links")) if isinstance(entry.value, dict) else ():
        about = link if isinstance(link, dict) else {"key": link}
        target = as_text(next((about[name] for name in _TARGET_NAMES if name in about), None))

        yield IncomingLink(
            place=f"{entry.place}, link to {target}",
            source=_identity(entry.namespace, entry.key),
            target=_identity(entry.namespace, target.removeprefix(f"{entry.namespace}:")),
            type=as_name(about.get("type") or about.get("link_type")) or "related",
            weight=as_weight(about.get("weight")),
        )


def _identity(namespace: str, key: str) -> str:
    """The same in both tools, as one took over the other's memories."""
    return f"keyv:{namespace}:{key}"
