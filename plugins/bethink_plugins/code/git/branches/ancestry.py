"""Decides whether the work that a memory came from has reached the caller's HEAD."""

import re
from functools import partial
from itertools import islice

from bethink.contracts.code import CodeState, Marks, Work
from bethink_plugins.code.git.branches.work import WorkSampler
from bethink_plugins.code.git.repository.repository import Repository, literal_pathspecs
from bethink_plugins.code.git.tree import WorkingTree
from bethink_support.agents.edits import line_mark
from bethink_support.caches import BatchCache, memoize

_COMMITS_READ = 300
_MOST_POSITIONS = 5
_MOST_AMENDMENTS = 20


class Ancestry:
    def __init__(self, tree: WorkingTree, repository: Repository, sampler: WorkSampler) -> None:
        self._tree = tree
        self._repository = repository
        self._sampler = sampler
        self._added_since = memoize(self._read_added, 100)
        self._first_after = memoize(self._read_first_after, 1000)
        self._left_behind = memoize(self._read_left_behind, 2)
        self._contained: BatchCache[bool | None] = BatchCache(20_000)

    def unmerged(self, states: list[CodeState]) -> list[bool]:
        branch, head = self._repository.head()
        if head is None:
            return [False] * len(states)

        def is_from_here(state: CodeState) -> bool:
            return state.branch is not None and state.branch == branch

        doubtful = [s.commit for s in states if s.commit and (s.work or not is_from_here(s))]
        self._contained_in(head, doubtful)

        return [
            state.commit is not None
            and not (is_from_here(state) and self._carries_on(head, state))
            and not self._is_merged(state, head)
            for state in states
        ]

    def is_discarded(self, commit: str) -> bool:
        """Whether it was amended or reset away here, and its change went with it."""
        head = self._repository.head().commit
        if head is None or commit not in self._left_behind(head):
            return False

        change = self._sampler.between(None, commit)
        return bool(change) and not self._holds(
            change, Work(base=self._sampler.base_of(commit)), head
        )

    def _read_left_behind(self, head: str) -> frozenset[str]:
        return frozenset(self._repository.rev_list([head], [head], "--reflog"))

    def _carries_on(self, tip: str, state: CodeState) -> bool:
        """Whether the tip continues this work. Its branch's name may have been used again."""
        commit, work = state.commit, state.work
        if not (commit and work and (sample := work.committed or work.latest)):
            return True

        # A commit of the trunk is in every branch, and so proves nothing.
        created = self._repository.created(state.branch) if commit == work.base else None
        is_another_branch = created is not None and work.branch_created not in (None, created)
        if self._contains(tip, commit) and not is_another_branch:
            return True
        if self._was_added(sample, work.base, tip):  # as after a rebase
            return True

        amended, paths = self._repository.reflog().amended, {marks.path for marks in sample}
        for _ in range(_MOST_AMENDMENTS):
            if (commit := amended.get(commit)) is None or not self._is_present(commit, tip):
                break

            later = self._sampler.between(self._sampler.base_of(commit), commit)
            if paths.isdisjoint(marks.path for marks in later):
                break
            if self._contains(tip, commit) or self._was_added(later, work.base, tip):
                return True

        return False

    def _was_added(self, sample: list[Marks], base: str | None, tip: str) -> bool:
        added = self._added_since(base, tip, *(marks.path for marks in sample))
        found = [mark in added for marks in sample for mark in marks.added]
        return 2 * sum(found) > len(found)

    def _is_merged(self, state: CodeState, head: str) -> bool:
        commit, work = state.commit, state.work
        assert commit
        is_in_head = self._contains(head, commit)
        tips = self._repository.refs().tips.get(state.branch or "", [])

        if work is None:  # a commit that the trunk itself has lost was amended or rebased
            return is_in_head or not any(self._contains(tip, commit) for tip in tips)
        if is_in_head and not work.uncommitted:
            return work.base != commit or self._has_first_work(commit, state, work, head)

        has_commits = is_in_head or self._holds(work.committed or work.latest, work, head)
        if has_commits and (not work.latest or self._holds(work.latest, work, head)):
            return True

        # The branch may have gone on to rewrite the very lines that were sampled.
        if later := self._later_tips(commit, state):
            return any(self._has_tip(tip, work, head) for tip in later)

        # Edits that never became a commit say nothing against the commits before them.
        if has_commits and work.committed:
            return True

        is_traceless = not tips and state.branch not in self._repository.reflog().positions
        return is_traceless and self._looks_applied(work.committed or work.latest)

    def _looks_applied(self, sample: list[Marks]) -> bool:
        """Whether the files that it made are here, and the lines that it replaced are gone."""
        signs = [
            self._tree.entry(marks.path).kind == "file"
            if marks.created
            else self._tree.marks(marks.path).isdisjoint(marks.removed)
            for marks in sample
            if marks.created or marks.removed
        ]
        return bool(signs) and all(signs)

    def _has_first_work(self, commit: str, state: CodeState, work: Work, head: str) -> bool:
        """A memory from before its branch had any work is taken to be about the first commit."""
        later = self._later_tips(commit, state)
        firsts = [self._first_after(commit, tip) for tip in later]
        return not later or any(self._has_tip(tip, work, head) for tip in firsts + later)

    def _read_first_after(self, commit: str, tip: str) -> str:
        return self._repository.rev_list([tip], [commit], "--first-parent")[-1]

    def _later_tips(self, commit: str, state: CodeState) -> list[str]:
        named = self._repository.refs().tips.get(state.branch or "", [])
        tips = [tip for tip in named if self._carries_on(tip, state)]

        if not tips:
            left = self._repository.reflog().positions.get(state.branch or "", [])
            earlier = list(dict.fromkeys(left))[:_MOST_POSITIONS]
            tips = list(islice((tip for tip in earlier if self._carries_on(tip, state)), 1))

        contained = self._contained_in(commit, tips)
        return [tip for tip in tips if contained[tip] is False]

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
            added = self._added_since(work.base, head, *(marks.path for marks in sample))
            found += sum(mark in added for mark in lacking)

        return 2 * found > total

    def _read_added(self, base: str | None, head: str, *paths: str) -> frozenset[int]:
        patches = self._repository.run(
            *("log", "--format=", "--patch", "--unified=0", "--no-ext-diff", "--no-textconv"),
            *("--full-index", "--ignore-missing", f"--max-count={_COMMITS_READ}", head),
            *([f"^{base}"] if base else []),
            *literal_pathspecs(paths),
        )
        lines_and_blobs = re.findall(r"(?m)^(?:\+|index \w+\.\.(?=\w))((?<=\+).*|\w+)", patches)
        return frozenset(map(line_mark, lines_and_blobs))

    def _is_present(self, commit: str, tip: str) -> bool:
        return self._contained_in(tip, [commit])[commit] is not None

    def _contains(self, tip: str, commit: str) -> bool:
        return bool(self._contained_in(tip, [commit])[commit])

    def _contained_in(self, tip: str, commits: list[str]) -> dict[str, bool | None]:
        return self._contained.get(tip, commits, partial(self._read_contained, tip))

    def _read_contained(self, tip: str, commits: set[str]) -> dict[str, bool | None]:
        """None for a commit that this clone lacks. Two runs of git, however many there are."""
        present = self._repository.present({tip, *commits})
        known = commits & present if tip in present else set()
        beyond = set(self._repository.rev_list(known, [tip]))
        return {commit: commit not in beyond if commit in known else None for commit in commits}
