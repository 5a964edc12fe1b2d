"""Notes, kept in the database and as Markdown files."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from bethink import (
    Check,
    Eraser,
    Event,
    Exported,
    Loader,
    Memories,
    Mirrors,
    Notes,
    Projects,
    Purges,
    Settings,
    Task,
    hookimpl,
)
from bethink.contracts.host import Host, Service
from bethink.contracts.project import Place, Workspace
from bethink.contracts.remote import Forwarder
from bethink.contracts.storage import Migration, Storage, Table
from bethink.contracts.upkeep import Backups
from bethink.errors import InvalidInputError
from bethink.operations import Forwarding, Operation
from bethink_plugins.documents.notes import transfer
from bethink_plugins.documents.notes.cipher import Cipher
from bethink_plugins.documents.notes.eraser import NoteErasers
from bethink_plugins.documents.notes.files.names import ProjectFolders
from bethink_plugins.documents.notes.files.reader import FileReader
from bethink_plugins.documents.notes.files.state import SyncState
from bethink_plugins.documents.notes.files.sync import NoteSync
from bethink_plugins.documents.notes.files.writer import FileWriter
from bethink_plugins.documents.notes.queries import NoteQueries
from bethink_plugins.documents.notes.records import NoteTable
from bethink_plugins.documents.notes.repair import check_notes, reconcile
from bethink_plugins.documents.notes.schema import MIGRATIONS, NOTES, VERSIONS
from bethink_plugins.documents.notes.service import NoteService
from bethink_support.files.home_id import home_id

_FILTERED_FIELDS = ("query", "content", "title", "tags")


class NoteSettings(Settings, frozen=True):
    # By default, both are in the home.
    folder: str | None = None
    key_file: str | None = None


@hookimpl
def bethink_requires() -> Iterable[type]:
    return Memories, Mirrors, Projects, Purges


@hookimpl
def bethink_settings() -> type[Settings]:
    return NoteSettings


@hookimpl
def bethink_migrations() -> Iterable[Migration]:
    return MIGRATIONS


@hookimpl
def bethink_tables() -> Iterator[Table]:
    yield Table("note_tombstones", tombstones_of="notes")
    yield from (NOTES, VERSIONS)


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(NoteTable, partial(_build_records, host))
    yield Service(NoteSync, partial(_build_sync, host))
    yield Service(NoteService, partial(_build_service, host))
    yield Service(Notes, lambda: host.use(NoteService))


def _build_records(host: Host) -> NoteTable:
    named = host.settings(NoteSettings).key_file
    cipher = Cipher(host.home.named_path(named) if named else host.home.path / "notes.key")
    return NoteTable(host.use(Storage), host.use(Mirrors), cipher, host.clock, host.announce)


def _build_sync(host: Host) -> NoteSync:
    storage, records, caller = host.use(Storage), host.use(NoteTable), host.caller()
    named = host.settings(NoteSettings).folder
    root = host.home.named_path(named) if named else host.home.path / "notes"

    state = SyncState(storage, root, f"{home_id(host.home)}:{root if named else ''}", caller.user)
    folders = ProjectFolders(storage, host.use(Projects), caller)
    reader = FileReader(records, state, folders, host.clock, host.filter_text)
    writer = FileWriter(records, state, folders, host.filter_text)
    return NoteSync(reader, writer, host.home.path / "notes.lock")


def _build_service(host: Host) -> NoteService:
    records, sync = host.use(NoteTable), host.use(NoteSync)
    queries = NoteQueries(records, sync.state, host.use(Memories), host.clock)
    projects, purges = host.use(Projects), host.use(Purges)
    return NoteService(projects, records, sync, queries, host.clock, host.filter_text, purges)


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    notes = host.use(NoteService)
    shared = Forwarding(filter_fields=_FILTERED_FIELDS, prepare=_refuse_encrypted)
    of = partial(Operation.of, forwarding=shared)
    creating = replace(shared, creates=True)

    yield of(notes.create, "note.create", "write", "Write a note.", forwarding=creating)
    yield of(notes.delete, "note.delete", "write", "Delete a note, its versions and its file.")

    yield of(notes.get, "note.get", "read", "Read a note.")
    yield of(notes.listing, "note.list", "read", "List notes, the pinned and the latest first.")
    yield of(notes.search, "note.search", "read", "Search notes, with marked snippets.")
    yield of(notes.versions, "note.versions", "read", "List a note's versions, the latest first.")
    yield of(notes.diff, "note.diff", "read", "Compare two versions of a note.")

    write = partial(of, access="write", repeatable=True)
    yield write(notes.update, "note.update", summary="Change the given fields of a note.")
    yield write(notes.archive, "note.archive", summary="Take a note out of lists and search.")
    yield write(notes.pin, "note.pin", summary="Put a note first in lists.")
    yield write(notes.restore, "note.restore", summary="Bring back an earlier version's content.")

    admin = partial(of, access="admin", repeatable=True)
    summary = "Bring the notes and their files into step now."
    yield admin(notes.sync_files, "note.sync", summary=summary)
    yield admin(notes.purge, "note.purge", summary="Delete a note, and leave no trace.")
    yield admin(notes.export_key, "note.exportKey", summary="Give the key of the encrypted notes.")


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    if not host.provides(Forwarder):  # the files are then the server's
        yield Task(name="note.sync", run=host.use(NoteSync).poll, every_seconds=1, at_start=True)


@hookimpl
def bethink_status(host: Host) -> dict[str, object]:
    files = host.use(NoteSync)
    select = "SELECT count(*) FROM notes WHERE conflict_of IS NOT NULL AND archived = 0"
    [(conflicts,)] = host.use(Storage).query(select)
    report = {"folder": str(files.state.root), "paused": bool(files.paused())}
    return {"notes": report | {"conflicts": conflicts, "problems": files.problems()}}


@hookimpl
def bethink_checks(host: Host) -> Iterator[Check]:
    records, state = host.use(NoteTable), host.use(NoteSync).state
    yield Check("notes", partial(check_notes, records, state, host.optional(Backups)))


@hookimpl
def bethink_erasers(host: Host) -> Iterable[Eraser]:
    is_remote = host.provides(Forwarder)  # the notes and their files are then the server's
    return () if is_remote else NoteErasers(host.use(NoteTable), host.use(NoteSync))


@hookimpl
def bethink_merge_projects(host: Host, source: str, target: str) -> None:
    host.use(NoteTable).move_project(source, target)


@hookimpl
def bethink_split_project(host: Host, workspace: Workspace, source: str, target: str) -> None:
    host.use(NoteTable).move_workspace(workspace.id, source, target)


@hookimpl
def bethink_move_memories(host: Host, ids: list[str], place: Place) -> None:
    host.use(NoteTable).follow_mirrors(ids, *place)


@hookimpl
def bethink_export(host: Host) -> Iterator[Exported]:
    return transfer.export(host.use(NoteTable))


@hookimpl
def bethink_loaders(host: Host) -> Iterator[Loader]:
    records = host.use(NoteTable)
    yield Loader(
        "note", transfer.ExportedNote, partial(transfer.load_note, records, host.use(Purges))
    )
    yield Loader("noteTombstone", transfer.NoteTombstone, partial(transfer.load_tombstone, records))


@hookimpl
def bethink_reconcile(host: Host, cause: str) -> None:
    reconcile(host.use(NoteTable), host.use(Projects), host.caller(), cause)


@hookimpl
def bethink_event(host: Host, event: Event) -> None:
    if event.name == "mirror.lost":
        with host.use(Storage).transaction():
            host.use(NoteTable).reindex(event.data["id"])


def _refuse_encrypted(request: dict[str, Any]) -> None:
    if request.get("encrypted"):
        raise InvalidInputError(
            "encrypted: the key would be on the team's server, so it is refused"
        )
