"""Runs the plugins' erasers on one database: the store, or a backup."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from bethink import Eraser, Item, Storage

# Takes an item, one of its texts, and the JSON key that the text stands under.
Change = Callable[[Item, str, str], str]


@dataclass(frozen=True)
class Erasers:
    erasers: Sequence[Eraser]

    def erase(self, storage: Storage, items: Iterable[Item]) -> set[Item]:
        """Returns the items, with all those that they led to."""
        done: set[Item] = set()
        waiting = set(items)

        while waiting:
            done |= waiting
            further = self._drop_hashes(storage, waiting)
            for eraser, ids in self._with_their_ids(waiting):
                further |= set((eraser.erase and eraser.erase(storage, ids)) or ())
            waiting = further - done

        return done

    def rewrite(self, storage: Storage, change: Change) -> tuple[set[Item], set[Item]]:
        """Returns the items that changed, and those that were erased as a result."""
        changed: set[Item] = set()
        further: set[Item] = set()

        def redact(item: Item, text: str, name: str) -> str:
            if (new := change(item, text, name) if text else text) != text:
                changed.add(item)
            return new

        def redactor(kind: str, id: str) -> Callable[[str, str], str]:
            return partial(redact, Item(kind, id))

        for eraser in self.erasers:
            if eraser.rewrite:
                further |= set(eraser.rewrite(storage, partial(redactor, eraser.kind)) or ())

        return changed, self.erase(storage, further | self._drop_hashes(storage, changed))

    def read(self, storage: Storage, visit: Callable[[Item, str, str], object]) -> None:
        """Show each text to `visit`, and change nothing."""

        def unchanged(item: Item, text: str, name: str) -> str:
            visit(item, text, name)
            return text

        with storage.snapshot():
            self.rewrite(storage, unchanged)

    def flush(self) -> list[str]:
        return [warning for e in self.erasers if e.flush for warning in e.flush() or ()]

    def _drop_hashes(self, storage: Storage, items: set[Item]) -> set[Item]:
        return {
            item
            for eraser, ids in self._with_their_ids(items)
            if eraser.drop_hashes
            for item in eraser.drop_hashes(storage, ids) or ()
        }

    def _with_their_ids(self, items: set[Item]) -> Iterator[tuple[Eraser, list[str]]]:
        ids = ids_by_kind(items)
        return ((eraser, ids[eraser.kind]) for eraser in self.erasers if eraser.kind in ids)


def ids_by_kind(items: Iterable[Item]) -> dict[str, list[str]]:
    ids = defaultdict(list)
    for kind, id in sorted(items):
        ids[kind].append(id)

    return dict(ids)
