"""Makes a synthetic home, ten times the size of one from fill.py, without running the model.

Each copy of a memory has the same text, and a blend of two real vectors. It is for timing only.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np

from bethink import Storage, TextIndex, VectorIndex
from bethink.home import Home
from bethink.loading import Plugins
from bethink.runtime import Runtime
from bethink_plugins.memory.indexing.encoding import pack_vector, unpack_vectors
from bethink_plugins.memory.records.repository import MemoryRepository
from bethink_plugins.memory.text.fields import other_keywords
from bethink_support.terms import count_terms

_COPIES = 9
_PAGE = 5000


def copy_rows(storage: Storage, table: str, last: int, **changed: str) -> None:
    columns = ", ".join(changed.get(name, name) for name in storage.tables()[table])
    storage.execute(f"INSERT INTO {table} SELECT {columns} FROM {table} WHERE seq <= ?", [last])


def terms_by_memory(host: Runtime, last: int) -> dict[int, tuple[int, list[str]]]:
    records, found = MemoryRepository(host.use(Storage)), {}

    for first in range(0, last, _PAGE):
        for seq, space, memory in records.by_seq(range(first + 1, first + _PAGE + 1)).values():
            found[seq] = space, list(count_terms(f"{memory.content} {other_keywords(memory)}"))

    return found


def inflate(host: Runtime) -> None:
    storage, chance = host.use(Storage), np.random.default_rng(0)
    [(last,)] = storage.query("SELECT max(value) FROM memory_counters WHERE name <> 'revision'")
    terms = terms_by_memory(host, last)
    passages = storage.query("SELECT id, space, vector FROM index_passages")
    ids, spaces, packed = zip(*passages, strict=True)
    real = unpack_vectors(packed)

    for copy in range(1, _COPIES + 1):
        shift = copy * last
        seq, new_ids = f"seq + {shift}", [id + shift for id in ids]
        blends = chance.permutation(real) + chance.permutation(real)
        blends /= np.linalg.norm(blends, axis=1, keepdims=True)

        with storage.transaction():
            copy_rows(storage, "memories", last, seq=seq, id=f"id || '_{copy}'")
            copy_rows(storage, "memory_facets", last, seq=seq)
            copy_rows(storage, "index_documents", last, seq=seq, position=f"position + {shift}")
            copy_rows(storage, "index_passages", last, seq=seq, id=f"id + {shift}")

            storage.execute_many(
                "UPDATE index_passages SET vector = ? WHERE id = ?",
                zip(map(pack_vector, blends), new_ids, strict=True),
            )
            host.use(VectorIndex).add(new_ids, spaces, blends)
            for original, (space, its_terms) in terms.items():
                host.use(TextIndex).put(original + shift, space, its_terms)

        print(f"copy {copy} of {_COPIES}", flush=True)

    times = _COPIES + 1
    storage.execute("UPDATE memory_counters SET value = ? WHERE value > 1", [times * last])
    storage.execute(
        "UPDATE index_totals SET documents = documents * ?, length = length * ?", [times, times]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filled", type=Path, help="a home on SQLite that no process has open")
    parser.add_argument("home", type=Path, help="a new folder")
    arguments = parser.parse_args()

    shutil.copytree(arguments.filled, arguments.home)
    host = Runtime(Plugins(Home.find(path=arguments.home))).start(background=False)

    try:
        inflate(host)
    finally:
        host.close()


if __name__ == "__main__":
    main()
