"""Tables that hold users' text. Each row has a checksum of it, in the column `text_checksum`."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import msgspec

from bethink.contracts.storage import Migration, Params, Row, Storage, Table

_PAGE = 100


class Format(Enum):
    TEXT = auto()
    UTF8_BLOB = auto()
    # A TEXT column with a JSON string.
    JSON_STRING = auto()
    # A BLOB column with a JSON object.
    JSON_OBJECT = auto()
    BYTES = auto()


class TextRow(NamedTuple):
    key: Row
    values: Row
    # None in a row from before there were checksums.
    checksum: int | None


@dataclass(frozen=True, kw_only=True)
class TextTable(Table):
    """Declare it in `bethink_tables`, and `bethink doctor` looks after its text."""

    # What a row is, such as "chat message".
    noun: str
    key: tuple[str, ...]
    columns: Mapping[str, Format]
    # If so, its plugin has checks of its own, and the doctor only adds missing checksums.
    has_own_checks: bool = False
    # Undoes an encoding that may change while the text stays, such as compression.
    plain: Callable[[object], object] = lambda value: value

    def add_checksums(self) -> Migration:
        return Migration(
            f"add_checksums_to_{self.name}",
            f"ALTER TABLE {self.name} ADD COLUMN text_checksum INTEGER;"
            f" CREATE INDEX {self.name}_without_checksum ON {self.name} (text_checksum)"
            " WHERE text_checksum IS NULL",
        )

    def checksum(self, *values: object) -> int:
        """Of a row's text columns, in their order."""
        return zlib.crc32(msgspec.msgpack.encode([self.plain(value) for value in values]))

    def is_intact(self, row: TextRow) -> bool:
        return row.checksum in (None, self.checksum(*row.values))

    @property
    def by_key(self) -> str:
        return " AND ".join(f"{column} = ?" for column in self.key)

    def select(self, storage: Storage, clauses: str, params: Params = ()) -> list[TextRow]:
        names, width = ", ".join([*self.key, *self.columns]), len(self.key)
        rows = storage.query(f"SELECT {names}, text_checksum FROM {self.name} {clauses}", params)
        return [TextRow(row[:width], row[width:-1], row[-1]) for row in rows]

    def rows(self, storage: Storage) -> Iterator[TextRow]:
        """A page at a time, so that the caller may write in between."""
        key = ", ".join(self.key)
        after = f"WHERE ({key}) > ({', '.join('?' * len(self.key))})"
        in_order = f"ORDER BY {key} LIMIT {_PAGE}"
        page = self.select(storage, in_order)

        while page:
            yield from page
            page = self.select(storage, f"{after} {in_order}", page[-1].key)

    def write(self, storage: Storage, key: Params, values: Sequence[object]) -> None:
        changes = " = ?, ".join([*self.columns, "text_checksum"])
        update = f"UPDATE {self.name} SET {changes} = ? WHERE {self.by_key}"
        storage.execute(update, [*values, self.checksum(*values), *key])

    def renew(self, storage: Storage, clauses: str, params: Params = ()) -> int:
        """Give these rows the checksums of their present text. Returns how many they are."""
        with storage.transaction():
            rows = self.select(storage, clauses, params)
            storage.execute_many(
                f"UPDATE {self.name} SET text_checksum = ? WHERE {self.by_key}",
                [(self.checksum(*row.values), *row.key) for row in rows],
            )

        return len(rows)

    def fill(self, storage: Storage) -> bool:
        """Add some of the missing checksums. False if none was missing."""
        missing = "WHERE text_checksum IS NULL LIMIT ?"
        return bool(self.select(storage, missing, [1]) and self.renew(storage, missing, [_PAGE]))
