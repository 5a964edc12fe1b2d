"""Memories, and the requests and results of the operations on them."""

from typing import Annotated, Any, ClassVar, Literal, Protocol

from msgspec import UNSET, Meta, UnsetType, field

from bethink.contracts.code import CodeState, Freshness
from bethink.operations import Caller, Limit, Name, Page, Record, Request, Result, Time

Scope = Literal["project", "global"]
CapturedOrigin = Literal["deliberate", "hook", "import", "user"]
# A mirror repeats a note or a piece of a file. "user" is for the user's own words, as in a rule.
Origin = Literal["deliberate", "hook", "import", "mirror", "user"]
Tier = Literal["hot", "warm", "cold"]

PREFERENCE_TYPES = ("user_preferences", "preference", "preferences")
# As are system memories.
ALWAYS_HOT_TYPES = ("system_critical", *PREFERENCE_TYPES)

# A link of this type leads to the memory that one was taken from, with which it is withdrawn.
DERIVED_FROM = "derivedFrom"

TOO_LARGE = "Memory size exceeds limit: content, summary and value may take 10 MiB together"

Content = Annotated[str, Meta(min_length=1)]
Importance = Annotated[float, Meta(ge=0, le=100)]
Names = Annotated[list[Name], Meta(max_length=1000)]
Reason = Annotated[str, Meta(max_length=500, pattern=r"^[^\x00]*$")]


class Version(Record, kw_only=True):
    """Text that a memory held earlier."""

    content: str
    summary: str | None = None
    value: Any = None
    replaced_at: Time
    replaced_by: str | None = None


class Muted(Record, kw_only=True):
    """The caller has marked a memory as wrong or unhelpful, and is no longer given it."""

    reason: str | None = None
    at: Time


class Memory(Result, kw_only=True):
    id: str
    # The project's id; None for a global memory.
    project: str | None
    # The id of the workspace that it came from, if that is known.
    workspace: str | None = None
    scope: Scope
    event_type: str
    content: str
    key: str | None
    summary: str | None
    value: Any
    tags: list[str]
    metadata: dict[str, Any]
    files: list[str]
    source: str | None
    author: str | None
    session_id: str | None
    git_branch: str | None
    timestamp: Time
    importance: float
    private: bool
    system: bool
    owner: str
    origin: Origin
    tier: Tier
    checksum: str
    size: int
    created_at: Time
    updated_at: Time
    accessed_at: Time | None
    access_count: int
    update_count: int
    superseded_by: str | None
    supersedes: list[str] = []
    # Oldest first. Listings leave this and `supersedes` empty.
    history: list[Version] = []
    # The user who last changed it.
    updated_by: str | None = None
    # The file that an import read it from. Unlike `source`, the file has no say in it.
    imported_from: str | None = None
    # While `importance` has faded: what it was at the last use, and will be again at the next.
    earned_importance: float | None = None
    muted: Muted | None = None
    code: CodeState | None = None
    # These two are worked out for the caller's working tree, and never stored.
    freshness: Freshness | None = None
    # Where each of `files` is now, as `path:line`, if that adds anything.
    locations: dict[str, str] = {}


class InProject(Request, kw_only=True):
    identifiers: ClassVar[frozenset[str]] = frozenset({"project", "key"})

    # By id, name or path. The default is the project around the caller.
    project: Name | None = None


class Capture(InProject, kw_only=True):
    """Under a key that exists, the fields that are left out keep their values."""

    text_limit: ClassVar[tuple[int, str]] = (12 * 2**20, TOO_LARGE)

    event_type: Name
    content: Content
    key: Name | None = None
    summary: str | None = None
    value: Any = UNSET
    tags: Names | None = None
    metadata: dict[str, Any] | None = None
    source: Name | None = None
    imported_from: Name | None = None
    author: Name | None = None
    session_id: Name | None = None
    timestamp: Time | None = None
    importance: Importance | None = None
    files: Names | None = None
    supersedes: Name | Names | None = None
    # Left out, it follows the memory that this one updates or supersedes.
    private: bool | None = None
    system: bool | None = None
    scope: Scope = "project"
    origin: CapturedOrigin = "deliberate"
    code: CodeState | None = None


