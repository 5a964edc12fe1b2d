"""The `DatabaseUpkeep` contract on SQLite."""

from collections.abc import Iterator

from bethink.contracts.upkeep import Counts
from bethink_plugins.storage.sqlite.segment_merger import SegmentMerger
from bethink_plugins.storage.sqlite.storage import SqliteStorage
from bethink_plugins.storage.sqlite.text_index import has_index

_PAGES_PER_STEP = 500
_REWRITE = "PRAGMA temp_store = FILE; VACUUM"


class SqliteUpkeep:
    def __init__(self, storage: SqliteStorage) -> None:
        self._storage = storage

    def optimize(self, dry_run: bool) -> Iterator[Counts]:
        """No ANALYZE: the queries are written for the plans that SQLite makes without it."""
        merger = SegmentMerger(self._storage)
        if not has_index(self._storage) or (segments := len(merger.segments())) < 2:
            return

        for _ in () if dry_run else merger.merge_all():
            yield {}
        yield {"segmentsMerged": segments}

    def reclaim(self, dry_run: bool) -> Iterator[Counts]:
        [(page_size,)] = self._storage.query("PRAGMA page_size")

        if dry_run:
            yield {"bytesFreed": self._free_pages() * page_size}
            return

        while free := self._free_pages():
            self._storage.execute(f"PRAGMA incremental_vacuum({_PAGES_PER_STEP})")
            if (freed := free - self._free_pages()) <= 0:
                break
            yield {"bytesFreed": freed * page_size}

        self._storage.outside_a_transaction("PRAGMA wal_checkpoint(PASSIVE)")

    def scrub(self) -> list[str]:
        # FTS5 only marks what is deleted, until it writes the segment again.
        if has_index(self._storage):
            self._storage.execute("INSERT INTO index_fts (index_fts) VALUES ('optimize')")

        try:
            self._storage.outside_a_transaction(_REWRITE)
        finally:
            self._storage.outside_a_transaction("PRAGMA temp_store = MEMORY")

        [(is_busy, *_)] = self._storage.outside_a_transaction("PRAGMA wal_checkpoint(TRUNCATE)")
        warning = "A long read kept the old pages alive; purge again when it has ended"
        return [warning] if is_busy else []

    def _free_pages(self) -> int:
        return int(self._storage.query("PRAGMA freelist_count")[0][0])
