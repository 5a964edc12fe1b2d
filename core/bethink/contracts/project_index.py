"""The index of a project's files."""

from typing import Annotated, Literal, Protocol

from msgspec import Meta

from bethink.operations import Caller, Cursor, Limit, Name, Page, Record, Request, Result, Time

Category = Literal["code", "test", "docs", "config", "data", "other"]
# A file that is gone is orphaned at first, as it may be back after a switch of branch.
FileStatus = Literal["active", "orphaned", "deleted"]


class ProjectFile(Record, kw_only=True):
    path: str
    size: int
    modified_at: Time
    category: Category
    language: str | None
    framework: str | None
    purpose: str
    # From 0 to 100.
    importance: int
    first_seen: Time
    last_seen: Time
    scan_count: int
    status: FileStatus
    imports: list[str] = []
    imported_by: list[str] = []
    # The files that a test is about, and the other way round.
    tests: list[str] = []
    tested_by: list[str] = []


class ProjectSummary(Result, kw_only=True):
    project: str
    root: str
    # Such as `python` or `node`. `types` has them all, the main one first.
    type: str | None
    types: list[str]
    frameworks: list[str]
    dependencies: list[str]
    total_files: int
    total_size: int
    files_by_category: dict[str, int]
    files_by_language: dict[str, int]
    scanned_at: Time
    scan_seconds: float
    scan_count: int
    # How this process keeps the index current, if it does.
    kept_current_by: Literal["watching", "rescans"] | None = None


class ProjectHealth(Result, kw_only=True):
    # From 0 to 100.
    score: int
    healthy: bool
    total_files: int
    # Each list has its first 100 paths.
    orphaned_count: int
    orphaned: list[str]
    missing_count: int
    missing: list[str]
    untouched_count: int
    untouched: list[str]


class Scan(Request, kw_only=True):
    # Return after about this long, with the rest in `remaining` for the next call.
    max_seconds: Annotated[float, Meta(ge=0, le=3600)] | None = None


class Scanned(Result, kw_only=True):
    added: int = 0
    changed: int = 0
    removed: int = 0
    remaining: int = 0


class IndexRef(Request, kw_only=True):
    project: Name | None = None


class FileListing(IndexRef, kw_only=True):
    # A file, or a folder for everything in it.
    path: Name | None = None
    category: Category | None = None
    language: Name | None = None
    min_importance: Annotated[float, Meta(ge=0, le=100)] = 0
    status: FileStatus = "active"
    limit: Limit = 1000
    cursor: Cursor | None = None


class ProjectIndex(Protocol):
    def scan(self, request: Scan, caller: Caller) -> Scanned: ...

    def files(self, request: FileListing, caller: Caller) -> Page[ProjectFile]:
        """The most important first."""

    def summary(self, request: IndexRef, caller: Caller) -> ProjectSummary: ...

    def health(self, request: IndexRef, caller: Caller) -> ProjectHealth: ...
