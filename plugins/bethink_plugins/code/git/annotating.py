"""Wraps the operations that return memories, so that each says whether it still holds."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from msgspec.structs import replace

from bethink import Caller, Freshness, Hit, Host, Memory, Page
from bethink.contracts.code import STALE_SHARE, Anchor, Status
from bethink.contracts.memory import Listing, Search, Target
from bethink_plugins.code.git.moves import Stamped
from bethink_plugins.code.git.sites import Site, Sites
from bethink_plugins.code.git.verdicts import Verdict, judge, unanchored
from bethink_support.anchors import Place, path_of, relative_anchors
from bethink_support.git import GitError

R = TypeVar("R", Search, Listing)

_WORST_FIRST: tuple[Status, ...] = ("missing", "changed", "unchecked", "fresh")
_JUDGED_FIRST = 5
_MOST_ISSUES = 5


class Annotator:
    def __init__(self, host: Host) -> None:
        self._sites = host.use(Sites)

    def search(self, request: Search, caller: Caller, run: Callable[[Any], Page[Hit]]) -> Page[Hit]:
        """Staleness changes the order of the hits, and never which ones are returned."""
        page = run(self._with_earlier_names(request, caller))
        page.warnings += self._annotate(page.items, caller, request.project)

        for hit in page.items:
            hit.code = hit.code if request.include_code else None
            if hit.freshness and hit.freshness.stale:
                was, hit.score = hit.score, round(STALE_SHARE * hit.score, 4)
                hit.signals |= {"stale": round(hit.score - was, 4)} if request.explain else {}

        if any(hit.freshness and hit.freshness.stale for hit in page.items):
            page.items.sort(key=lambda hit: -hit.score)

        return page

    def listing(
        self, request: Listing, caller: Caller, run: Callable[[Any], Page[Memory]]
    ) -> Page[Memory]:
        page = run(self._with_earlier_names(request, caller))
        page.warnings += self._annotate(page.items, caller, request.project)
        return page

    def one(self, request: Target, caller: Caller, run: Callable[[Any], Memory]) -> Memory:
        memory = run(request)
        memory.warnings += self._annotate([memory], caller, request.project)
        return memory

    def _annotate(
        self, memories: Sequence[Hit | Memory], caller: Caller, project: str | None
    ) -> list[str]:
        """Returns warnings."""
        if not (memories := [memory for memory in memories if memory.files or memory.code]):
            return []

        site = self._sites.around(caller, project)
        judged = [memory for memory in memories if site and memory.scope == "project"]

        for memory in memories:
            if memory.files:
                reason = "A global memory is not checked" if site else "The project is not at hand"
                memory.freshness = Freshness(status="unchecked", issues=[reason], unmerged=False)

        if site is None:
            return []

        with suppress(GitError):  # reported below
            _undo_unmerged_confirmations(judged, site)

        anchored = [memory for memory in judged if memory.files]
        for memory, verdicts in zip(anchored, _verdicts(site, anchored), strict=True):
            _label(memory, site, verdicts)

        try:
            _label_unmerged(judged, site)
        except GitError as error:
            return [f"Cannot tell which memories are unmerged: {error}"]

        return []

    def _with_earlier_names(self, request: R, caller: Caller) -> R:
        """A filter on a file also finds what was stored before the file was renamed."""
        filters = request.filters
        if not (
            filters and filters.files and (site := self._sites.around(caller, request.project))
        ):
            return request

        files = relative_anchors(filters.files, caller.cwd, site.tree.root)
        with suppress(GitError):  # the present names still count
            files += [
                str(place._replace(path=earlier))
                for place in map(Place.parse, files)
                for earlier in (
                    site.tree.renames.earlier_names(place.path) if site.tree.renames else ()
                )
                if site.tree.entry(earlier).kind == "absent" and earlier.isprintable()
            ]

        return replace(request, filters=replace(filters, files=files))


def anchors_of(memory: Hit | Memory) -> list[Anchor]:
    return memory.code.anchors if memory.code and memory.files else []


def stamped_anchors(memory: Hit | Memory) -> list[Stamped]:
    commit = memory.code.commit if memory.code else None
    return [Stamped(anchor, commit) for anchor in anchors_of(memory)]


def unread_files(memory: Hit | Memory) -> list[str]:
    """A plain path also counts as read if a part of its file was."""
    read = {name for a in anchors_of(memory) for name in (a.target, path_of(a.target))}
    return [file for file in memory.files if file not in read]


def _verdicts(site: Site, memories: list[Hit | Memory]) -> list[dict[str, Verdict]]:
    """Once a memory with many anchors is found stale, the rest are not worth parsing for."""
    found: list[dict[str, Verdict]] = [{} for _ in memories]

    for part in (slice(_JUDGED_FIRST), slice(_JUDGED_FIRST, None)):
        waiting = [
            (verdicts, stamped)
            for memory, verdicts in zip(memories, found, strict=True)
            if not any(verdict.is_stale for verdict in verdicts.values())
            for stamped in stamped_anchors(memory)[part]
        ]
        answers = judge(site.tree, site.moves, [stamped for _, stamped in waiting])
        for (verdicts, (anchor, _)), verdict in zip(waiting, answers, strict=True):
            verdicts[anchor.target] = verdict

    return found


def _label(memory: Hit | Memory, site: Site, verdicts: dict[str, Verdict]) -> None:
    read = set(verdicts)
    verdicts |= {file: unanchored(site.tree, file) for file in unread_files(memory)}
    ordered = sorted(verdicts.values(), key=lambda verdict: _WORST_FIRST.index(verdict.status))
    told = [verdict for verdict in ordered if verdict.is_stale] or ordered
    issues = list(dict.fromkeys(verdict.issue for verdict in told if verdict.issue))

    if (more := len(issues) - _MOST_ISSUES) > 1:
        issues[_MOST_ISSUES:] = [f"and {more} more"]
    if passed_over := len({anchor.target for anchor in anchors_of(memory)} - read):
        issues.append(f"Further anchors, which a diff shows: {passed_over}")

    memory.freshness = Freshness(status=ordered[0].status, issues=issues, unmerged=False)
    memory.locations = {
        target: location
        for target, verdict in verdicts.items()
        if verdict.path and target in memory.files and target in read
        if (location := str(Place(verdict.path, lines=verdict.lines))) != target
    }


def _undo_unmerged_confirmations(memories: list[Hit | Memory], site: Site) -> None:
    for memory in memories:
        state = memory.code
        if state and state.before and site.ancestry and site.ancestry.unmerged([state])[0]:
            memory.code = state.before
            memory.files = [anchor.target for anchor in state.before.anchors]


def _label_unmerged(memories: list[Hit | Memory], site: Site) -> None:
    stamped = [(memory, memory.code) for memory in memories if memory.code]
    if not (site.ancestry and stamped):
        return

    answers = site.ancestry.unmerged([state for _, state in stamped])
    for (memory, state), is_unmerged in zip(stamped, answers, strict=True):
        if not is_unmerged:
            continue

        memory.freshness = memory.freshness or Freshness(
            status="unchecked", issues=[], unmerged=True
        )
        memory.freshness.unmerged = True
        if state.branch and not site.ancestry.exists(state.branch):
            memory.freshness.issues.append(f"Branch not found: {state.branch}")
