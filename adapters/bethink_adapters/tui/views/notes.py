"""Notes: read, write in an editor, go back to a version, and settle conflicts."""

from collections.abc import Awaitable, Callable

from rich.console import RenderableType
from rich.text import Text
from textual.binding import Binding

from bethink import Client, ConflictError, Note, Page
from bethink.contracts.notes import NoteDiff, NoteVersion
from bethink_adapters.formatting.text import counted
from bethink_adapters.tui import rendering
from bethink_adapters.tui.editor import edit_outside
from bethink_adapters.tui.rendering import age, cell, line, row
from bethink_adapters.tui.widgets.dialogs import Picker, TextViewer
from bethink_adapters.tui.widgets.form import Form
from bethink_adapters.tui.widgets.paged_list import Source
from bethink_adapters.tui.widgets.pane import Browser
from bethink_support.files.drafts import chosen_editor
from bethink_support.line_diff import unified_diff

_SUFFIXES = {"markdown": ".md", "plain": ".txt", "json": ".json"}
_LATEST_VERSIONS = 5
_NO_NOTES = (
    "No notes in this project yet.\n\nPress a to write one. Agents write them too, and a Markdown"
    " file in the folder that `bethink note sync` names becomes one."
)


class Notes(Browser[Note]):
    TITLE = "Notes"
    WITHOUT_AN_ITEM = ("add", "show_archive")
    BINDINGS = [
        Binding("a", "add", "Add", tooltip="Write a new note"),
        Binding("e", "edit", "Edit", tooltip="Edit this note in $EDITOR"),
        Binding("v", "versions", "Versions", tooltip="See or restore a version of this note"),
        Binding("x", "archive", "Archive", tooltip="Archive this note, or bring it back"),
        Binding("m", "show_source", "Show the Markdown's source, or its looks", show=False),
        Binding("c", "settle", "Settle this note's conflict", show=False),
        Binding("asterisk", "pin", "Pin this note, or unpin it", show=False),
        Binding("A", "show_archive", "Show the archive, or the other notes", show=False),
    ]

    def __init__(self, client: Client, project: str | None) -> None:
        super().__init__(client, project)
        self._archived = self._as_source = False

    def source(self) -> Source[Note]:
        return Source(
            fetch=self.pages(
                Page[Note], "note.list", project=self.project, archived=self._archived
            ),
            row=_note_row,
            if_empty="The archive is empty. Press A to go back." if self._archived else _NO_NOTES,
        )

    async def describe(self, item: Note) -> None:
        versions = await self._versions_of(item, _LATEST_VERSIONS)
        render = (
            rendering.markdown
            if item.format == "markdown" and not self._as_source
            else rendering.prose
        )
        conflict = "This note and its file changed at once. Press c to compare them and choose."
        facts = {
            "about": f"{item.category}, {counted(item.word_count, 'word')}",
            "tags": ", ".join(item.tags),
            "file": item.path,
        }

        self.detail.set_title(item.title)
        self.detail.show(
            Text(conflict, "bold yellow") if item.conflicts or item.conflict_of else None,
            render(item.content),
            rendering.fields(facts),
            rendering.section("Versions", map(_version_row, versions)),
        )

    def action_add(self) -> None:
        async def save(content: str) -> None:
            await self.change("Note saved", "note.create", content=content)
            self.start_over()

        self.attempt(self._write, "New note", "", ".md", save)

    def action_edit(self) -> None:
        self.with_current(self._edit)

    def action_versions(self) -> None:
        self.with_current(self._go_back)

    def action_show_source(self) -> None:
        self._as_source = not self._as_source
        self.refresh_side()

    def action_settle(self) -> None:
        self.with_current(self._settle)

    def action_archive(self) -> None:
        done = "Brought back" if self._archived else "Archived; A shows the archive"
        self.with_current(
            lambda n: self.change(done, "note.update", id=n.id, archived=not n.archived)
        )

    def action_pin(self) -> None:
        self.with_current(lambda n: self.change("", "note.update", id=n.id, pinned=not n.pinned))

    def action_show_archive(self) -> None:
        self._archived = not self._archived
        self.listing.set_title("Archive" if self._archived else self.TITLE)
        self.start_over()

    async def _latest(self, id: str) -> Note:
        return await self.ask(Note, "note.get", id=id, project=self.project)

    async def _versions_of(self, note: Note, limit: int) -> list[NoteVersion]:
        request = {"id": note.id, "limit": limit, "project": self.project}
        return (await self.ask(Page[NoteVersion], "note.versions", **request)).items

    async def _edit(self, listed: Note) -> None:
        note = await self._latest(listed.id)

        async def save(content: str) -> None:
            if (latest := await self._latest(note.id)).version != note.version:
                note.version = latest.version
                again = (
                    ""
                    if chosen_editor()
                    else "; save again to write over that, which stays a version"
                )
                raise ConflictError(f"The note was changed meanwhile{again}")

            request = {"id": note.id, "content": content, "baseVersion": note.version}
            await self.change("Saved as a new version", "note.update", **request)

        await self._write(note.title, note.content, _SUFFIXES[note.format], save)

    async def _write(
        self, title: str, text: str, suffix: str, save: Callable[[str], Awaitable[None]]
    ) -> None:
        async def save_form(changes: dict[str, str]) -> None:
            if changes:
                await save(changes["content"])

        if editor := chosen_editor():
            await edit_outside(self.app, editor, text, suffix, save)
        else:
            self.app.push_screen(Form(title, text, {}, save_form))

    async def _go_back(self, note: Note) -> None:
        choices = {str(v.version): _version_row(v) for v in await self._versions_of(note, 100)}
        if not (chosen := await self.app.push_screen_wait(Picker("Versions", choices))):
            return

        request = {"id": note.id, "toVersion": int(chosen), "project": self.project}
        change = await self.ask(NoteDiff, "note.diff", **request)
        answers = {"r": "Restore this version"} if int(chosen) != note.version else {}
        reader = TextViewer(
            f"Version {chosen}: {change.summary}", [rendering.diff(change.diff)], answers
        )

        if await self.app.push_screen_wait(reader):
            done = f"Restored version {chosen}"
            await self.change(done, "note.restore", id=note.id, version=int(chosen))

    async def _settle(self, listed: Note) -> None:
        note = await self._latest(listed.conflict_of or listed.id)
        if not note.conflicts:
            self.tell("This note has no conflict")
            return

        copy = await self._latest(listed.id if listed.conflict_of else note.conflicts[0])
        answers = {"n": "Keep the note's", "f": "Take the file's"}
        reader = TextViewer(f"Conflict in {note.title}", [_comparison(note, copy)], answers)

        if not (answer := await self.app.push_screen_wait(reader)):
            return
        if answer == "f":
            request = {"id": note.id, "content": copy.content, "baseVersion": note.version}
            await self.change("", "note.update", **request)

        done = "Settled; the copy is in the archive"
        await self.change(done, "note.archive", id=copy.id)


def _note_row(note: Note) -> Text:
    marks = {
        "conflict": bool(note.conflicts or note.conflict_of),
        "pinned": note.pinned,
        "encrypted": note.encrypted,
    }
    labels = (
        Text(name, "bold yellow" if name == "conflict" else "cyan")
        for name, is_so in marks.items()
        if is_so
    )
    return row(age(note.updated_at), *labels, line(note.title))


def _version_row(version: NoteVersion) -> Text:
    return row(
        cell(str(version.version), 3, "blue"),
        age(version.created_at),
        cell(version.author, 12, "dim"),
        line(version.summary),
    )


def _comparison(note: Note, copy: Note) -> RenderableType:
    ours, theirs = (
        each.content[: 5 * rendering.LONGEST_SHOWN].splitlines() for each in (note, copy)
    )
    return rendering.diff(unified_diff(ours, theirs, ("the note", "the file")))
