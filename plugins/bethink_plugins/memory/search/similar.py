"""Names the memories that a new one resembles. By words, so that no capture waits for a model."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain

from bethink import Storage, TextIndex
from bethink.contracts.memory import Similar
from bethink_plugins.memory.indexing.term_sets import (
    hashes_beyond,
    hashes_in,
    resemblance,
    term_hash,
)
from bethink_plugins.memory.records.repository import MemoryRepository
from bethink_plugins.memory.text.fields import other_keywords, preview
from bethink_support.attribution import source_of
from bethink_support.terms import STOP_TERMS, count_terms

_TERMS_SEARCHED = 6
_POSTINGS = 60
_CANDIDATES = 6
_SHOWN = 3
_THRESHOLD = 0.6
# Reading the terms of a huge value would take longer than the write.
_LONGEST_EXTRA = 10_000

Postings = list[Sequence[int]]


@dataclass
class SimilarFinder:
    storage: Storage
    records: MemoryRepository
    text_index: TextIndex | None

    def find(
        self, spaces: list[int], content_terms: Counter[str], written: Collection[int]
    ) -> list[Similar]:
        """Leaves out what was written or replaced, and so is the same before and after a commit."""
        terms = [term for term in content_terms if term not in STOP_TERMS]
        return self._compare(terms, _sharing_most(self._postings(spaces, terms), written))

    def _postings(self, spaces: list[int], terms: list[str]) -> Postings:
        if (index := self.text_index) is None:
            return []

        # Long terms are mostly rare, and counting them all would take longer than the write.
        longest = sorted(terms, key=len, reverse=True)[:_TERMS_SEARCHED]
        return [ids for space in spaces for ids in index.postings(space, longest, _POSTINGS)]

    def _compare(self, terms: list[str], seqs: list[int]) -> list[Similar]:
        hashes = frozenset(map(term_hash, terms))
        rows = self.storage.query("SELECT seq, terms FROM index_documents WHERE seq IN ?", [seqs])
        # The index's terms include tags and the like, so this is the most that each can reach.
        likely = {
            seq: packed
            for seq, packed in rows
            if resemblance(hashes, hashes.intersection(hashes_in(packed))) >= _THRESHOLD
        }
        close = []

        for seq, stored in self.records.by_seq(list(likely)).items() if likely else ():
            if stored.memory.size > 50 * len(terms) + _LONGEST_EXTRA:
                continue

            theirs = hashes_beyond(likely[seq], count_terms(other_keywords(stored.memory)))
            if (share := resemblance(hashes, theirs)) >= _THRESHOLD:
                close.append((share, seq, stored.memory))

        best = sorted(close, key=lambda entry: entry[:2], reverse=True)[:_SHOWN]
        return [Similar(id=m.id, preview=preview(m), source=source_of(m)) for _, _, m in best]


def _sharing_most(postings: Postings, written: Collection[int]) -> list[int]:
    """A tie goes to the one with the rarest term, and then to the newest."""
    others = [[seq for seq in ids if seq not in written] for ids in postings]
    others.sort(key=len)
    shared = Counter(chain.from_iterable(others))
    return [seq for seq, _ in shared.most_common(_CANDIDATES)]
