"""Looking after the store: maintenance, checks and backups."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

from bethink.contracts.memory import Origin, Tier
from bethink.contracts.storage import Migration, Params, Row, Storage
from bethink.operations import Record

# What one small batch has done, such as {"expired": 200}.
Counts = Mapping[str, int]


@dataclass(frozen=True, kw_only=True)
class Policy:
    """Regular work on the store. It must be safe to break off, and to run twice at once."""

    name: str
    summary: str
    every_seconds: float
    # A generator that yields after each batch, with no transaction open. It takes `dry_run`.
    run: Callable[[bool], Iterable[Counts]]


class Finding(Record, kw_only=True):
    problem: str
    # What to do about it.
    advice: str = "Run `bethink doctor --fix`"
    fixed: bool = False


@dataclass(frozen=True)
class Check:
    name: str
    # Takes `fix`. No finding means that all is well.
    run: Callable[[bool], Iterable[Finding]]


class MemoryUsage(NamedTuple):
    """What a policy may know of a memory."""

    seq: int
    event_type: str
    origin: Origin
    system: bool
    superseded: bool
    tier: Tier
    importance: float
    # What it was when it was last used.
    earned_importance: float
    reads: int
    # When it was last read or written, in microseconds.
    used_at: int
    # The time since then that is known to have passed. A jump of the clock adds nothing to it.
    idle_days: float


class MemoryUpkeep(Protocol):
    """Each change passes over a memory that has been used since its usage was read."""

    def usage(self, tier: Tier | None = None) -> Iterator[list[MemoryUsage]]:
        """Of all memories, a small page at a time."""

    def usage_by_project(self) -> Iterator[Iterator[list[MemoryUsage]]]:
        """The same for each project in turn, and for each user's global memories."""

    def fade(self, importances: Mapping[MemoryUsage, float]) -> None:
        """Until its next use, each counts only this much."""

    def move(self, memories: Sequence[MemoryUsage], tier: Tier) -> None: ...

    def expire(self, memories: Sequence[MemoryUsage]) -> None:
        """Unlike forgetting, this leaves no tombstone."""

    def compress(self, memories: Sequence[MemoryUsage], *, dry_run: bool) -> list[int]:
        """The bytes saved by each that became smaller."""

    def discard_trail(self, ids: Sequence[str]) -> None:
        """Delete those that are of the trail. A hook may store the same text again."""

    def is_forgotten(self, id: str) -> bool: ...


class DatabaseUpkeep(Protocol):
    """Call these outside a transaction."""

    def optimize(self, dry_run: bool) -> Iterator[Counts]: ...

    def reclaim(self, dry_run: bool) -> Iterator[Counts]: ...

    def scrub(self) -> list[str]:
        """Leave no trace of deleted rows in its files. Returns where some may remain."""


@runtime_checkable
class CopiesItself(Protocol):
    """Storage whose own file format is that of a backup."""

    def copy_to(self, path: Path) -> None:
        """A snapshot in a file that is new or empty, without holding up writers."""


class Backups(Protocol):
    def take(self, storage: Storage, reason: str) -> Path | None:
        """None if there is nothing to keep."""

    def ask_each(self, sql: str, params: Params) -> Iterator[tuple[Path, list[Row] | None]]:
        """Run a query on each backup, the newest first. None for one that cannot answer."""

    def edit_each(
        self,
        migrations: Mapping[str, Sequence[Migration]],
        edit: Callable[[Storage], object],
        *,
        scrub: bool = False,
        but: Collection[Path] = (),
    ) -> dict[Path, str]:
        """Change each backup in a transaction. Returns those that failed, with the reason.

        One that `edit` leaves as it is does not keep the migrations either. With `scrub`, its file
        keeps no trace of deleted rows.
        """
