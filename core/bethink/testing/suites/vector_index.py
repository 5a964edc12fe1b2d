import numpy as np
import pytest

from bethink.contracts.embedding import Floats
from bethink.contracts.host import Host
from bethink.contracts.indexes import VectorIndex
from bethink.testing.instance import Instance
from bethink.testing.suites.base import Opener, Suite

_WIDTH = 96


def _vectors(count: int, seed: int = 0, width: int = _WIDTH, lean: float = 0) -> Floats:
    """Like embeddings, they vary in fewer ways than they have dimensions."""
    directions = np.random.default_rng(width).normal(size=(16, width))
    vectors = (np.random.default_rng(seed).normal(size=(count, 16)) + lean) @ directions
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.float32)


def _fill(index: VectorIndex, first: int, space: int, vectors: Floats) -> None:
    index.add(range(first, first + len(vectors)), [space] * len(vectors), vectors)


def _nearest(index: VectorIndex, vector: Floats, spaces: list[int], k: int) -> list[int]:
    return [id for id, _ in index.nearest(vector, spaces, k)]


class VectorIndexSuite(Suite):
    @pytest.fixture
    def index(self, host: Host) -> VectorIndex:
        index = host.use(VectorIndex)
        index.reset("first", _WIDTH)
        return index

    def test_a_new_index_has_no_generation(self, host: Host) -> None:
        assert host.use(VectorIndex).generation() is None

    def test_an_empty_index_finds_nothing(self, index: VectorIndex) -> None:
        assert index.nearest(_vectors(1)[0], [1], 5) == []
        assert list(index.ids(0, 99)) == []

    def test_hits_carry_their_cosines_best_first(self, index: VectorIndex) -> None:
        vectors, [query] = _vectors(30), _vectors(1, seed=1)
        _fill(index, 0, 1, vectors)
        cosines = vectors @ query

        hits = index.nearest(query, [1], 5)

        assert [id for id, _ in hits] == np.argsort(-cosines)[:5].tolist()
        assert [c for _, c in hits] == pytest.approx([cosines[id] for id, _ in hits], abs=0.002)
        assert len(index.nearest(query, [1], 100)) == 30

    def test_only_the_named_spaces_are_searched(self, index: VectorIndex) -> None:
        vectors = _vectors(3)
        index.add([1, 2, 2**40], [1, 2, 3], vectors)

        assert _nearest(index, vectors[2], [1, 3], 10) == [2**40, 1]
        assert _nearest(index, vectors[2], [4], 10) == _nearest(index, vectors[2], [], 10) == []

    def test_another_space_cannot_crowd_out_results(self, index: VectorIndex) -> None:
        near, far = _vectors(4100, lean=3), _vectors(20, lean=-3)
        _fill(index, 100, 1, near)
        _fill(index, 0, 2, far)

        assert _nearest(index, near[0], [2], 10) == np.argsort(-(far @ near[0]))[:10].tolist()

    def test_a_large_space_keeps_the_exact_top_ten(self, index: VectorIndex) -> None:
        vectors, queries = _vectors(6000), _vectors(20, seed=1)
        _fill(index, 0, 1, vectors)

        kept = [
            np.isin(np.argsort(-(vectors @ query))[:10], _nearest(index, query, [1], 50)).mean()
            for query in queries
        ]

        assert np.mean(kept) >= 0.98
        assert len(set(_nearest(index, queries[0], [1], 4500))) == 4500

    def test_writes_are_safe_to_repeat(self, index: VectorIndex) -> None:
        vectors = _vectors(4)

        for _ in range(2):
            _fill(index, 1, 1, vectors)
        for _ in range(2):
            index.remove([2, 99])

        assert sorted(_nearest(index, vectors[1], [1], 10)) == [1, 3, 4]
        assert sorted(index.ids(1, 3)) == [1, 3]

    def test_results_are_full_after_the_nearest_are_removed(self, index: VectorIndex) -> None:
        near, far = _vectors(900, lean=3), _vectors(20, lean=-3)
        _fill(index, 0, 1, np.concatenate([far, near]))
        assert min(_nearest(index, near[0], [1], 10)) >= 20

        index.remove(range(20, 920))

        assert _nearest(index, near[0], [1], 10) == np.argsort(-(far @ near[0]))[:10].tolist()

    def test_a_reset_drops_everything_and_can_change_the_width(self, index: VectorIndex) -> None:
        _fill(index, 0, 1, _vectors(5))
        assert len(_nearest(index, _vectors(1)[0], [1], 10)) == 5

        index.reset("second", 20)
        _fill(index, 7, 1, narrow := _vectors(1, width=20))

        assert (index.generation(), _nearest(index, narrow[0], [1], 10)) == ("second", [7])

    def test_everything_outlives_a_close(
        self, index: VectorIndex, instance: Instance, open_again: Opener
    ) -> None:
        _fill(index, 0, 1, vectors := _vectors(5))
        index.remove([0])
        instance.close()

        again = open_again().host.use(VectorIndex)

        assert (again.generation(), sorted(again.ids(0, 9))) == ("first", [1, 2, 3, 4])
        assert _nearest(again, vectors[3], [1], 1) == [3]