class Similar(Record, kw_only=True):
    id: str
    preview: str
    # As in a `Hit`.
    source: str | None = None


class Captured(Result, kw_only=True):
    id: str
    # "skipped" is a hook's or an import's copy of something that was forgotten.
    status: Literal["created", "updated", "skipped"]
    similar: list[Similar] = []


class CaptureBatch(InProject, kw_only=True):
    items: Annotated[list[Capture], Meta(max_length=1000)]


class Target(InProject, kw_only=True):
    """One memory, by id or by key."""

    id: Name | None = None
    key: Name | None = None
    # Chooses between a project's memory and a global one under the same key.
    scope: Scope | None = None

    def __post_init__(self) -> None:
        if self.id is None and self.key is None:
            raise ValueError("id or key is required")
        if self.id is not None and self.key is not None:
            raise ValueError("give id or key, not both")


class Get(Target, kw_only=True):
    # Do not count it as a read.
    peek: bool = False


class Update(Target, kw_only=True):
    text_limit: ClassVar[tuple[int, str]] = Capture.text_limit

    event_type: Name | UnsetType = UNSET
    content: Content | UnsetType = UNSET
    summary: str | UnsetType | None = UNSET
    value: Any = UNSET
    tags: Names | UnsetType = UNSET
    metadata: dict[str, Any] | UnsetType = UNSET
    files: Names | UnsetType = UNSET
    code: CodeState | UnsetType | None = UNSET
    source: Name | UnsetType | None = UNSET
    imported_from: Name | UnsetType = UNSET
    author: Name | UnsetType | None = UNSET
    session_id: Name | UnsetType | None = UNSET
    timestamp: Time | UnsetType = UNSET
    importance: Importance | UnsetType = UNSET
    tier: Tier | UnsetType = UNSET
    private: bool | UnsetType = UNSET
    system: bool | UnsetType = UNSET
    # Further memories for this one to replace.
    supersedes: Name | Names | UnsetType = UNSET
    # Says that the user is making the change. Nobody else may change the user's own words.
    origin: Literal["user"] | UnsetType = UNSET
    # Refuse the update unless the memory still has this `checksum`.
    base_checksum: Name | UnsetType = UNSET


class Filters(Request, kw_only=True):
    ids: Names | None = None
    event_type: Name | Names | None = None
    tags: Names | None = None
    files: Names | None = None
    anchored: bool | None = None
    session_id: Name | None = None
    workspace: Name | None = None
    git_branch: Name | None = None
    author: Name | None = None
    origin: Origin | None = None
    since: Time | None = None
    until: Time | None = None
    min_importance: Importance | None = None
    max_importance: Importance | None = None
    tiers: list[Tier] | None = None
    system: bool | None = None
    muted: bool | None = None
    metadata: Annotated[dict[str, Any], Meta(max_length=32)] | None = None


class Removed(Result, kw_only=True):
    # In full, as the request may have had only a prefix.
    id: str


class Mute(Target, kw_only=True):
    reason: Reason | None = None


class MuteResult(Result, kw_only=True):
    id: str
    # The memories whose state has changed. A turn takes the rest of its thread with it.
    changed: list[str]


class Search(InProject, kw_only=True):
    query: Annotated[str, Meta(min_length=1)]
    limit: Limit = 10
    filters: Filters | None = None
    explain: bool = False
    # Quicker, and it never waits for the model.
    keywords_only: bool = False
    # The model reads more of a long query. It is slower, and a better judge of relevance.
    whole_query: bool = False
    # Also the files and commands that agents touched, below any finding.
    include_trail: bool = True
    # Also shared memories and documents. That many `sections` come after the hits, not among them.
    include_tree: bool = True
    sections: Annotated[int, Meta(ge=0, le=100)] | None = None
    # Leave each hit's `code` in, for a caller that judges freshness itself.
    include_code: bool = False


