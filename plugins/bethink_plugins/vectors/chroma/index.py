"""The `VectorIndex` contract on a Chroma collection."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from bethink import Storage, UnavailableError
from bethink.contracts.embedding import Floats
from bethink_plugins.vectors.chroma.client import ChromaClient

_HNSW = {"space": "ip", "ef_search": 200}
_OVERSAMPLING = 2


class ChromaIndex:
    """Each generation has its own collection, so stores can share a server and never clash."""

    def __init__(self, client: ChromaClient, storage: Storage) -> None:
        self._client = client
        self._storage = storage
        self._opened: Any = None
        self._opened_with: Any = None

    def reset(self, generation: str, dimensions: int) -> None:
        name = f"bethink-{secrets.token_hex(8)}"

        with self._client.connected() as client, self._storage.transaction():
            client.create_collection(name, configuration={"hnsw": _HNSW}, embedding_function=None)

            for (old,) in self._storage.execute("DELETE FROM index_chroma RETURNING collection"):
                with suppress(_not_found()):
                    client.delete_collection(old)

            self._storage.execute("INSERT INTO index_chroma VALUES (?, ?)", [generation, name])

    def generation(self) -> str | None:
        # Opened even for a new store, so that no transaction has to wait for that.
        with self._client.connected() as client:
            return self._find(client)[0]

    def add(self, ids: Sequence[int], spaces: Sequence[int], vectors: Floats) -> None:
        names = [str(id) for id in ids]
        rows = [{"id": id, "space": space} for id, space in zip(ids, spaces, strict=True)]

        with self._collection() as collection:
            for batch in self._batches(len(ids)):
                collection.upsert(names[batch], embeddings=vectors[batch], metadatas=rows[batch])

    def remove(self, ids: Sequence[int]) -> None:
        with self._collection() as collection:
            for batch in self._batches(len(ids)):
                collection.delete(ids=[str(id) for id in ids[batch]])

    def ids(self, low: int, high: int) -> Sequence[int]:
        within = {"$and": [{"id": {"$gte": low}}, {"id": {"$lte": high}}]}

        with self._collection() as collection:
            return [int(id) for id in collection.get(where=within, include=[])["ids"]]

    def nearest(self, vector: Floats, spaces: Sequence[int], k: int) -> list[tuple[int, float]]:
        if not spaces:
            return []

        with self._collection() as collection:
            # Chroma's filter first lists every row that passes, which is slow for a large space.
            # Such a space usually fills the results anyway.
            asked = _OVERSAMPLING * k
            found = collection.query(vector, n_results=asked, include=["distances", "metadatas"])
            ours = [row and row["space"] in spaces for row in found["metadatas"][0]]
            hits = [hit for hit, wanted in zip(_hits(found), ours, strict=True) if wanted]

            if len(hits) < k and len(ours) == asked:
                within = {"space": {"$in": list(spaces)}}
                found = collection.query(vector, n_results=k, where=within, include=["distances"])
                hits = _hits(found)

        return hits[:k]

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _collection(self) -> Iterator[Any]:
        with self._client.connected() as client:
            if collection := self._find(client)[1]:
                with suppress(_not_found()):
                    yield collection
                    return

        # `generation` now answers None, upon which the index is filled again.
        self._opened = None
        raise UnavailableError("The Chroma collection is gone, and is being rebuilt")

    def _find(self, client: Any) -> tuple[str | None, Any]:
        """The generation and its collection, if that exists."""
        if client is not self._opened_with:
            self._opened, self._opened_with = None, client

        for generation, name in self._storage.query("SELECT * FROM index_chroma"):
            with suppress(_not_found()):
                opened = self._opened
                if opened is None or opened.name != name:
                    opened = self._opened = client.get_collection(name, embedding_function=None)

                return generation, opened

        return None, None

    def _batches(self, count: int) -> list[slice]:
        with self._client.connected() as client:
            size = client.get_max_batch_size()

        return [slice(start, start + size) for start in range(0, count, size)]


def _hits(found: Any) -> list[tuple[int, float]]:
    pairs = zip(found["ids"][0], found["distances"][0], strict=True)
    return [(int(id), 1 - distance) for id, distance in pairs]


def _not_found() -> type[Exception]:
    from chromadb.errors import NotFoundError

    return NotFoundError
