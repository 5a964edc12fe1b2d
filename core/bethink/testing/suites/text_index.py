from contextlib import suppress

import pytest

from bethink.contracts.host import Host
from bethink.contracts.indexes import TextIndex
from bethink.contracts.storage import Storage
from bethink.testing.suites.base import Opener, Suite

# Whatever the tokeniser can give, and words that mean something in a query language.
_AWKWARD = ["c++", "c#", "-rf", "--force", "a/b.py", "a::b", "记忆", "🙂", "or", "near", "x" * 64]


def _holding(index: TextIndex, term: str, space: int = 1, limit: int = 100) -> list[int]:
    return sorted(index.postings(space, [term], limit)[0])


class TextIndexSuite(Suite):
    @pytest.fixture
    def index(self, host: Host) -> TextIndex:
        index = host.use(TextIndex)
        index.put(1, 1, ["cat", "purr"])
        index.put(2, 1, ["cat", "catalog", "dog"])
        index.put(3, 11, ["cat", "cattl"])
        return index

    def test_answers_follow_the_order_of_the_terms(self, index: TextIndex) -> None:
        terms = ["dog", "absent", "cat"]

        assert index.count(1, terms) == [1, 0, 2]
        assert [sorted(ids) for ids in index.postings(1, terms, 10)] == [[2], [], [1, 2]]
        assert (index.count(1, []), index.postings(1, [], 10)) == ([], [])

    def test_spaces_are_apart(self, index: TextIndex) -> None:
        assert (_holding(index, "cat", 11), _holding(index, "cat", 2)) == ([3], [])
        assert index.count(11, ["cat", "dog"]) == [1, 0]

    def test_a_limit_keeps_the_highest_ids(self, index: TextIndex) -> None:
        for id in (2**40, 7, 9):
            index.put(id, 1, ["cat"])

        assert _holding(index, "cat", limit=2) == [9, 2**40]

    def test_terms_are_taken_as_they_are(self, index: TextIndex) -> None:
        for id, term in enumerate(_AWKWARD, 10):
            index.put(id, 1, [term])

        assert [_holding(index, term) for term in _AWKWARD] == [[id] for id in range(10, 21)]
        assert index.count(1, _AWKWARD) == [1] * len(_AWKWARD)
        assert index.count(1, ["c", "rf", "b.py", "记"]) == [0] * 4

    def test_putting_again_replaces(self, index: TextIndex) -> None:
        index.put(2, 1, ["cat", "bird"])

        assert index.count(1, ["cat", "dog", "bird"]) == [2, 0, 1]
        assert _holding(index, "dog") == []

    def test_a_removed_document_leaves_no_term(self, index: TextIndex) -> None:
        index.remove([2, 99])
        index.remove([])

        assert (_holding(index, "cat"), index.count(1, ["cat", "dog"])) == ([1], [1, 0])
        assert index.complete(1, "cat", 10) == ["cat"]

    def test_prefixes_are_completed_within_the_space(self, index: TextIndex) -> None:
        assert sorted(index.complete(1, "cat", 10)) == ["cat", "catalog"]
        assert len(index.complete(1, "cat", 1)) == 1
        assert index.complete(1, "c%", 10) == index.complete(1, "c_t", 10) == []

    def test_ids_include_documents_without_terms(self, index: TextIndex) -> None:
        index.put(4, 1, [])
        index.put(5, 1, ["cat"])

        assert sorted(index.ids(2, 4)) == [2, 3, 4]

    def test_a_huge_document_is_whole(self, index: TextIndex) -> None:
        terms = [f"{number:060d}" for number in range(20_000)]
        index.put(4, 1, terms)

        assert [_holding(index, term) for term in (terms[0], terms[-1])] == [[4], [4]]
        assert list(index.ids(4, 4)) == [4]

    def test_clearing_empties_it(self, index: TextIndex) -> None:
        index.clear()

        assert (list(index.ids(0, 9)), index.count(1, ["cat"])) == ([], [0])

    def test_writes_join_the_transaction(self, index: TextIndex, host: Host) -> None:
        with suppress(ZeroDivisionError), host.use(Storage).transaction():
            index.put(4, 1, ["cat"])
            index.remove([1])
            raise ZeroDivisionError

        assert (_holding(index, "cat"), index.count(1, ["purr"])) == ([1, 2], [1])

    def test_another_process_sees_writes(self, index: TextIndex, open_again: Opener) -> None:
        other = open_again().host.use(TextIndex)
        index.put(4, 1, ["cat"])

        assert _holding(other, "cat") == [1, 2, 4]
