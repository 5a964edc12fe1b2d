"""The memory plugin's part of `bethink doctor`."""

from collections import defaultdict
from collections.abc import Iterator

from bethink import Check, Finding, Host, Storage
from bethink.contracts.storage import Row
from bethink_plugins.memory.indexing.indexer import Indexer
from bethink_plugins.memory.indexing.repair import IndexRepair
from bethink_plugins.memory.records.facets import facets_of
from bethink_plugins.memory.records.repository import Records
from bethink_plugins.memory.schema import note_change
from bethink_plugins.memory.upkeep.quarantine import Quarantine, damage_of

_PAGE = 100
_MOST_NAMED = 20
_SAMPLED_VECTORS = 20
_gone = "NOT EXISTS (SELECT 1 FROM memories AS m WHERE m.seq = {})".format
_ORPHANS = {
    "links": f"memory_links WHERE {_gone('memory_links.source')} OR {_gone('memory_links.target')}",
    "versions": f"memory_versions WHERE {_gone('memory_versions.seq')}",
    "filter rows": f"memory_facets WHERE {_gone('memory_facets.seq')}",
}


class MemoryChecks:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._storage = host.use(Storage)
        self._records = host.use(Records)

    def __iter__(self) -> Iterator[Check]:
        yield Check("checksums", self.checksums)
        yield Check("links", self._orphans)
        yield Check("indexes", self._indexes)
        yield Check("quarantine", self._quarantine)

    def checksums(self, fix: bool) -> list[Finding]:
        damaged: dict[int, str] = {}
        unfiltered: list[int] = []
        last = 0

        while last := self._check_page(last, damaged, unfiltered):
            pass

        for seq in damaged if fix else ():
            self._host.use(Quarantine).admit(seq)
        for seq in unfiltered if fix else ():
            with self._storage.transaction():
                for stored in self._records.by_seq([seq]).values():
                    self._records.renew_facets(stored)
                note_change(self._storage)

        problems = list(damaged.values())
        if len(problems) > _MOST_NAMED:
            problems[_MOST_NAMED:] = [f"{len(problems) - _MOST_NAMED:,} more memories are damaged"]
        if unfiltered:
            problems.append(f"Memories that filters would miss: {len(unfiltered):,}")

        return [Finding(problem=problem, fixed=fix) for problem in problems]

    def _check_page(self, after: int, damaged: dict[int, str], unfiltered: list[int]) -> int:
        """Returns the last seq that it saw, or 0."""
        with self._storage.snapshot():
            page = self._records.raw("WHERE seq > ? ORDER BY seq LIMIT ?", [after, _PAGE])
            seqs = [raw.seq for raw in page]
            versions = self._rows_of("checksum, body FROM memory_versions", seqs)
            facets = self._rows_of("name, text, number FROM memory_facets", seqs)

        for raw in page:
            if reason := damage_of(raw, versions[raw.seq]):
                damaged[raw.seq] = f"{reason}: {raw.columns['id']}"
            elif facets_of(raw.unpacked().memory) != set(facets[raw.seq]):
                unfiltered.append(raw.seq)

        return seqs[-1] if seqs else 0

    def _rows_of(self, select: str, seqs: list[int]) -> dict[int, list[Row]]:
        rows = defaultdict(list)
        for row in self._storage.query(f"SELECT seq, {select} WHERE seq IN ?", [seqs]):
            rows[row[0]].append(row[1:])

        return rows

    def _orphans(self, fix: bool) -> Iterator[Finding]:
        for what, rows in _ORPHANS.items():
            [(count,)] = self._storage.query(f"SELECT count(*) FROM {rows}")
            if count and fix:
                self._storage.execute(f"DELETE FROM {rows}")
            if count:
                yield Finding(problem=f"Orphaned {what}: {count:,}", fixed=fix)

    def _indexes(self, fix: bool) -> Iterator[Finding]:
        repairs = self._host.use(IndexRepair).run(fix=fix)
        counts = {
            "keyword": repairs.keywords,
            "passage": repairs.passages,
            "vector": repairs.vectors,
        }

        for what, count in counts.items():
            if count:
                yield Finding(problem=f"Missing or orphaned {what} rows: {count:,}", fixed=fix)

        if not repairs.vectors and not self._vectors_are_sound():
            if fix:
                self._host.use(Indexer).rebuild(embed=False)
            yield Finding(problem="The vector index gives wrong answers", fixed=fix)

    def _vectors_are_sound(self) -> bool:
        """Most of a sample must find itself. An approximate index may miss a few."""
        from bethink_plugins.memory.indexing.encoding import unpack_vectors

        outbox = self._host.use(Indexer).vectors.outbox
        if not outbox.prepare_index() or outbox.waiting(1):
            return True

        sample = self._storage.query(
            "SELECT space, vector FROM index_passages WHERE id IN"
            " (SELECT id FROM index_passages ORDER BY id * 7919 % 10007 LIMIT ?)",
            [_SAMPLED_VECTORS],
        )
        found = (outbox.index.nearest(unpack_vectors([blob])[0], [s], 1) for s, blob in sample)
        right = sum(any(0.98 < cosine < 1.02 for _, cosine in hits) for hits in found)
        return right >= 0.7 * len(sample)

    def _quarantine(self, fix: bool) -> Iterator[Finding]:
        [(count,)] = self._storage.query("SELECT count(*) FROM memory_quarantine")
        if count:
            advice = "See `bethink quarantine`, and restore or delete them"
            yield Finding(problem=f"Memories in quarantine: {count:,}", advice=advice)
