"""Decides whether the work that a memory came from has reached the caller's HEAD."""

import re
from collections.abc import Iterable
from functools import partial

from bethink.contracts.code import CodeState, Marks, Work
from bethink_plugins.code.git.branches.work import WorkSampler
from bethink_plugins.code.git.caches import Memo
from bethink_plugins.code.git.repository.repository import Repository, literally
from bethink_plugins.code.git.tree import WorkingTree
from bethink_support.agents.edits import line_mark

_COMMITS_READ = 300


class Ancestry:
    def __init__(self, tree: WorkingTree, repository: Repository, sampler: WorkSampler) -> None:
        self._tree = tree
        self._repository = repository
        self._sampler = sampler
        # None for a commit that this clone does not have.
        self._contained: Memo[bool | None] = Memo(20_000)
        self._added: Memo[frozenset[int]] = Memo(100)
        self._firsts: Memo[str] = Memo(1000)

    def unmerged(self, states: list[CodeState]) -> list[bool]:
        branch, head = self._repository.head()
        foreign = [s for s in states if s.commit and (s.branch is None or s.branch != branch)]
        if head is None or not foreign:
            return [False] * len(states)

        self._learn(head, [state.commit for state in foreign if state.commit])
        return [state in foreign and not self._is_merged(state, head) for state in states]

    def exists(self, branch: str) -> bool:
        return branch in self._repository.refs().tips

    def _is_merged(self, state: CodeState, head: str) -> bool:
        assert state.commit
        commit, work = state.commit, state.work
        is_in_head = self._contains(head, commit)
        tips = self._repository.refs().tips.get(state.branch or "", [])

        if work is None:  # a commit that the trunk itself has lost was amended or rebased
            return is_in_head or not any(self._contains(tip, commit) for tip in tips)
        if is_in_head and not work.uncommitted:
            return work.base != commit or self._has_what_followed(state, tips, work, head)

        has_commits = is_in_head or self._holds(work.committed or work.latest, work, head)
        if has_commits and (not work.latest or self._holds(work.latest, work, head)):
            return True

        # The branch may have gone on to rewrite the very lines that were sampled.
        if later := self._later_tips(state, tips, head):
            return any(self._has_tip(tip, work, head) for tip in later)

        # Edits that never became a commit say nothing against the commits before them.
        if has_commits and work.committed:
            return True

        is_traceless = not tips and state.branch not in self._repository.departures()
        return is_traceless and self._is_overtaken(work.committed or work.latest)

    def _is_overtaken(self, sample: list[Marks]) -> bool:
        """Whether the files that it made are here, and the lines that it replaced are gone."""
        signs = [
            self._tree.entry(marks.path).kind == "file"
            if marks.created
            else self._tree.marks(marks.path).isdisjoint(marks.removed)
            for marks in sample
            if marks.created or marks.removed
        ]
        return bool(signs) and all(signs)

    def _has_what_followed(self, state: CodeState, tips: list[str], work: Work, head: str) -> bool:
        """For a memory from before its branch had any work, which is then about the first."""
        later = self._later_tips(state, tips, head)

        def first_after(tip: str) -> str:
            commits = [tip, f"^{state.commit}"]
            listed = self._repository.run("rev-list", "--first-parent", "--stdin", stdin=commits)
            return listed.split()[-1]

        firsts = [self._firsts.get((tip, state.commit), partial(first_after, tip)) for tip in later]
        return not later or any(self._has_tip(commit, work, head) for commit in firsts + later)

    def _later_tips(self, state: CodeState, tips: list[str], head: str) -> list[str]:
        assert state.commit
        if not tips and (last := self._repository.departures().get(state.branch or "")):
            tips = [last]

        self._learn(state.commit, tips)
        return [tip for tip in tips if self._contained.get((state.commit, tip), bool) is False]

    def _has_tip(self, tip: str, work: Work, head: str) -> bool:
        if self._contains(head, tip):
            return True

        whole = self._sampler.between(self._sampler.base_of(tip), tip)
        last = self._sampler.between(None, tip)  # of a merge, nothing
        return self._holds(whole, work, head) and (not last or self._holds(last, work, head))

    def _holds(self, sample: list[Marks], work: Work, head: str) -> bool:
        """Whether most of its lines are in the files now, or came by since the branch began."""
        total = sum(len(marks.added or marks.removed) for marks in sample)
        found, lacking = 0, list[int]()

        for marks in sample:
            present = self._tree.marks(marks.path)
            found += sum(mark in present for mark in marks.added)
            found += sum(mark not in present for mark in marks.removed if not marks.added)
            lacking += [mark for mark in marks.added if mark not in present]

        if 2 * found <= total and lacking:
            added = self._added_since(work.base, head, [marks.path for marks in sample])
            found += sum(mark in added for mark in lacking)

        return 2 * found > total

    def _added_since(self, base: str | None, head: str, paths: list[str]) -> frozenset[int]:
        def read() -> frozenset[int]:
            patches = self._repository.run(
                *("log", "--format=", "--patch", "--unified=0", "--no-ext-diff", "--no-textconv"),
                *("--full-index", "--ignore-missing", f"--max-count={_COMMITS_READ}", head),
                *([f"^{base}"] if base else []),
                *literally(paths),
            )
            lines_and_blobs = re.findall(r"(?m)^(?:\+|index \w+\.\.(?=\w))((?<=\+).*|\w+)", patches)
            return frozenset(map(line_mark, lines_and_blobs))

        return self._added.get((base, head, *paths), read)

    def _contains(self, tip: str, commit: str) -> bool:
        self._learn(tip, [commit])
        return bool(self._contained.get((tip, commit), bool))

    def _learn(self, tip: str, commits: Iterable[str]) -> None:
        """Two runs of git, however many commits there are."""
        if not (asked := {commit for commit in commits if (tip, commit) not in self._contained}):
            return

        present = self._repository.present({tip, *asked})
        known = asked & present if tip in present else set()
        beyond = (
            self._repository.run("rev-list", "--stdin", stdin=[*known, f"^{tip}"]) if known else ""
        )

        for commit in asked:
            self._contained.put((tip, commit), commit not in beyond if commit in known else None)
