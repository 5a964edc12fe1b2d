"""`memory.check`: the stored and the shared memories whose code has changed."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from bethink import Caller, Memory, Page, Record
from bethink.contracts.code import Anchored, Status
from bethink.contracts.memory import Filters, InProject, Listing, Memories
from bethink.contracts.mirrors import SharedMemories
from bethink.operations import Limit, Name
from bethink_plugins.code.git import diffs
from bethink_plugins.code.git.contexts import TreeContext, TreeContexts
from bethink_plugins.code.git.freshness import anchors_of, judge_all, stamped_anchors, unread_files
from bethink_plugins.code.git.moves import AnchorAtCommit
from bethink_plugins.code.git.verdicts import Verdict, judge, judge_unanchored
from bethink_support.anchors import path_of, relative_anchors


class CheckRequest(InProject, kw_only=True):
    filters: Filters | None = None
    # How many stored, anchored memories to look at. The first page also has all the shared ones.
    limit: Limit = 200
    cursor: Name | None = None
    # Also what hooks and imports stored, which tells of the past and is expected to age.
    include_automatic: bool = False


class Change(Record, kw_only=True):
    """A stale anchor of a shared memory."""

    id: str
    anchor: str
    status: Status
    issue: str
    # Where the shared file names the anchor.
    file: str
    line: int
    # Where the code is now, unless it is gone.
    code_file: str | None
    code_line: int | None


class Unreadable(Record):
    file: str
    reason: str


class CheckResult(Page[Memory], kw_only=True):
    checked: int
    changes: list[Change] = []
    unreadable: list[Unreadable] = []


@dataclass(eq=False)
class Checker:
    contexts: TreeContexts
    memories: Callable[[], Memories]
    shared: Callable[[], SharedMemories | None]

    def check(self, request: CheckRequest, caller: Caller) -> CheckResult:
        """An unmerged memory is about other code than this, so it is not stale here."""
        context = self.contexts.at_hand(caller, request.project)
        given = request.filters or Filters()
        filters = replace(given, anchored=True)
        if not (filters.origin or request.include_automatic):
            filters.origin = "deliberate"

        # Only the index can apply other filters, and a fresh clone has none.
        reads_files = replace(given, files=None) == Filters()
        listing = Listing(project=request.project, filters=filters, limit=request.limit)
        listing.cursor, listing.include_tree = request.cursor, not reads_files
        page = self.memories().list(listing, caller)

        stale, checked = _stale(page.items), len(page.items)
        result = CheckResult(items=stale, next=page.next, checked=checked, warnings=page.warnings)

        if reads_files and not request.cursor and (shared := self.shared()):
            files = relative_anchors(given.files or [], caller.cwd, context.tree.root)
            _add_shared(result, shared, context, files, caller)

        return result


def _add_shared(
    result: CheckResult,
    shared: SharedMemories,
    context: TreeContext,
    files: list[str],
    caller: Caller,
) -> None:
    found, problems = shared.anchors(root := context.tree.root)
    anchored = {
        path: each
        for path, each in found.items()
        if each.files and (not files or _is_about([path, *each.files], files))
    }
    memories = [shared.memory(root, path, caller) for path in _doubtful(context, anchored)]

    result.warnings += judge_all(memories, context)
    result.warnings += (
        _cannot_check(memory, memory.freshness.issues)
        for memory in memories
        if memory.freshness and memory.freshness.status == "unchecked"
    )
    result.checked += len(anchored)
    result.items[:0] = stale = _stale(memories)
    result.changes = [change for memory in stale for change in _changes(context, memory)]
    result.unreadable = [Unreadable(*each) for each in sorted(problems.items())]


def _stale(memories: list[Memory]) -> list[Memory]:
    return [m for m in memories if m.freshness and m.freshness.labels == ["stale"]]


def _is_about(own: list[str], files: list[str]) -> bool:
    names = [*own, *map(path_of, own)]
    return any(f == "." or f"{name}/".startswith(f"{f}/") for f in files for name in names)


def _doubtful(context: TreeContext, anchored: dict[str, Anchored]) -> list[str]:
    """The paths of those with an anchor that is not fresh. Only they are worth reading in full."""
    anchors = [(a, path) for path, (_, code) in anchored.items() if code for a in code.anchors]
    anchors.sort(key=lambda each: each[0].target)  # few files stay parsed
    verdicts = judge(context, [AnchorAtCommit(anchor, None) for anchor, _ in anchors])

    fresh = Counter(p for (_, p), v in zip(anchors, verdicts, strict=True) if v.status == "fresh")
    return [path for path, each in anchored.items() if fresh[path] < len(each.files)]


def _cannot_check(memory: Memory, issues: list[str]) -> str:
    reason = "; ".join(issues)
    if unread := unread_files(memory):
        reason = f"{unread[0]} has no fingerprint; run `bethink confirm {memory.source}`"

    return f"Cannot check {memory.source}: {reason}"


def _changes(context: TreeContext, memory: Memory) -> Iterator[Change]:
    def change(target: str, verdict: Verdict, line: int = 1) -> Change:
        is_there = verdict.status == "changed" and verdict.path
        return Change(
            id=memory.id,
            anchor=target,
            status=verdict.status,
            issue=verdict.issue or "",
            file=memory.source or "",
            line=memory.metadata["anchorLines"][target],
            code_file=verdict.path if is_there else None,
            code_line=line if is_there else None,
        )

    verdicts = judge(context, stamped_anchors(memory))
    for anchor, verdict in zip(anchors_of(memory), verdicts, strict=True):
        if verdict.is_stale:
            lines = diffs.present_lines(context.tree, anchor, verdict, None)
            yield change(anchor.target, verdict, lines[0] if lines else 1)

    for file in unread_files(memory):
        if (verdict := judge_unanchored(context.tree, file)).is_stale:
            yield change(file, verdict)
