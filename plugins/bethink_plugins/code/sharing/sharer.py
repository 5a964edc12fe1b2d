"""`sharing.share`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta
from msgspec.structs import replace

from bethink import (
    Caller,
    Capture,
    Clock,
    ConflictError,
    InProject,
    InvalidInputError,
    Memory,
    Page,
    Record,
)
from bethink.contracts.memory import Content
from bethink.operations import Name
from bethink_plugins.code.sharing import folder, history
from bethink_plugins.code.sharing.drafts import Draft, Drafter, new_path
from bethink_plugins.code.sharing.file_format import CAPTURED_TYPES, parse, updated
from bethink_plugins.code.sharing.lookup import Lookup
from bethink_plugins.code.sharing.shares import Share, checksum_of
from bethink_support.agents.turns import TURN_TYPE
from bethink_support.attribution import is_shared
from bethink_support.files.text_files import TextFormat, UnreadableError
from bethink_support.git import holds_everything, locate
from bethink_support.tree_mirror.source import read_inside

Ids = Annotated[list[Name], Meta(min_length=1, max_length=5000)]


class ShareRequest(InProject, kw_only=True):
    verbatim = frozenset({"ids"})

    ids: Ids
    # For a turn, whose own text is never shared: the decision that it came to.
    text: Content | None = None

    def __post_init__(self) -> None:
        if self.text and len(self.ids) > 1:
            raise ValueError("text goes with one id")


class Shared(Record):
    id: str
    path: str
    status: Literal["created", "updated", "unchanged"]


class _Plan(NamedTuple):
    item: Shared
    text: str = ""
    form: TextFormat | None = None


@dataclass(eq=False)
class Sharer:
    lookup: Lookup
    clock: Clock

    def share(self, request: ShareRequest, caller: Caller) -> Page[Shared]:
        """All are looked at first, so that one that is refused leaves nothing written."""
        root = self.lookup.root(caller, request.project)
        if holds_everything(root):
            raise InvalidInputError(f"{root} is no project's folder; run this in a repository")

        found = {(each := self.lookup.memory(id, caller)).id: each for id in request.ids}
        memories = [self._shareable(each, request.text, caller) for each in found.values()]
        own = [memory for memory in memories if not is_shared(memory)]

        drafter, paths = self.drafter(root, caller), self.lookup.paths(root)
        drafts = drafter.drafts(own)
        plans = [self._plan(root, memory, drafts.get(memory.id), paths) for memory in memories]
        items = [plan.item for plan in plans]
        since = history.earliest_deletion(root, self.clock.now())

        for memory, (item, text, form) in zip(memories, plans, strict=True):
            if item.status != "unchanged":
                folder.write(root, item.path, text, form)
                self._record(memory, item.path, drafts[item.id], since)

        self.lookup.root(caller, request.project)  # reads them, so that the tree is known
        warnings = [*drafter.warnings, *_stale(own), *_out_of_reach(root, items)]
        return Page(items=items, warnings=list(dict.fromkeys(warnings)))

    def _shareable(self, memory: Memory, text: str | None, caller: Caller) -> Memory:
        id, is_a_turn = memory.id, memory.event_type == TURN_TYPE
        if memory.private:
            what = "a dropped rule, which is private" if memory.origin == "user" else "private"
            raise InvalidInputError(f"{id} is {what}, so it cannot be shared")
        if memory.muted:
            raise InvalidInputError(f"{id} is muted; if it holds, run `bethink unmute {id}` first")
        if memory.superseded_by:
            raise InvalidInputError(f"{id} is superseded; share {memory.superseded_by}")
        if self.lookup.is_of_a_folder_above(memory, caller):
            raise InvalidInputError(f"{id} is of a folder above; share it there")
        if text and not is_a_turn:
            raise InvalidInputError(f"{id} is no turn, so it is shared with its own text")

        if text:
            holds = memory.freshness and not memory.freshness.stale
            files = memory.files if holds else []
            decision = Capture(event_type="decision", content=text, files=files, private=False)
            return self.lookup.memory(self.lookup.memories().capture(decision, caller).id, caller)

        if is_a_turn:
            raise InvalidInputError(
                f"{id} is part of a conversation, whose text stays on this machine. To share what"
                f' it decided, say that in your own words: bethink share {id} --as "TEXT"'
            )
        if memory.event_type in CAPTURED_TYPES or memory.origin == "hook":
            raise InvalidInputError(
                f"{id} is a captured {memory.event_type}, which cannot be shared;"
                " store what it teaches with `bethink remember`"
            )
        if memory.origin == "mirror" and not is_shared(memory):
            raise InvalidInputError(
                f"{id} only repeats {memory.source}; store what matters with `bethink remember`"
            )

        return memory

    def drafter(self, root: Path, caller: Caller) -> Drafter:
        projects, author = self.lookup.projects, history.user_name(root) or caller.user
        project = projects.find(caller)
        workspaces = projects.get(project).workspaces if project else []
        checkouts = [workspace.path for workspace in workspaces]
        return Drafter(root, checkouts, author, self.lookup.source.filter_text)

    def _plan(
        self, root: Path, memory: Memory, draft: Draft | None, paths: dict[str, str]
    ) -> _Plan:
        if draft is None:
            return _Plan(Shared(memory.id, memory.source or "", "unchanged"))

        # A memory takes over the file of one that it has superseded.
        id = next((id for id in (memory.id, *memory.supersedes) if id in paths), memory.id)
        # It keeps the name that it has on another branch, so that git sees one file.
        share = self.lookup.shares.get(id)
        path = paths.get(id) or (share.path if share else new_path(root, draft.file))
        if not (root / path).exists():
            return _Plan(Shared(memory.id, path, "created"), draft.text)

        file = self.lookup.file(root, path)
        ours = (checksum_of(draft.file.content), share and share.written)
        if not file or checksum_of(file.content) not in ours:
            raise ConflictError(f"{path} was edited after {id} was shared; change it there")
        is_current = share and share.state == "shared" and share.checksum == memory.checksum
        if is_current and id == memory.id:
            return _Plan(Shared(memory.id, path, "unchanged"))

        try:
            text, form = read_inside(root, path)
            parse(text := updated(text, draft.file))
        except UnreadableError as error:
            raise ConflictError(f"Cannot rewrite {path}: {error}") from error
        return _Plan(Shared(memory.id, path, "updated"), text, form)

    def _record(self, memory: Memory, path: str, draft: Draft, since: int) -> None:
        shares, written = self.lookup.shares, checksum_of(draft.file.content)
        since = earlier.since if (earlier := shares.get(memory.id)) else since
        new = Share(memory.id, memory.project, path, memory.checksum, written, since)

        taken_over = [old for old in shares.among(memory.supersedes) if old.path == path]
        shares.put([new, *(replace(old, state="withdrawn") for old in taken_over)])


def _stale(memories: list[Memory]) -> list[str]:
    return [
        f"{memory.id} is stale. If it still holds, run `bethink confirm {memory.id}`"
        for memory in memories
        if memory.freshness and memory.freshness.stale
    ]


def _out_of_reach(root: Path, items: list[Shared]) -> list[str]:
    if not locate(root).git_dir:
        return [f"{root} is no git repository, so the files reach nobody else by themselves"]
    if history.ignored(root, [item.path for item in items]):
        return [f"Git ignores files in {folder.FOLDER}, so no commit would take them"]

    return []