class Hit(Record, kw_only=True, omit_defaults=True):
    id: str
    content: str
    event_type: str
    score: float
    timestamp: Time
    key: str | None = None
    summary: str | None = None
    value: Any = None
    tags: list[str] = []
    files: list[str] = []
    metadata: dict[str, Any] = {}
    author: str | None = None
    session_id: str | None = None
    # Only if it is unmerged: the branch that it comes from.
    git_branch: str | None = None
    scope: Scope = "project"
    # Only if it is not the caller's, but that of a folder around the caller's.
    project: str | None = None
    # True when this shows only part of the memory; `memory.get` has it whole.
    truncated: bool = False
    muted: Muted | None = None
    origin: Origin = "deliberate"
    # Of a mirror or an import: the note, file or commit that it quotes.
    source: str | None = None
    # When the search asks to explain: the cosine of the query and the nearest passage.
    similarity: float | None = None
    # Also then: how sure it is that this bears on the query, whatever its rank or freshness.
    relevance: float | None = None
    shared_words: list[str] = []
    # Each signal's share of the score, when the search asks to explain.
    signals: dict[str, float] = {}
    freshness: Freshness | None = None
    locations: dict[str, str] = {}
    # Whatever judges freshness turns this into the two above, and removes it.
    code: CodeState | None = None


class Listing(InProject, kw_only=True):
    filters: Filters | None = None
    sort: Literal["time", "importance"] = "time"
    order: Literal["desc", "asc"] = "desc"
    limit: Limit = 50
    cursor: Name | None = None
    include_superseded: bool = False
    include_trail: bool = True
    include_tree: bool = True


class Stats(Record, kw_only=True):
    total_memories: int
    total_size: int
    memories_by_type: dict[str, int]
    memories_by_tier: dict[str, int]
    oldest_memory: Time | None
    newest_memory: Time | None
    pending_embeddings: int


class LinkEnds(InProject, kw_only=True):
    source: Name = field(name="from")
    target: Name = field(name="to")
    type: Name = "related"


class NewLink(LinkEnds, kw_only=True):
    weight: Annotated[float, Meta(ge=0, le=1)] = 1.0


class Link(Record, kw_only=True):
    source: str = field(name="from")
    target: str = field(name="to")
    type: str
    weight: float
    created_at: Time


class Traversal(Target, kw_only=True):
    depth: Annotated[int, Meta(ge=1, le=100)] = 1
    types: Names | None = None
    direction: Literal["out", "in", "both"] = "both"
    limit: Limit = 100


class Reached(Record, kw_only=True):
    id: str
    preview: str
    depth: int
    # The last link on the shortest way here.
    link: Link
    # As in a `Hit`.
    source: str | None = None


class Memories(Protocol):
    """The memory operations, for other plugins.

    Each call goes through dispatch: it is validated, authorised, filtered and wrapped, and in a
    team it reaches the server.
    """

    def capture(self, request: Capture, caller: Caller) -> Captured: ...

    def capture_batch(self, request: CaptureBatch, caller: Caller) -> Page[Captured]: ...

    def update(self, request: Update, caller: Caller) -> Memory: ...

    def forget(self, request: Target, caller: Caller) -> Removed: ...

    def mute(self, request: Mute, caller: Caller) -> MuteResult: ...

    def unmute(self, request: Target, caller: Caller) -> MuteResult: ...

    def get(self, request: Get, caller: Caller) -> Memory: ...

    def search(self, request: Search, caller: Caller) -> Page[Hit]: ...

    def list(self, request: Listing, caller: Caller) -> Page[Memory]: ...

    def stats(self, request: InProject, caller: Caller) -> Stats: ...

    def link(self, request: NewLink, caller: Caller) -> Link: ...

    def unlink(self, request: LinkEnds, caller: Caller) -> Result: ...

    def traverse(self, request: Traversal, caller: Caller) -> Page[Reached]: ...
