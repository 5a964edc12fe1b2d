"""Helpers for plugins' erasers."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from bethink.contracts.purge import Item, Redact
from bethink.contracts.storage import Storage
from bethink.errors import ConflictError
from bethink_support.sql.text_tables import TextTable

# The name under which an eraser passes a text that was cut short, perhaps inside a secret.
PREVIEW = "preview"


def compound_id(*parts: str | int) -> str:
    """For an item that has no id of its own."""
    return json.dumps(parts, separators=(",", ":"))


def compound_prefix(*parts: str | int) -> str:
    """How every compound id begins that has these parts and then more."""
    return compound_id(*parts)[:-1] + ","


def parts_of(id: str) -> list[Any]:
    parts: list[Any] = json.loads(id)
    return parts


def event_item(session: str, at: int, id: str) -> Item:
    """An event of a session's timeline. `at` is in microseconds."""
    return Item("event", compound_id(session, at, id))


def redact_json(value: Any, redact: Redact, name: str = "") -> Any:
    """The value with each of its strings redacted, the keys too."""
    if isinstance(value, str):
        return redact(value, name)
    if isinstance(value, list):
        return [redact_json(inner, redact, name) for inner in value]
    if not isinstance(value, dict):
        return value

    redacted: dict[str, Any] = {}
    for key, inner in value.items():
        new_key = redact(key, "")
        # Two secret keys may have become one marker.
        new_key = f"{new_key} {len(redacted)}" if new_key in redacted else new_key
        redacted[new_key] = redact_json(inner, redact, key)

    return redacted


def rewrite_rows(
    storage: Storage,
    table: str | TextTable,
    key: Sequence[str],
    columns: Mapping[str, Callable[[Any, Redact], Any]],
    redactor: Callable[..., Redact],
    where: str = "1 = 1",
) -> list[tuple[Any, ...]]:
    """Redact some columns, each by its own function, and give the keys of the rows that changed.

    `redactor` takes a row's key. NULL is left alone.
    """
    name, changed = table if isinstance(table, str) else table.name, []
    by_key = f"WHERE {' = ? AND '.join(key)} = ?"

    for page in storage.scan(f"SELECT {', '.join([*key, *columns])} FROM {name} WHERE {where}"):
        for row in page:
            its_key, old = row[: len(key)], row[len(key) :]
            redact, pairs = redactor(*its_key), zip(columns.values(), old, strict=True)
            new = tuple(value and apply(value, redact) for apply, value in pairs)
            if new != old:
                changed.append((*new, *its_key))

    if changed:
        storage.execute_many(f"UPDATE {name} SET {' = ?, '.join(columns)} = ? {by_key}", changed)

    keys = [row[len(columns) :] for row in changed]
    if isinstance(table, TextTable):
        for its_key in keys:
            table.renew(storage, by_key, its_key)

    return keys


def as_text(value: str, redact: Redact) -> str:
    return redact(value, "")


def as_preview(value: str, redact: Redact) -> str:
    return redact(value, PREVIEW)


def as_bytes(value: bytes, redact: Redact) -> bytes:
    return redact(value.decode(errors="surrogateescape"), "").encode(errors="surrogateescape")


def as_json(value: str | bytes, redact: Redact) -> str | bytes:
    old = json.loads(value)
    if (new := redact_json(old, redact)) == old:
        return value

    text = json.dumps(new, ensure_ascii=False, separators=(",", ":"))
    return text.encode() if isinstance(value, bytes) else text


def refuse_if_purged(actions: set[Any]) -> None:
    """For a loader. `actions` are those that `Purges` has on record for the item."""
    if "purged" in actions:
        raise ConflictError("It has been purged here")
    if "redacted" in actions:
        raise ConflictError("Some of its text has been purged here, so no other copy is taken in")
