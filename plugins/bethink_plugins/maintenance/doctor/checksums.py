"""Finds altered bytes in the tables that plugins have declared to hold text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bethink import Finding, Storage
from bethink.contracts.upkeep import Backups
from bethink_support.sql.text_repair import keep_what_is_left, take_from_backup
from bethink_support.sql.text_tables import TextRow, TextTable

_MAX_LISTED = 20


@dataclass(frozen=True)
class Checksums:
    storage: Storage
    tables: Sequence[TextTable]
    backups: Backups | None

    def fill(self) -> bool:
        """For rows from an older version or its backups. True if there may be more."""
        return any(table.fill(self.storage) for table in self.tables)

    def check(self, fix: bool) -> Iterator[Finding]:
        for table in (table for table in self.tables if not table.has_own_checks):
            altered = (row for row in table.rows(self.storage) if not table.is_intact(row))
            problems = [self._problem(table, row, fix) for row in altered]

            if (more := len(problems) - _MAX_LISTED) > 0:
                problems[_MAX_LISTED:] = [f"{more:,} more rows of {table.name} are damaged"]

            yield from (Finding(problem=problem, fixed=fix) for problem in problems)

    def _problem(self, table: TextTable, row: TextRow, fix: bool) -> str:
        problem = f"Checksum mismatch in a {table.noun}: {' '.join(map(str, row.key))}"
        if not fix:
            return problem
        if take_from_backup(table, row, self.storage, self.backups):
            return f"{problem}; it is restored from a backup"

        keep_what_is_left(table, row, self.storage)
        return f"{problem}; no backup has it, so it is kept as it now reads"
