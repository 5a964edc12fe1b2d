"""Repairs a row of a `TextTable` whose text no longer fits its checksum."""

from contextlib import suppress
from typing import Any

import msgspec

from bethink.contracts.storage import Row, Storage
from bethink.contracts.upkeep import Backups
from bethink_support.sql.text_tables import Format, TextRow, TextTable


def take_from_backup(
    table: TextTable, row: TextRow, storage: Storage, backups: Backups | None
) -> bool:
    """False if no backup has the text that the checksum was made of."""
    select = f"SELECT {', '.join(table.columns)} FROM {table.name} WHERE {table.by_key}"

    for _, copies in backups.ask_each(select, row.key) if backups else ():
        for values in copies or ():
            # A text that is still the backup's shows that the checksum is what was damaged.
            if table.checksum(*values) == row.checksum or values == row.values:
                _replace(table, row, values, storage)
                return True

    return False


def keep_what_is_left(table: TextTable, row: TextRow, storage: Storage) -> None:
    _replace(table, row, tuple(map(_readable, table.columns.values(), row.values)), storage)


def _replace(table: TextTable, row: TextRow, values: Row, storage: Storage) -> None:
    with storage.transaction():
        if table.select(storage, f"WHERE {table.by_key}", row.key) == [row]:
            table.write(storage, row.key, values)


def _readable(format: Format, value: object) -> object:
    if value is None:
        return None

    # SQLite lets damage leave any type in a column.
    data = value if isinstance(value, bytes) else str(value).encode()
    text = data.decode(errors="replace")

    match format:
        case Format.TEXT:
            return text
        case Format.UTF8_BLOB:
            return text.encode()
        case Format.JSON_STRING:
            return _as_json(text, str, text).decode()
        case Format.JSON_OBJECT:
            return _as_json(text, dict, {"damaged": text})
        case Format.BYTES:
            return data


def _as_json(text: str, kind: type[Any], otherwise: object) -> bytes:
    with suppress(msgspec.DecodeError):
        return msgspec.json.encode(msgspec.json.decode(text, type=kind))

    return msgspec.json.encode(otherwise)
