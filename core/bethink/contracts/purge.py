"""Purging: removing text from the store, its files and its backups, so that it stays removed."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from bethink.contracts.storage import Storage
from bethink.operations import Result

# What a record says of its item. It was purged; some of its text was purged; it was deleted; or
# it was withdrawn in a way that the user can undo, such as being made private.
Action = Literal["purged", "redacted", "deleted", "withdrawn"]

# Takes a text and the JSON key that it stands under, or "". Gives the text to keep.
Redact = Callable[[str, str], str]


class Item(NamedTuple):
    """Something that holds text, such as a memory. Its id is kept for good, so it holds none."""

    kind: str
    id: str


@dataclass(frozen=True, kw_only=True)
class Eraser:
    """A plugin's part in purging items of one kind, which may be another plugin's.

    The functions that take a `Storage` run in a transaction, on the store and then on each backup,
    so they must use only that storage. Each may give further items to purge, and may run twice.
    """

    kind: str
    # Removes what the plugin holds of the items with these ids.
    erase: Callable[[Storage, Sequence[str]], Iterable[Item] | None] | None = None
    # Passes every text through the function that it gets for an id, and stores what changes.
    rewrite: Callable[[Storage, Callable[[str], Redact]], Iterable[Item] | None] | None = None
    # Removes hashes by which a guess could be checked, after the items were erased or rewritten.
    drop_hashes: Callable[[Storage, Sequence[str]], Iterable[Item] | None] | None = None
    # Runs before and after a purge, in no transaction, for queues and files. Gives warnings.
    flush: Callable[[], Iterable[str] | None] | None = None


class Purged(Result, kw_only=True):
    # The backups and damaged databases in the home that could not be rewritten.
    backups: list[str] = []


class Redacted(Purged, kw_only=True):
    # The ids of the items that held such text, in the store or in a backup, by kind.
    found: dict[str, list[str]] = {}


class Purges(Protocol):
    def purge(self, items: Iterable[Item]) -> Purged:
        """Erase the items, and overwrite what they leave behind. Call it in no transaction."""

    def redact(self, redact: Redact, *, dry_run: bool = False) -> Redacted:
        """The same for whatever `redact` takes out of any text. A dry run reads no backup."""

    def record(self, item: Item, action: Action) -> None:
        """In the caller's transaction: have the item erased again after each restore."""

    def revoke(self, item: Item) -> None:
        """Drop the record of an item that was withdrawn."""

    def actions(self, item: Item) -> set[Action]:
        """What is recorded of it. A loader asks, so that an older export brings nothing back."""

    def ids(self, kind: str, prefix: str = "") -> list[str]:
        """Of the items that have a record."""

    def seal(self, text: str) -> str:
        """A hash whose key is in no database, backup or export."""

    def upheld(self, backup: Storage) -> AbstractContextManager[list[str]]:
        """Around a restore's transaction, which it opens. The list then has any warnings."""
