"""Moving data in and out: the records of Bethink's own exports, and other tools' files."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from bethink.operations import Caller, Record


@dataclass(frozen=True)
class Loader:
    """The counterpart of `Exported`. A record's `project` has been made one of this store's."""

    type: str
    kind: Any
    # Runs in a transaction, and returns False if the store had the record already. To skip it,
    # raise InvalidInputError or ConflictError; after NotFoundError it is tried again at the end.
    load: Callable[[Any], bool]
    # Runs in no transaction at the end of an import that is no dry run. Gives warnings.
    finish: Callable[[], list[str]] | None = None


class Source(NamedTuple):
    """A file, or for a format that spans files a folder. It must only be read."""

    path: Path
    # These are for an importer that stores by itself, and yields a `Tally`.
    project: str | None
    dry_run: bool
    caller: Caller


@dataclass(frozen=True, kw_only=True)
class IncomingMemory:
    # Where a person would find it in the source.
    place: str
    # The same in every import of it, and another for each record of the format.
    identity: str
    # Of `memory.capture`. Its `project` gives way to one that the user has named.
    fields: dict[str, Any]
    # Or else the folder whose project it belongs to.
    folder: Path | None = None
    # Its `timestamp` is only its file's, which a copy changes.
    is_dated_by_its_file: bool = False
    # Whom it is about, in a source that serves several people. It is shown beside the file's name.
    about: str | None = None


@dataclass(frozen=True, kw_only=True)
class IncomingLink:
    """Between two identities. Yield it after both."""

    place: str
    source: str
    target: str
    type: str = "related"
    weight: float = 1.0


@dataclass(frozen=True, kw_only=True)
class IncomingRecord:
    """For the `Loader` of its type. Nothing filters its text, so the importer must."""

    place: str
    type: str
    data: Any
    # If the loader cannot tell by itself whether it has seen the record.
    identity: str | None = None


class Skipped(NamedTuple):
    place: str
    reason: str
    # It was understood, and is not wanted, so it does not make the import fail.
    on_purpose: bool = False


@dataclass(frozen=True, kw_only=True)
class Tally:
    stored: int = 0
    known: int = 0
    warnings: list[str] = field(default_factory=list)


Incoming = IncomingMemory | IncomingLink | IncomingRecord | Skipped | Tally


@dataclass(frozen=True)
class Importer:
    name: str
    # It is asked about each file, and about a folder that the user has named.
    recognises: Callable[[Path], bool]
    # It should stream. Raising InvalidInputError skips the rest of this source.
    read: Callable[[Source], Iterable[Incoming]]
    # Its records pass for the user's own, so a file that was only found in a folder is skipped.
    only_by_name: bool = False
    # An identity is only a name: it can change, and another file may give it to another record.
    identities_are_names: bool = False
    # With that: a file is one document, and its first memory stands for the whole.
    splits_documents: bool = False
    # With that too: keys of `metadata` whose value stays when a record is renamed.
    permanent_keys: tuple[str, ...] = ()


FORMAT_VERSION = 1


class Exported(NamedTuple):
    type: str
    data: Record
