"""The `Purges` contract."""

import hmac
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from bethink import Event, Item, Migration, Purged, Storage
from bethink.contracts.host import Announce
from bethink.contracts.purge import Action, Redact, Redacted
from bethink.contracts.upkeep import Backups, DatabaseUpkeep
from bethink.home import Home
from bethink_plugins.maintenance.purge.erasers import Erasers, ids_by_kind
from bethink_plugins.maintenance.purge.ledger import MIGRATION, Entry, Ledger
from bethink_plugins.maintenance.purge.texts import as_redacted_in
from bethink_support.files.atomic import write_atomically
from bethink_support.files.locks import file_lock
from bethink_support.sql.backup_files import backups_in, damaged_copies
from bethink_support.sql.copying import migrations_of

# Changes one database, and gives the items that it redacted and those that it erased.
_Work = Callable[[Storage], tuple[set[Item], set[Item]]]


@dataclass(eq=False)
class PurgeService:
    home: Home
    storage: Storage
    # These three are lazy, as the plugins behind them need this service.
    erasers: Callable[[], Erasers]
    database: Callable[[], DatabaseUpkeep | None]
    backups: Callable[[], Backups | None]
    # Of the active plugins.
    migrations: Mapping[str, Sequence[Migration]]
    user: str
    announce: Announce

    def __post_init__(self) -> None:
        self.ledger = Ledger(self.storage)

    def purge(self, items: Iterable[Item]) -> Purged:
        erasers, wanted = self.erasers(), set(items)

        def erase(storage: Storage) -> tuple[set[Item], set[Item]]:
            wanted.update(erasers.erase(storage, wanted))
            return set(), wanted

        erasers.flush()
        result = self._everywhere(erase)
        return Purged(backups=result.backups, warnings=result.warnings)

    def redact(self, redact: Redact, *, dry_run: bool = False) -> Redacted:
        erasers, holders = self.erasers(), set[Item]()

        def look(item: Item, text: str, name: str) -> None:
            if redact(text, name) != text:
                holders.add(item)

        def rewrite(storage: Storage) -> tuple[set[Item], set[Item]]:
            # Searching is the slow part, so in the store it is done before writers are held up.
            def change(item: Item, text: str, name: str) -> str:
                may_hold = storage is not self.storage or item in holders
                return redact(text, name) if may_hold else text

            return erasers.rewrite(storage, change)

        if not dry_run:
            erasers.flush()
        erasers.read(self.storage, look)

        return Redacted(found=ids_by_kind(holders)) if dry_run else self._everywhere(rewrite)

    def record(self, item: Item, action: Action) -> None:
        self.ledger.add([item], action)

    def revoke(self, item: Item) -> None:
        self.ledger.revoke(item)

    def actions(self, item: Item) -> set[Action]:
        return self.ledger.actions(item)

    def ids(self, kind: str, prefix: str = "") -> list[str]:
        return self.ledger.ids(kind, prefix)

    def seal(self, text: str) -> str:
        return hmac.digest(self._key, text.encode(), "sha256").hex()[:32]

    @contextmanager
    def upheld(self, backup: Storage) -> Iterator[list[str]]:
        erasers, warnings = self.erasers(), list[str]()

        with self.storage.transaction():
            entries = self.ledger.all()
            missed = set(entries) - set(Ledger(backup).all())
            texts = self._texts_of({entry.item for entry in missed if entry.action == "redacted"})

            def as_before(item: Item, text: str, name: str) -> str:
                return as_redacted_in(text, texts[item]) if item in texts else text

            yield warnings

            self.ledger.put(entries)
            self.repeat(missed)
            if texts:
                erasers.rewrite(self.storage, as_before)

        if any(entry.action in ("purged", "redacted") for entry in missed):
            warnings += erasers.flush() + self._scrub()
        if missed:
            warnings += self._plugins_left_out()

    def repeat(self, entries: Iterable[Entry]) -> None:
        """Inside a transaction: erase again whatever has come back of these."""
        items: dict[Action, set[Item]] = defaultdict(set)
        for entry in entries:
            items[entry.action].add(entry.item)

        erasers = self.erasers()
        self.ledger.add(erasers.erase(self.storage, items["purged"]) - items["purged"], "purged")
        erasers.erase(self.storage, items["deleted"] | items["withdrawn"])

    def _everywhere(self, work: _Work) -> Redacted:
        entries: dict[tuple[Item, Action], Entry] = {}

        def record(redacted: set[Item], erased: set[Item]) -> None:
            for entry in self.ledger.add(redacted, "redacted") + self.ledger.add(erased, "purged"):
                entries[entry.item, entry.action] = entry

        with self.storage.transaction():
            record(*work(self.storage))

        self.announce(Event("store.purging", private_to=self.user))
        warnings = self.erasers().flush()

        if backups := self.backups():
            failed = backups.edit_each(self.migrations, lambda b: record(*work(b)), scrub=True)
            # So that a restore knows that they need nothing more.
            own, mark = {"purge": [MIGRATION]}, lambda b: Ledger(b).put(entries.values())
            failed = backups.edit_each(own, mark, but=failed) | failed
        else:
            failed = {b.path: "The plugin backup is off" for b in backups_in(self.home)}

        return Redacted(
            found=ids_by_kind(item for item, action in entries if action == "redacted"),
            backups=list(map(str, [*failed, *damaged_copies(self.home)])),
            warnings=[
                *warnings,
                *self._scrub(),
                *dict.fromkeys(f"A backup is left as it is: {why}" for why in failed.values()),
                *self._plugins_left_out(),
            ],
        )

    def _texts_of(self, items: set[Item]) -> dict[Item, set[str]]:
        texts: dict[Item, set[str]] = {item: set() for item in items}
        if items:
            self.erasers().read(
                self.storage, lambda item, text, _: texts.get(item, set()).add(text)
            )

        return texts

    def _scrub(self) -> list[str]:
        if database := self.database():
            return database.scrub()

        return ["This database cannot be told to overwrite what was deleted"]

    def _plugins_left_out(self) -> list[str]:
        off = sorted(migrations_of(self.storage).keys() - self.migrations.keys())
        warning = f"Nothing was erased from the tables of plugins that are off: {', '.join(off)}"
        return [warning] if off else []

    @cached_property
    def _key(self) -> bytes:
        file = self.home.path / "purge.key"

        if not file.exists():
            with file_lock(self.home.path / "purge.lock"):
                if not file.exists():
                    write_atomically(file, os.urandom(32).hex().encode())

        return file.read_bytes().strip()
