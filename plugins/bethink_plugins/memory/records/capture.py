"""Captures memories: new ones, and new text under a key that exists."""

import secrets
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache, partial
from typing import Any, NamedTuple

from msgspec import UNSET

from bethink import (
    BethinkError,
    Caller,
    Captured,
    Clock,
    Event,
    Memory,
    Page,
    Projects,
    Row,
    Storage,
)
from bethink.clock import to_micros
from bethink.contracts.host import Announce
from bethink.contracts.memory import Capture, CaptureBatch, Scope, Target
from bethink.contracts.project import Checkout, Place
from bethink.contracts.session import TRAIL_TYPES
from bethink.errors import ForbiddenError
from bethink_plugins.memory.indexing.indexer import Indexer
from bethink_plugins.memory.records.bodies import check_and_fingerprint
from bethink_plugins.memory.records.editor import Editor
from bethink_plugins.memory.records.repository import MemoryRepository, new_memory, private_to
from bethink_plugins.memory.records.spaces import Spaces, Visibility
from bethink_plugins.memory.records.tombstones import Tombstones
from bethink_plugins.memory.records.usage import DEFAULT_IMPORTANCE, ReadCounter
from bethink_plugins.memory.search.similar import SimilarFinder
from bethink_support.anchors import relative_anchors
from bethink_support.background import in_background
from bethink_support.terms import count_terms

_COPIED = "scope event_type content key summary code source author origin".split()
# The fields that a capture under an existing key replaces only when it gives them.
_OPTIONAL = "summary tags metadata files source author session_id importance system".split()
_AUTOMATIC = ("hook", "import")

# How far back to look for the first try of a resent capture.
_RESEND_WINDOW = timedelta(minutes=2)
_RESEND_ROWS = 10_000


class _Draft(NamedTuple):
    """The work on a capture that needs no lock."""

    request: Capture
    memory: Memory
    content_terms: Counter[str]


class _Destination(NamedTuple):
    visible: Visibility
    space: int
    place: Place | None
    # Whether it is in the project around the caller.
    is_own: bool


