"""The `DatabaseUpkeep` contract on PostgreSQL, whose autovacuum does most of it anyway."""

from collections.abc import Iterator

from bethink import Storage
from bethink.contracts.upkeep import Counts
from bethink_support.sql.statements import quoted


class PostgresUpkeep:
    """As queries, since VACUUM cannot run in a transaction."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def optimize(self, dry_run: bool) -> Iterator[Counts]:
        return self._on_each_table("ANALYZE", dry_run)

    def reclaim(self, dry_run: bool) -> Iterator[Counts]:
        return self._on_each_table("VACUUM", dry_run)

    def scrub(self) -> list[str]:
        for table in self._storage.tables():
            self._storage.query(f"VACUUM (FULL, ANALYZE) {quoted(table)}")

        return ["PostgreSQL's write-ahead log, replicas and own backups are out of Bethink's reach"]

    def _on_each_table(self, command: str, dry_run: bool) -> Iterator[Counts]:
        for table in self._storage.tables():
            if not dry_run:
                self._storage.query(f"{command} {quoted(table)}")
            yield {"tables": 1}
