"""`store.purge`, and the ledger in exports."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from bethink import Caller, Exported, InvalidInputError, Item, Record, Request
from bethink.contracts.purge import Redacted
from bethink.operations import Name
from bethink_plugins.maintenance.purge.service import PurgeService
from bethink_plugins.maintenance.purge.texts import without

_SHORTEST = 4
# The home's folders of plain files, which a person or a job wrote, or the log.
_TEXT_FOLDERS = ("memory", "notes", "logs")


class PurgeText(Request, kw_only=True):
    text: Annotated[str, Meta(max_length=100_000)]
    dry_run: bool = False


class ExportedPurge(Record, kw_only=True):
    kind: Name
    id: Annotated[str, Meta(max_length=8000, pattern=r"^[^\x00]+$")]
    action: Literal["purged", "deleted"]


@dataclass(frozen=True)
class PurgeOperations:
    purges: PurgeService
    in_team: bool
    # What an import has purged from the store's rows, but not yet from its files.
    _loaded: set[Item] = field(default_factory=set)

    def purge_text(self, request: PurgeText, caller: Caller) -> Redacted:
        if len(secret := request.text.strip()) < _SHORTEST:
            raise InvalidInputError(f"text must have at least {_SHORTEST} characters")

        result = self.purges.redact(without(secret), dry_run=request.dry_run)
        if not request.dry_run:
            result.warnings += [f"{file} still holds it; edit it" for file in self._files(secret)]
        if self.in_team:
            result.warnings.append("The team's store was not searched; purge on its server too")

        return result

    def export(self) -> Iterator[Exported]:
        """What can be undone is left out, or an older export would do it again."""
        for kind, id, action, _ in self.purges.ledger.all():
            if action == "purged" or action == "deleted":
                yield Exported("purge", ExportedPurge(kind=kind, id=id, action=action))

    def load(self, record: ExportedPurge) -> bool:
        if record.action in self.purges.actions(item := Item(record.kind, record.id)):
            return False

        try:
            self.purges.repeat(self.purges.ledger.add([item], record.action))
        except (ValueError, TypeError) as error:
            raise InvalidInputError(f"id does not name a {record.kind}") from error

        if record.action == "purged":
            self._loaded.add(item)
        return True

    def finish_import(self) -> list[str]:
        return self.purges.purge(self._loaded).warnings if self._loaded else []

    def _files(self, secret: str) -> Iterator[Path]:
        for folder in _TEXT_FOLDERS:
            for file in sorted((self.purges.home.path / folder).rglob("*")):
                if file.is_file() and secret.encode() in file.read_bytes():
                    yield file