@dataclass
class Capturer:
    storage: Storage
    spaces: Spaces
    records: MemoryRepository
    tombstones: Tombstones
    projects: Projects
    reads: ReadCounter
    indexer: Indexer
    editor: Editor
    similar: SimilarFinder
    clock: Clock
    announce: Announce

    def capture(self, request: Capture, caller: Caller) -> Captured:
        draft = self._draft(request, caller, self.projects.checkout(caller))
        if request.key:
            self.reads.flush()

        with self.storage.transaction():
            destination = self._destination(request.project, caller, *_kind_of(request))
            captured, written = self._store(draft, destination, caller)
            if request.origin != "deliberate":
                return captured

            # While the commit waits for the disk.
            among, terms = destination.visible.finding_spaces, draft.content_terms
            similar = in_background(partial(self.similar.find, among, terms, written))

        try:
            captured.similar = similar.result()
        except BethinkError as error:  # the memory is stored, and the reply must say so
            captured.warnings.append(f"Could not look for similar memories: {error}")

        return captured

    def capture_batch(self, request: CaptureBatch, caller: Caller) -> Page[Captured]:
        drafts: list[_Draft] = []
        results: list[Captured] = []
        checkout = self.projects.checkout(caller)
        self.reads.flush()

        try:
            for item in request.items:
                drafts.append(self._draft(item, caller, checkout))
        except BethinkError as error:
            raise type(error)(f"items[{len(drafts)}]: {error}") from error

        with self.storage.transaction():
            # Only the last is kept, as another may add a space that this one must see.
            destinations = lru_cache(1)(self._destination)

            try:
                for draft in drafts:
                    project = draft.request.project or request.project
                    destination = destinations(project, caller, *_kind_of(draft.request))
                    results.append(self._store(draft, destination, caller)[0])
            except BethinkError as error:
                raise type(error)(f"items[{len(results)}]: {error}") from error

        if any(item.origin == "import" for item in request.items):
            self.indexer.vectors.expect_more_batches()

        return Page(items=results)

    def _draft(self, request: Capture, caller: Caller, checkout: Checkout | None) -> _Draft:
        now = self.clock.now()
        root = checkout.root if checkout else None

        memory = new_memory(
            now,
            **{name: getattr(request, name) for name in _COPIED},
            id=f"mem_{to_micros(now) // 1000}_{secrets.token_hex(5)}",
            value=None if request.value is UNSET else request.value,
            tags=list(dict.fromkeys(request.tags or ())),
            metadata=request.metadata or {},
            files=relative_anchors(request.files or [], caller.cwd, root),
            session_id=request.session_id or caller.session_id,
            git_branch=state.branch if (state := request.code or checkout) else None,
            timestamp=request.timestamp or now,
            importance=DEFAULT_IMPORTANCE if request.importance is None else request.importance,
            private=bool(request.private),
            system=bool(request.system),
            owner=caller.user,
            imported_from=request.imported_from,
        )
        check_and_fingerprint(memory)
        return _Draft(request, memory, count_terms(memory.content))

    def _destination(
        self, project: str | None, caller: Caller, scope: Scope, trail: bool
    ) -> _Destination:
        visible, space, place = self.spaces.for_writing(caller, project, scope, trail=trail)
        is_own = project is None or (
            place is not None
            and caller.cwd is not None
            and place.project == self.projects.find(caller)
        )
        return _Destination(visible, space, place, is_own)

    def _store(
        self, draft: _Draft, destination: _Destination, caller: Caller
    ) -> tuple[Captured, list[int]]:
        """Also returns the seqs of the memories that it has written or replaced."""
        request, memory = draft.request, draft.memory
        visible, space, place, is_own = destination
        memory.project, memory.workspace = place or (None, None)
        spaces = visible.of_scope(request.scope)

        # The caller's branch says nothing about a global or imported memory, or another project's.
        unrelated = request.scope == "global" or request.origin == "import" or not is_own
        if unrelated and not request.code:
            memory.git_branch = None

        if request.private is None:
            memory.private = self._corrects_a_private_memory(request, visible)

        if caller.resent and (first := self._find_first_attempt(spaces, memory)):
            return Captured(id=first[1], status="created"), [first[0]]

        holder = caller.user if memory.private else None
        existing = self.records.by_key(spaces, memory.key, holder) if memory.key else None

        if request.origin != "deliberate":
            # The user may say the same words again, under another key.
            checksum, key = (
                memory.checksum if request.origin in _AUTOMATIC else "-",
                None if existing else memory.key,
            )
            if forgotten := self.tombstones.covering(spaces, checksum, key):
                return Captured(id=forgotten, status="skipped"), []

        retiring = self.editor.find_superseded(request.supersedes, visible, existing, memory.origin)
        written = [*retiring]
        if existing and existing.seq not in retiring:
            written.append(existing.seq)
            # New text is of the workspace that wrote it, and leaves with that one in a split.
            was = existing.memory
            if memory.workspace not in (None, was.workspace) and memory.checksum != was.checksum:
                existing = self.indexer.move_record(existing, space, was)

            self.editor.change(existing, _changes(draft, existing.memory), draft.content_terms)
            captured = Captured(id=existing.memory.id, status="updated")
        else:
            captured = Captured(id=memory.id, status="created")

        for old in retiring.values():
            self.editor.supersede(old, captured.id, release_key=old == existing)

        if memory.private and not request.private:
            captured.warnings.append("It is private, like the memory that it corrects")

        if captured.status == "created":
            written.append(self.indexer.insert_record(space, memory, draft.content_terms).seq)
            data = {"id": memory.id, "project": memory.project}
            self.announce(Event("memory.captured", data, private_to(memory)))

        return captured, written

    def _corrects_a_private_memory(self, request: Capture, visible: Visibility) -> bool:
        names = [request.supersedes] if isinstance(request.supersedes, str) else request.supersedes
        earlier = [self.records.named(visible, name, "supersedes") for name in names or []]

        if request.key:
            target = Target(key=request.key, scope="global" if request.scope == "global" else None)
            earlier += filter(None, [self.records.resolve_key(visible, target)])

        return any(stored.memory.private for stored in earlier)

    def _find_first_attempt(self, spaces: list[int], memory: Memory) -> Row | None:
        """Its seq and id."""
        since = to_micros(memory.created_at - _RESEND_WINDOW)
        same = [memory.checksum, memory.owner, memory.event_type, int(memory.private)]
        rows = self.storage.query(
            """
            SELECT seq, id FROM memories
            WHERE seq > (SELECT max(seq) FROM memories) - ? AND space IN ? AND checksum = ?
                AND owner = ? AND event_type = ? AND private = ? AND coalesce(key, '') = ?
                AND created_at > ? AND superseded_by IS NULL
            ORDER BY seq DESC LIMIT 1
            """,
            [_RESEND_ROWS, spaces, *same, memory.key or "", since],
        )
        return rows[0] if rows else None


def _kind_of(request: Capture) -> tuple[Scope, bool]:
    """Its scope, and whether it belongs in the trail."""
    is_of_a_tool = request.origin in _AUTOMATIC and request.event_type in TRAIL_TYPES
    return request.scope, is_of_a_tool and request.scope == "project"


def _changes(draft: _Draft, old: Memory) -> dict[str, Any]:
    request, memory = draft.request, draft.memory
    fields = ["event_type", "content", "timestamp", "git_branch", "superseded_by"]
    fields += [name for name in _OPTIONAL if getattr(request, name) is not None]
    if request.value is not UNSET:
        fields.append("value")
    if request.code or request.files is not None:
        fields.append("code")

    # An imported memory becomes the user's own once none of its text is left.
    keeps_text = any(getattr(old, n) is not None and n not in fields for n in ("summary", "value"))
    if old.origin == "import" and request.origin == "deliberate" and not keeps_text:
        fields += ["origin", "imported_from"]

    # Nor may other text pass for a captured turn, or revive a rule of the user's.
    if old.origin == "hook" and request.origin == "deliberate":
        fields.append("origin")
    if old.origin == "user" and (request.origin, memory.owner) != ("user", old.owner):
        raise ForbiddenError(f"key: it belongs to {old.id}, which is in the user's own words")

    return {"updated_by": memory.owner, **{name: getattr(memory, name) for name in fields}}
