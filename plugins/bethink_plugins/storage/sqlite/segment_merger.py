"""Merges FTS5's segments in quiet moments. Each commit adds one, and each slows every lookup."""

from collections.abc import Iterator

from bethink import Storage

_MOST_SEGMENTS = 8
_PAGES_PER_STEP = 100


class SegmentMerger:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._seen: set[int] = set()
        self._merging = False

    def step(self) -> bool:
        """True while there is more to merge."""
        if self._merging:
            self._merging = self._merge(_PAGES_PER_STEP)
            return self._merging

        segments = self.segments()
        is_quiet, self._seen = segments == self._seen, segments

        if is_quiet and len(segments) > _MOST_SEGMENTS:
            self._merging = self._merge(-_PAGES_PER_STEP)  # a negative number takes in every level

        return self._merging

    def segments(self) -> set[int]:
        return {id for (id,) in self._storage.query("SELECT DISTINCT segid FROM index_fts_idx")}

    def merge_all(self) -> Iterator[None]:
        pages = -_PAGES_PER_STEP
        while self._merge(pages):
            pages = _PAGES_PER_STEP
            yield

    def _merge(self, pages: int) -> bool:
        """Whether it did anything: the command itself counts as one change."""
        with self._storage.transaction():
            [(before,)] = self._storage.query("SELECT total_changes()")
            sql = "INSERT INTO index_fts (index_fts, rank) VALUES ('merge', ?)"
            self._storage.execute(sql, [pages])
            [(after,)] = self._storage.query("SELECT total_changes()")

        return bool(after - before > 1)
