"""The code behind a memory: what it was at capture, and whether it still is."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Annotated, Literal, NamedTuple, Protocol

from msgspec import Meta

from bethink.operations import Caller, Name, Record

# Nothing else can pass, so a stored id is never taken for an option or a revision of git's.
ObjectId = Annotated[str, Meta(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?(?![\s\S])")]
Status = Literal["fresh", "changed", "missing", "unchecked"]

# The first and the last, counted from 1.
Lines = tuple[int, int]
# A line's number, and a short hash of its text.
EditedLine = tuple[int, int]

LONGEST_EXCERPT = 8000
# What a stale hit keeps of its score.
STALE_SHARE = 0.75


class Anchor(Record, kw_only=True, omit_defaults=True):
    """A piece of code as it was."""

    # `path`, `path::symbol` or `path:10-24`.
    target: Name
    fingerprint: Name
    # The symbol's whole name, where the target gives only its end.
    symbol: Name | None = None
    lines: Lines | None = None
    # The file's content, by git's name for it.
    blob: ObjectId | None = None
    excerpt: Annotated[str, Meta(max_length=LONGEST_EXCERPT)] | None = None
    # The memory's text names it; nobody asked for it.
    named: bool = False
    # A hash of what the fingerprint leaves out and a compiler reads. None if it was not recorded.
    directives: Name | None = None
    # The code held bytes that are not Unicode.
    legacy: bool = False
    # How many other symbols had this code, here or in uncommitted files. None if not counted.
    twins: int | None = None


class Marks(Record, kw_only=True, omit_defaults=True):
    """Some of the lines that a file gained or lost, each as the hash in an `EditedLine`."""

    path: Name
    added: Annotated[list[int], Meta(max_length=100)] = []
    removed: Annotated[list[int], Meta(max_length=100)] = []
    created: bool = False


class Work(Record, kw_only=True, omit_defaults=True):
    """A sample of what a branch had changed. It outlives the commits, which a squash discards."""

    # Where the branch left the trunk.
    base: ObjectId | None = None
    committed: Annotated[list[Marks], Meta(max_length=100)] = []
    # The uncommitted changes, or else the last commit's.
    latest: Annotated[list[Marks], Meta(max_length=100)] = []
    uncommitted: bool = False
    # When the branch was created, in seconds since 1970, which tells it from others of its name.
    branch_created: int | None = None


class CodeState(Record, kw_only=True, omit_defaults=True):
    """Enough to judge a memory later, with a working tree and no store."""

    branch: Name | None = None
    commit: ObjectId | None = None
    dirty: bool = False
    # None on the trunk.
    work: Work | None = None
    anchors: Annotated[list[Anchor], Meta(max_length=1000)] = []
    # If it was confirmed on a branch: what still goes for the trees that lack that branch's work.
    before: "CodeState | None" = None


class Freshness(Record, kw_only=True, omit_defaults=True):
    status: Status
    issues: list[str]
    unmerged: bool
    # For each anchor whose symbol has another name now, that name.
    renamed: dict[str, str] = {}

    @property
    def stale(self) -> bool:
        return self.status in ("changed", "missing")

    @property
    def labels(self) -> list[str]:
        """What a reader must be told; nothing if the memory holds."""
        return [label for label, on in (("stale", self.stale), ("unmerged", self.unmerged)) if on]


class Anchored(NamedTuple):
    """The `files` and `code` of a capture."""

    files: list[str]
    code: CodeState | None


class Anchoring(Protocol):
    def after_edits(
        self, caller: Caller, edits: Mapping[str, Sequence[EditedLine]], text: str, at: datetime
    ) -> Anchored:
        """For work that ended at a moment. This runs git, so call it outside a transaction."""


class ExcludedPaths(Protocol):
    def allows(self, path: str) -> bool:
        """Whether the text of this file, relative to its project, may be stored or shown."""
