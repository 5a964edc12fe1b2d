"""`sharing.share`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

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
from bethink_plugins.code.sharing.file_format import CAPTURED_TYPES
from bethink_plugins.code.sharing.lookup import Lookup
from bethink_plugins.code.sharing.shares import Share, Shares, checksum_of
from bethink_support.agents.turns import TURN_TYPE
from bethink_support.attribution import is_shared
from bethink_support.git import holds_everything, locate

Ids = Annotated[list[Name], Meta(min_length=1, max_length=5000)]

# For clocks that disagree.
_DAY = 86_400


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


@dataclass(eq=False)
class Sharer:
    lookup: Lookup
    shares: Shares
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
        items = [self._plan(root, m, drafts.get(m.id), paths.get(m.id)) for m in memories]

        now = int(self.clock.now().timestamp())
        since = min(now, history.head_time(root) or now) - _DAY
        for memory, item in zip(memories, items, strict=True):
            if item.status != "unchanged":
                folder.write(root, item.path, (draft := drafts[item.id]).text)
                written = checksum_of(draft.file.content)
                self.shares.put(Share(item.id, item.path, memory.checksum, written, since))

        warnings = [*drafter.warnings, *_stale(own), *_out_of_reach(root, items)]
        return Page(items=items, warnings=list(dict.fromkeys(warnings)))

    def _shareable(self, memory: Memory, text: str | None, caller: Caller) -> Memory:
        id, is_a_turn = memory.id, memory.event_type == TURN_TYPE
        if memory.private:
            what = "a dropped rule, which is private" if memory.origin == "user" else "private"
            raise InvalidInputError(f"{id} is {what}, so it cannot be shared")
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

    def _plan(self, root: Path, memory: Memory, draft: Draft | None, path: str | None) -> Shared:
        if draft is None:
            return Shared(memory.id, memory.source or "", "unchanged")

        # The name that it has on another branch, so that git sees one file.
        share = self.shares.get(memory.id)
        path = path or (share.path if share else new_path(root, draft.file))
        if not (root / path).exists():
            return Shared(memory.id, path, "created")

        file = self.lookup.file(root, path)
        ours = (checksum_of(draft.file.content), share and share.written)
        if not file or checksum_of(file.content) not in ours:
            raise ConflictError(f"{path} was edited after {memory.id} was shared; change it there")

        is_same = file == draft.file and share and share.checksum == memory.checksum
        return Shared(memory.id, path, "unchanged" if is_same else "updated")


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
