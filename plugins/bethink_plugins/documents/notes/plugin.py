"""Notes, kept in the database and as Markdown files."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from bethink import (
    Caller,
    Check,
    Event,
    Exported,
    Forwarding,
    Host,
    InvalidInputError,
    Loader,
    Migration,
    Notes,
    NotFoundError,
    Operation,
    Request,
    Result,
    Service,
    Settings,
    Storage,
    Task,
    hookimpl,
)
from bethink.contracts.remote import Forwarder
from bethink_plugins.documents.notes import exporting
from bethink_plugins.documents.notes.files.sync import Sync
from bethink_plugins.documents.notes.mending import check_notes
from bethink_plugins.documents.notes.notebook import Notebook
from bethink_plugins.documents.notes.reconciling import reconcile
from bethink_plugins.documents.notes.records import Records
from bethink_plugins.documents.notes.schema import MIGRATIONS
from bethink_plugins.documents.notes.settings import NoteSettings


class SyncNotes(Request, kw_only=True):
    # Write the files that are gone again, in place of waiting for them or archiving their notes.
    rebuild: bool = False


class Synced(Result, kw_only=True):
    folder: str


class Key(Result, kw_only=True):
    key: str
    path: str


@hookimpl
def bethink_settings() -> type[Settings]:
    return NoteSettings


@hookimpl
def bethink_migrations() -> Iterable[Migration]:
    return MIGRATIONS


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(Notes, lambda: host.use(Notebook))

    for part in (Records, Sync, Notebook):
        yield Service(part, partial(part, host))


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    notes, files, cipher = host.use(Notebook), host.use(Sync), host.use(Records).cipher

    def sync(request: SyncNotes, caller: Caller) -> Synced:
        if request.rebuild:
            files.start_over()

        files.finish()
        return Synced(folder=str(files.ledger.root), warnings=files.problems())

    def export_key(request: Request, caller: Caller) -> Key:
        if not cipher.key_file.exists():
            raise NotFoundError(f"There is no key in {cipher.key_file}; an encrypted note makes it")

        advice = "Keep it safe, and apart from the notes: it alone opens the encrypted ones"
        return Key(key=cipher.key(), path=str(cipher.key_file), warnings=[advice])

    shared = Forwarding(
        filter_fields=("query", "content", "title", "tags"), prepare=_refuse_encrypted
    )
    of = partial(Operation.of, forwarding=shared)
    again = partial(of, repeatable=True)

    yield of(
        notes.create,
        "note.create",
        "write",
        "Write a note.",
        forwarding=replace(shared, creates=True),
    )
    yield again(notes.update, "note.update", "write", "Change the given fields of a note.")
    yield again(notes.archive, "note.archive", "write", "Take a note out of lists and search.")
    yield again(notes.pin, "note.pin", "write", "Put a note first in lists.")
    yield again(notes.restore, "note.restore", "write", "Bring back an earlier version's content.")
    yield of(notes.delete, "note.delete", "write", "Delete a note, its versions and its file.")

    yield of(notes.get, "note.get", "read", "Read a note.")
    yield of(notes.listing, "note.list", "read", "List notes, the pinned and the latest first.")
    yield of(notes.search, "note.search", "read", "Search notes, with marked snippets.")
    yield of(notes.versions, "note.versions", "read", "List a note's versions, the latest first.")
    yield of(notes.diff, "note.diff", "read", "Compare two versions of a note.")

    yield again(sync, "note.sync", "admin", "Bring the notes and their files into step now.")
    yield again(export_key, "note.exportKey", "admin", "Give the key of the encrypted notes.")


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    if not host.provides(Forwarder):  # the files are then the server's
        yield Task(name="note.sync", run=host.use(Sync).poll, every_seconds=1, at_start=True)


@hookimpl
def bethink_status(host: Host) -> dict[str, object]:
    files = host.use(Sync)
    [(conflicts,)] = host.use(Storage).query(
        "SELECT count(*) FROM notes WHERE conflict_of IS NOT NULL AND archived = 0"
    )
    report = {
        "folder": str(files.ledger.root),
        "paused": bool(files.paused()),
        "conflicts": conflicts,
    }
    return {"notes": report | {"problems": files.problems()}}


@hookimpl
def bethink_checks(host: Host) -> Iterator[Check]:
    yield Check("notes", partial(check_notes, host))


@hookimpl
def bethink_merge_projects(host: Host, source: str, target: str) -> None:
    for table in ("notes", "note_folders"):
        host.use(Storage).execute(
            f"UPDATE {table} SET project = ? WHERE project = ?", [target, source]
        )


@hookimpl
def bethink_export(host: Host) -> Iterator[Exported]:
    return exporting.export(host)


@hookimpl
def bethink_loaders(host: Host) -> Iterator[Loader]:
    yield Loader("note", exporting.ExportedNote, partial(exporting.load_note, host))
    yield Loader("noteTombstone", exporting.NoteTombstone, partial(exporting.load_tombstone, host))


@hookimpl
def bethink_reconcile(host: Host, cause: str) -> None:
    reconcile(host, is_a_mix=cause == "recovery")


@hookimpl
def bethink_event(host: Host, event: Event) -> None:
    if event.name == "mirror.lost":
        with host.use(Storage).transaction():
            host.use(Records).catch_up(event.data["id"])


def _refuse_encrypted(request: dict[str, Any]) -> None:
    if request.get("encrypted"):
        raise InvalidInputError(
            "encrypted: the key would be on the team's server, so it is refused"
        )
