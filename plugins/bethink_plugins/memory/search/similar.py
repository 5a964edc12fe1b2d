"""Names the memories that a new one resembles. By words, so that no capture waits for a model."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from bethink import Storage, TextIndex
from bethink.contracts.memory import Similar
from bethink_plugins.memory.indexing.term_sets import (
    hashes_beyond,
    hashes_in,
    resemblance,
    term_hash,
)
from bethink_plugins.memory.records.repository import MemoryRepository
from bethink_plugins.memory.records.spaces import Visibility
from bethink_plugins.memory.search.patience import start_within
from bethink_plugins.memory.text.fields import other_keywords, preview
from bethink_support.attribution import source_of
from bethink_support.terms import STOP_TERMS, count_terms

_TERMS_SEARCHED = 8
_POSTINGS = 60
_CANDIDATES = 6
_SHOWN = 3
_THRESHOLD = 0.6


@dataclass
class SimilarFinder:
    storage: Storage
    records: MemoryRepository
    text_index: TextIndex | None

    def start(
        self, visible: Visibility, content_terms: Counter[str], written: Collection[int]
    ) -> Callable[[], list[Similar]]:
        """Looks in another thread, and returns what waits for it.

        Without the memories being `written`, the answer is the same before and after their commit.
        """
        wait = start_within(1, None, partial(self._find, visible, content_terms, written))
        return lambda: wait() or []

    def _find(
        self, visible: Visibility, content_terms: Counter[str], written: Collection[int]
    ) -> list[Similar]:
        terms = [term for term in content_terms if term not in STOP_TERMS]
        hashes = frozenset(map(term_hash, terms))

        select = "SELECT seq, terms FROM index_documents WHERE seq IN ?"
        indexed = dict(
            self.storage.query(select, [self._sharing_rare_terms(visible, terms, written)])
        )
        # The index's terms include tags and the like, so this only narrows the field.
        likely = [
            seq
            for seq, packed in indexed.items()
            if len(hashes.intersection(hashes_in(packed))) >= 0.4 * len(hashes)
        ]
        close = []

        for seq, stored in self.records.by_seq(likely).items() if likely else ():
            theirs = hashes_beyond(indexed[seq], count_terms(other_keywords(stored.memory)))
            if (share := resemblance(hashes, theirs)) >= _THRESHOLD:
                close.append((share, seq, stored.memory))

        best = sorted(close, key=lambda entry: entry[:2], reverse=True)[:_SHOWN]
        return [Similar(id=m.id, preview=preview(m), source=source_of(m)) for _, _, m in best]

    def _sharing_rare_terms(
        self, visible: Visibility, terms: list[str], written: Collection[int]
    ) -> list[int]:
        if self.text_index is None:
            return []

        # Long terms are mostly rare, and counting them all would take longer than the write.
        longest = sorted(terms, key=len, reverse=True)[:_TERMS_SEARCHED]
        shared: defaultdict[int, float] = defaultdict(float)

        for space in visible.finding_spaces:
            for found in self.text_index.postings(space, longest, _POSTINGS + len(written)):
                ids = sorted(set(found).difference(written))[-_POSTINGS:]
                for seq in ids:
                    shared[seq] += 1 + 2 / len(ids)

        return sorted(shared, key=lambda seq: (shared[seq], seq))[-_CANDIDATES:]
