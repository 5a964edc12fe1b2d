"""Notes: longer texts with versions, which people also read and edit as files."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal, Protocol

from msgspec import UNSET, Meta, UnsetType

from bethink.contracts.memory import InProject, Names, Scope
from bethink.operations import Caller, Cursor, Limit, Name, Page, Record, Result, Time

Format = Literal["markdown", "plain", "json"]
Category = Literal["code", "meeting", "idea", "documentation", "task", "general"]

Title = Annotated[str, Meta(max_length=1000)]
Number = Annotated[int, Meta(ge=1, le=2**31)]

TOO_LARGE = "content is too large: a note may take 8 MiB"

# The handler filters these, unless the note is encrypted and so may be meant for secrets.
_OWN_TEXT = frozenset({"content", "title", "tags"})


class Note(Result, kw_only=True):
    id: str
    # The project's id; None for one of its owner's global notes.
    project: str | None
    title: str
    content: str
    format: Format
    category: Category
    tags: list[str]
    # Absolute. None while it has no file.
    path: str | None
    session_id: str | None
    parent: str | None
    # Those that were given, and those that its [[links]] lead to.
    related: list[str]
    backlinks: list[str]
    pinned: bool
    archived: bool
    encrypted: bool
    # Its file's front matter says so. It is in no search, and only its owner sees it.
    private: bool = False
    # The copies that hold a file's side of a conflict; and for such a copy, its note.
    conflicts: list[str]
    conflict_of: str | None
    word_count: int
    character_count: int
    version: int
    owner: str
    created_at: Time
    updated_at: Time


class FoundNote(Note, kw_only=True):
    score: float
    # HTML, with <mark> around what matches.
    snippet: str


class NoteVersion(Record, kw_only=True):
    version: int
    content: str
    author: str
    # How many characters were added and removed.
    change_size: int
    summary: str
    created_at: Time


class NoteDiff(Result, kw_only=True):
    summary: str
    diff: str


class CreateNote(InProject, kw_only=True):
    verbatim: ClassVar[frozenset[str]] = _OWN_TEXT
    text_limit: ClassVar[tuple[int, str]] = (9 * 2**20, TOO_LARGE)

    content: str
    title: Title | None = None
    tags: Names = []
    format: Format = "markdown"
    category: Category | None = None
    session_id: Name | None = None
    author: Name | None = None
    parent: Name | None = None
    related: Names = []
    pinned: bool = False
    encrypted: bool = False
    scope: Scope = "project"


class NoteRef(InProject, kw_only=True):
    id: Name


class UpdateNote(NoteRef, kw_only=True):
    verbatim: ClassVar[frozenset[str]] = _OWN_TEXT
    text_limit: ClassVar[tuple[int, str]] = (9 * 2**20, TOO_LARGE)

    content: str | UnsetType = UNSET
    title: Title | UnsetType = UNSET
    tags: Names | UnsetType = UNSET
    format: Format | UnsetType = UNSET
    # None has it inferred again.
    category: Category | UnsetType | None = UNSET
    parent: Name | UnsetType | None = UNSET
    related: Names | UnsetType = UNSET
    pinned: bool | UnsetType = UNSET
    archived: bool | UnsetType = UNSET
    author: Name | None = None
    # Refuse the update if the note has gone beyond this version.
    base_version: Number | None = None


class NoteFilters(InProject, kw_only=True):
    tags: Annotated[list[Name], Meta(max_length=32)] = []
    # Since it last changed.
    max_age_days: Annotated[float, Meta(ge=0, le=100_000)] | None = None


class ListNotes(NoteFilters, kw_only=True):
    category: Category | None = None
    session_id: Name | None = None
    parent: Name | None = None
    pinned: bool | None = None
    archived: bool = False
    limit: Limit = 50
    cursor: Cursor | None = None


class SearchNotes(NoteFilters, kw_only=True):
    query: Annotated[str, Meta(min_length=1)]
    limit: Limit = 10


class ListVersions(NoteRef, kw_only=True):
    limit: Limit = 100
    cursor: Cursor | None = None


class DiffVersions(NoteRef, kw_only=True):
    # By default the latest version, against the one before it.
    from_version: Number | None = None
    to_version: Number | None = None


class RestoreVersion(NoteRef, kw_only=True):
    version: Number
    author: Name | None = None


class Notes(Protocol):
    @property
    def folder(self) -> Path: ...

    def create(self, request: CreateNote, caller: Caller) -> Note: ...

    def get(self, request: NoteRef, caller: Caller) -> Note: ...

    def update(self, request: UpdateNote, caller: Caller) -> Note: ...

    def delete(self, request: NoteRef, caller: Caller) -> Result: ...

    def listing(self, request: ListNotes, caller: Caller) -> Page[Note]:
        """The pinned first, and then the latest."""

    def search(self, request: SearchNotes, caller: Caller) -> Page[FoundNote]: ...

    def versions(self, request: ListVersions, caller: Caller) -> Page[NoteVersion]:
        """The latest first."""

    def diff(self, request: DiffVersions, caller: Caller) -> NoteDiff: ...

    def restore(self, request: RestoreVersion, caller: Caller) -> Note:
        """Makes an earlier content the next version."""
