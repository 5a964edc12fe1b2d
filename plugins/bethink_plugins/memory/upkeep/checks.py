"""The memory plugin's part of `bethink doctor`."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from bethink import Check, Finding, Storage
from bethink.contracts.storage import Row
from bethink_plugins.memory.indexing.indexer import Indexer
from bethink_plugins.memory.indexing.repair import IndexRepair
from bethink_plugins.memory.records.facets import facets_of
from bethink_plugins.memory.records.repository import MemoryRepository
from bethink_plugins.memory.schema import bump_revision
from bethink_plugins.memory.upkeep.quarantine import Quarantine, find_damage

_PAGE = 100
_MAX_LISTED = 20
_SAMPLED_VECTORS = 20
_gone = "NOT EXISTS (SELECT 1 FROM memories AS m WHERE m.seq = {})".format
_ORPHANS = {
    "links": f"memory_links WHERE {_gone('memory_links.source')} OR {_gone('memory_links.target')}",
    "versions": f"memory_versions WHERE {_gone('memory_versions.seq')}",
    "filter rows": f"memory_facets WHERE {_gone('memory_facets.seq')}",
}


@dataclass
class MemoryChecks:
    storage: Storage
    records: MemoryRepository
    indexer: Indexer
    index_repair: IndexRepair
    quarantine: Quarantine

    def __iter__(self) -> Iterator[Check]:
        yield Check("checksums", self.checksums)
        yield Check("links", self._orphans)
        yield Check("indexes", self._indexes)
        yield Check("quarantine", self._count_quarantined)

    def checksums(self, fix: bool) -> list[Finding]:
        damaged: dict[int, str] = {}
        unfiltered: list[int] = []
        last = 0

        while last := self._check_page(last, damaged, unfiltered):
            pass

        for seq in damaged if fix else ():
            self.quarantine.isolate(seq)
        for seq in unfiltered if fix else ():
            with self.storage.transaction():
                for stored in self.records.by_seq([seq]).values():
                    self.records.renew_facets(stored)
                bump_revision(self.storage)

        problems = list(damaged.values())
        if len(problems) > _MAX_LISTED:
            problems[_MAX_LISTED:] = [f"{len(problems) - _MAX_LISTED:,} more memories are damaged"]
        if unfiltered:
            problems.append(f"Memories that filters would miss: {len(unfiltered):,}")

        return [Finding(problem=problem, fixed=fix) for problem in problems]

    def _check_page(self, after: int, damaged: dict[int, str], unfiltered: list[int]) -> int:
        """Returns the last seq that it saw, or 0."""
        with self.storage.snapshot():
            page = self.records.raw("WHERE seq > ? ORDER BY seq LIMIT ?", [after, _PAGE])
            seqs = [raw.seq for raw in page]
            versions = self._rows_of("checksum, body, text_checksum FROM memory_versions", seqs)
            checksums = self._rows_of("text_checksum FROM memories", seqs)
            facets = self._rows_of("name, text, number FROM memory_facets", seqs)

        for raw in page:
            if reason := find_damage(raw, checksums[raw.seq][0][0], versions[raw.seq]):
                damaged[raw.seq] = f"{reason}: {raw.columns['id']}"
            elif facets_of(raw.unpacked().memory) != set(facets[raw.seq]):
                unfiltered.append(raw.seq)

        return seqs[-1] if seqs else 0

    def _rows_of(self, select: str, seqs: list[int]) -> dict[int, list[Row]]:
        rows = defaultdict(list)
        for row in self.storage.query(f"SELECT seq, {select} WHERE seq IN ?", [seqs]):
            rows[row[0]].append(row[1:])

        return rows

    def _orphans(self, fix: bool) -> Iterator[Finding]:
        for what, rows in _ORPHANS.items():
            [(count,)] = self.storage.query(f"SELECT count(*) FROM {rows}")
            if count and fix:
                self.storage.execute(f"DELETE FROM {rows}")
            if count:
                yield Finding(problem=f"Orphaned {what}: {count:,}", fixed=fix)

    def _indexes(self, fix: bool) -> Iterator[Finding]:
        repairs = self.index_repair.run(fix=fix)
        counts = (repairs.keywords, repairs.passages, repairs.vectors)

        for what, count in zip(("keyword", "passage", "vector"), counts, strict=True):
            if count:
                yield Finding(problem=f"Missing or orphaned {what} rows: {count:,}", fixed=fix)

        if not repairs.vectors and not self._vectors_are_correct():
            if fix:
                self.indexer.rebuild(embed=False)
            yield Finding(problem="The vector index gives wrong answers", fixed=fix)

    def _vectors_are_correct(self) -> bool:
        """Most of a sample must find itself. An approximate index may miss a few."""
        from bethink_plugins.memory.indexing.encoding import unpack_vectors

        outbox = self.indexer.vectors.outbox
        if not outbox.prepare_index() or outbox.waiting(1):
            return True

        sample = self.storage.query(
            "SELECT space, vector FROM index_passages WHERE id IN"
            " (SELECT id FROM index_passages ORDER BY id * 7919 % 10007 LIMIT ?)",
            [_SAMPLED_VECTORS],
        )
        found = (outbox.index().nearest(unpack_vectors([blob])[0], [s], 1) for s, blob in sample)
        right = sum(any(0.98 < cosine < 1.02 for _, cosine in hits) for hits in found)
        return right >= 0.7 * len(sample)

    def _count_quarantined(self, fix: bool) -> Iterator[Finding]:
        [(count,)] = self.storage.query("SELECT count(*) FROM memory_quarantine")
        if count:
            advice = "See `bethink quarantine`, and restore or delete them"
            yield Finding(problem=f"Memories in quarantine: {count:,}", advice=advice)
