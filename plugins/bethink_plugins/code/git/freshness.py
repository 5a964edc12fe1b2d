"""Wraps the operations that return memories, so that each says whether it still holds."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from typing import Any, TypeVar

from msgspec.structs import replace

from bethink import Caller, Freshness, Hit, Memory, Page
from bethink.contracts.code import STALE_SHARE, Anchor, CodeState, Status
from bethink.contracts.memory import Filters, Listing, Search, Target
from bethink_plugins.code.git.contexts import TreeContext, TreeContexts
from bethink_plugins.code.git.fingerprints import symbol_of
from bethink_plugins.code.git.moves import AnchorAtCommit
from bethink_plugins.code.git.verdicts import Verdict, judge, judge_unanchored
from bethink_support.anchors import AnchorTarget, path_of, relative_anchors
from bethink_support.git import GitError

R = TypeVar("R", Search, Listing)

_WORST_FIRST: tuple[Status, ...] = ("missing", "changed", "unchecked", "fresh")
_JUDGED_FIRST = 5
_MOST_ISSUES = 5
_HISTORY = "A commit is history, and does not tell what its code is now"
_NO_TIME = "There was no time to look for this commit's code"

# A commit is never stale, so judging it only brings its locations up to date. A hook's search
# leaves that out once it has less time than this, as after a start or among many hooks.
_SECONDS_TO_SPARE = 1.6
# Or each of many hooks would begin to parse, and none would finish in time.
_judging_a_commit = threading.Lock()


@dataclass(eq=False)
class FreshnessAnnotator:
    contexts: TreeContexts

    def search(self, request: Search, caller: Caller, run: Callable[[Any], Page[Hit]]) -> Page[Hit]:
        """Staleness changes the order of the hits, and never which ones are returned."""
        page = run(self._with_earlier_names(request, caller))
        until = caller.deadline and caller.deadline - _SECONDS_TO_SPARE
        page.warnings += self._annotate(page.items, caller, request.project, until)

        for hit in page.items:
            hit.code = hit.code if request.include_code else None
            if hit.freshness and hit.freshness.stale:
                was, hit.score = hit.score, round(STALE_SHARE * hit.score, 4)
                if request.explain:
                    hit.signals["stale"] = round(hit.score - was, 4)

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
        self,
        memories: Sequence[Hit | Memory],
        caller: Caller,
        project: str | None,
        until: float | None = None,
    ) -> list[str]:
        """Returns warnings."""
        if not (memories := [memory for memory in memories if memory.files or memory.code]):
            return []

        context = self.contexts.around(caller, project)
        reason = "A global memory is not checked" if context else "The project is not at hand"
        for memory in memories:
            if memory.files:
                memory.freshness = Freshness(status="unchecked", issues=[reason], unmerged=False)

        if context is None:
            return []

        above = {} if project else self.contexts.above(caller)
        judged = [memory for memory in memories if memory.scope == "project"]
        warnings = judge_all([m for m in judged if m.project not in above], context, until)

        for id, outer in above.items():
            inherited = [memory for memory in judged if memory.project == id]
            warnings += judge_all(inherited, outer, until)
            up = os.path.relpath(outer.tree.root, context.tree.root)
            for each in inherited:
                each.locations = {f: f"{up}/{each.locations.get(f, f)}" for f in each.files}

        return warnings

    def _with_earlier_names(self, request: R, caller: Caller) -> R:
        """A filter on a file also finds what was stored before the file was renamed."""
        filters = request.filters or Filters()
        if not (filters.files and (context := self.contexts.around(caller, request.project))):
            return request

        tree = context.tree
        files = relative_anchors(filters.files, caller.cwd, tree.root)
        with suppress(GitError):  # the present names still count
            files += [
                str(place._replace(path=earlier))
                for place in map(AnchorTarget.parse, files)
                for earlier in (tree.renames.earlier_names(place.path) if tree.renames else ())
                if tree.entry(earlier).kind == "absent" and earlier.isprintable()
            ]

        return replace(request, filters=replace(filters, files=files))


def judge_all(
    memories: Sequence[Hit | Memory], context: TreeContext, until: float | None = None
) -> list[str]:
    """Returns warnings. The commits that have not had their turn by `until` stay unchecked."""
    with suppress(GitError):  # reported below
        _undo_unmerged_confirmations(memories, context)

    _judge([m for m in memories if m.files and not _is_a_commit(m)], context, follow_renames=True)

    # Looking for new names takes time, and could not spare a commit any label.
    commits = [m for m in memories if m.files and _is_a_commit(m)]
    if until is None:
        _judge(commits, context, follow_renames=False)
    else:
        for commit in commits:
            _judge_in_time(commit, context, until)

    try:
        _label_unmerged(memories, context)
    except GitError as error:
        return [f"Cannot tell which memories are unmerged: {error}"]

    return []


def anchors_of(memory: Hit | Memory) -> list[Anchor]:
    return memory.code.anchors if memory.code and memory.files else []


def stamped_anchors(memory: Hit | Memory) -> list[AnchorAtCommit]:
    state = memory.code or CodeState()
    return [AnchorAtCommit(anchor, state.commit, state.dirty) for anchor in anchors_of(memory)]


def unread_files(memory: Hit | Memory) -> list[str]:
    """A plain path also counts as read if a part of its file was."""
    read = {name for a in anchors_of(memory) for name in (a.target, path_of(a.target))}
    return [file for file in memory.files if file not in read]


def _is_a_commit(memory: Hit | Memory) -> bool:
    return memory.event_type == "commit"


def _judge(memories: list[Hit | Memory], context: TreeContext, *, follow_renames: bool) -> None:
    found = _verdicts(context, memories, follow_renames=follow_renames)
    for memory, verdicts in zip(memories, found, strict=True):
        _label(memory, context, verdicts)


def _judge_in_time(commit: Hit | Memory, context: TreeContext, until: float) -> None:
    seconds = min(until - time.monotonic(), threading.TIMEOUT_MAX)
    if seconds <= 0 or not _judging_a_commit.acquire(timeout=seconds):
        commit.freshness = Freshness(status="unchecked", issues=[_NO_TIME], unmerged=False)
        return

    try:
        _judge([commit], context, follow_renames=False)
    finally:
        _judging_a_commit.release()


def _verdicts(
    context: TreeContext, memories: list[Hit | Memory], *, follow_renames: bool
) -> list[dict[str, Verdict]]:
    """Once a memory with many anchors is found stale, the rest are not worth parsing for."""
    found: list[dict[str, Verdict]] = [{} for _ in memories]

    for part in (slice(_JUDGED_FIRST), slice(_JUDGED_FIRST, None)):
        waiting = [
            (verdicts, stamped)
            for memory, verdicts in zip(memories, found, strict=True)
            if not any(verdict.is_stale for verdict in verdicts.values())
            for stamped in stamped_anchors(memory)[part]
        ]
        answers = judge(context, [stamped for _, stamped in waiting], follow_renames=follow_renames)
        for (verdicts, (anchor, *_)), verdict in zip(waiting, answers, strict=True):
            verdicts[anchor.target] = verdict

    return found


def _label(memory: Hit | Memory, context: TreeContext, verdicts: dict[str, Verdict]) -> None:
    read = set(verdicts)
    verdicts |= {file: judge_unanchored(context.tree, file) for file in unread_files(memory)}
    ordered = sorted(verdicts.values(), key=lambda verdict: _WORST_FIRST.index(verdict.status))
    reported = [verdict for verdict in ordered if verdict.is_stale] or ordered
    issues = list(dict.fromkeys(verdict.issue for verdict in reported if verdict.issue))

    if (more := len(issues) - _MOST_ISSUES) > 1:
        issues[_MOST_ISSUES:] = [f"and {more} more"]
    if passed_over := len({anchor.target for anchor in anchors_of(memory)} - read):
        issues.append(f"Further anchors, which a diff shows: {passed_over}")

    memory.freshness = Freshness(status=ordered[0].status, issues=issues, unmerged=False)
    if _is_a_commit(memory) and memory.freshness.stale:
        memory.freshness = Freshness(status="unchecked", issues=[_HISTORY], unmerged=False)

    memory.freshness.renamed = {
        anchor.target: now.symbol
        for anchor in anchors_of(memory)
        if (now := verdicts.get(anchor.target)) and now.status == "fresh"
        if now.symbol and now.symbol != symbol_of(anchor)
    }
    memory.locations = {
        target: location
        for target, verdict in verdicts.items()
        if verdict.path and target in memory.files and target in read
        if (location := str(AnchorTarget(verdict.path, lines=verdict.lines))) != target
    }


def _undo_unmerged_confirmations(memories: Sequence[Hit | Memory], context: TreeContext) -> None:
    for memory in memories:
        state = memory.code
        if state and state.before and context.ancestry and context.ancestry.unmerged([state])[0]:
            memory.code = state.before
            memory.files = [anchor.target for anchor in state.before.anchors]


def _label_unmerged(memories: Sequence[Hit | Memory], context: TreeContext) -> None:
    stamped = [(memory, memory.code) for memory in memories if memory.code]
    if not (context.ancestry and stamped and (repository := context.tree.repository)):
        return

    answers = context.ancestry.unmerged([state for _, state in stamped])
    for place, (memory, state) in enumerate(stamped):
        # Unlike other memories, a commit's message is about that commit and nothing else.
        if _is_a_commit(memory) and state.commit and not answers[place]:
            answers[place] = context.ancestry.is_discarded(state.commit)

    for memory, state in compress(stamped, answers):
        if memory.freshness is None:
            memory.freshness = Freshness(status="unchecked", issues=[], unmerged=True)
        memory.freshness.unmerged, memory.git_branch = True, memory.git_branch or state.branch
        if state.branch and state.branch not in repository.refs().tips:
            memory.freshness.issues.append(f"Branch not found: {state.branch}")
