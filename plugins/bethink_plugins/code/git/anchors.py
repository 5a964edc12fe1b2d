"""Reads the code that a memory is about, and stamps it with the state of the repository."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice

from bethink import Caller, InvalidInputError
from bethink.contracts.code import LONGEST_EXCERPT, Anchor, Anchored, CodeState, EditedLine
from bethink.contracts.host import FilterText
from bethink_plugins.code.git import fingerprints
from bethink_plugins.code.git.contexts import TreeContext, TreeContexts
from bethink_plugins.code.git.fingerprints import ABSENT, FOLDER, UnresolvedError
from bethink_plugins.code.git.mentions import named_anchors
from bethink_plugins.code.git.syntax.source import Source
from bethink_plugins.code.git.targets import anchors_for, present_numbers, targets_for
from bethink_support.anchors import path_of
from bethink_support.git import GitError

log = logging.getLogger(__name__)

_LONGEST_TARGET = 512
_MOST_EDITED_FILES = 100
_MOST_ANCHORS = 1000


@dataclass(eq=False)
class AnchorBuilder:
    """Gathers one memory's anchors."""

    context: TreeContext
    filter_text: FilterText
    files: list[str] = field(default_factory=list)
    anchors: list[Anchor] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, target: str, *, quoted: bool = True, named: bool = False) -> None:
        """One that does not resolve stays among the files, with a warning."""
        self.files.append(target)

        try:
            anchor = self._take(target)
        except UnresolvedError as error:
            self.warnings.append(f"files: {error}")
        else:
            anchor.excerpt = self._excerpt(anchor) if quoted else None
            anchor.named = named
            self.anchors.append(anchor)

    def add_named(self, text: str) -> None:
        try:
            targets = named_anchors(self.context, text, self.files)
        except GitError as error:
            self.warnings.append(f"Could not look for the code that the text names: {error}")
            return

        for target in targets[: max(_MOST_ANCHORS - len(self.files), 0)]:
            with suppress(UnresolvedError, InvalidInputError):  # then it was not so clear
                anchor = self._take(target)
                is_new = _identity(anchor) not in map(_identity, self.anchors)
                if is_new and _is_valid_target(target):
                    anchor.named = True
                    self.anchors.append(anchor)
                    self.files.append(target)

    def add_edited(self, path: str, lines: Sequence[EditedLine]) -> None:
        if source := self.context.tree.source(path):
            # If none is left, a formatter has rewritten them where they stood.
            for target in targets_for(source, present_numbers(source, lines) or dict(lines)):
                self.add(target if _is_valid_target(target) else path, quoted=False)
            return

        self.files.append(path)
        if self.context.tree.entry(path).kind == "absent":
            self.anchors.append(Anchor(target=path, fingerprint=ABSENT))

    def stamp(self) -> CodeState | None:
        state = CodeState(branch=self.context.tree.location.branch, anchors=self.anchors)

        if (repository := self.context.tree.repository) and (sampler := self.context.sampler):
            try:
                state.branch, state.commit = head = repository.head()
                state.dirty = bool(repository.changes().paths)
                state.work = sampler.sample(head, map(path_of, self.files))
            except GitError as error:
                self.warnings.append(f"The state of the repository is not recorded: {error}")

        return state if state != CodeState() else None

    def _take(self, target: str) -> Anchor:
        path = path_of(target)
        kind, detail = self.context.tree.entry(path)

        if kind == "outside":
            raise InvalidInputError(f"files: {target} is a link that leads out of the project")
        if kind == "unreadable":
            raise UnresolvedError(f"Cannot read {path}: {detail}")
        if kind == "folder" and path == target:
            return Anchor(target=target, fingerprint=FOLDER)
        if (source := self.context.tree.source(path)) is None:
            raise UnresolvedError(f"File not found: {path}")

        anchor = fingerprints.take(source, target)
        with suppress(GitError):  # `stamp` reports it
            anchor.twins = self.context.renamed_symbols.count_twins(anchor)

        return anchor

    def _excerpt(self, anchor: Anchor) -> str | None:
        """For a later diff, as git may never hold this version. Not of a file that it ignores."""
        path, repository = path_of(anchor.target), self.context.tree.repository
        source = self.context.tree.source(path)
        if not source or source.is_binary or source.has_legacy_bytes(anchor.lines):
            return None
        if not self.context.may_quote(path):
            return None

        file = self.context.tree.root / path
        # A link may lead to a hidden or an ignored file.
        if any(part[0] == "." for part in path.split("/")) or file.resolve() != file:
            return None

        with suppress(GitError):  # `stamp` reports it
            is_changed = repository is None or path in repository.changes().paths
            is_tracked_part = anchor.lines and repository and path in repository.tracked()
            is_short = len(source.excerpt(anchor.lines)) <= LONGEST_EXCERPT

            if is_short and (is_changed or is_tracked_part):
                text = source.redacted_excerpt(anchor.lines, self.filter_text)
                return text if len(text) <= LONGEST_EXCERPT else None

        return None


@dataclass(eq=False)
class EditAnchoring:
    contexts: TreeContexts
    filter_text: FilterText

    def after_edits(
        self, caller: Caller, edits: Mapping[str, Sequence[EditedLine]], text: str, at: datetime
    ) -> Anchored:
        if (context := self.contexts.around(caller)) is None:
            return Anchored(list(edits), None)

        with suppress(GitError):  # the stamp below reports it
            if anchored := _on_previous_branch(context, edits):
                return anchored

        builder = AnchorBuilder(context, self.filter_text)
        for path, lines in edits.items():
            if len(builder.files) < _MOST_EDITED_FILES:
                builder.add_edited(path, lines)
        builder.add_named(text)

        # While the event waited, a file may have become something that the work never saw.
        builder.anchors = [a for a in builder.anchors if not _modified_after(context, a, at)]
        state = builder.stamp()

        for warning in builder.warnings:
            log.warning("%s", warning)

        return Anchored(builder.files, state)


def _on_previous_branch(
    context: TreeContext, edits: Mapping[str, Sequence[EditedLine]]
) -> Anchored | None:
    """For a turn that committed its edits and then switched away from them."""
    edits = dict(islice(edits.items(), _MOST_EDITED_FILES))
    marks = [(path, mark) for path, lines in edits.items() for _, mark in lines]
    here = sum(mark in context.tree.marks(path) for path, mark in marks)

    repository, sampler = context.tree.repository, context.sampler
    if here == len(marks) or not (repository and sampler and (left := repository.previous_head())):
        return None

    blobs = repository.blobs([f"{left.commit}:{path}" for path in edits])
    sources = {path: Source(path, data) for path, data in zip(edits, blobs, strict=True) if data}
    if sum(path in sources and mark in sources[path].marks for path, mark in marks) <= here:
        return None

    anchors = [
        anchor
        for path, source in sources.items()
        for anchor in anchors_for(source, present_numbers(source, edits[path]))
    ]
    state = CodeState(branch=left.branch, commit=left.commit, anchors=anchors[:_MOST_ANCHORS])
    state.work = sampler.of_commit(left)
    return Anchored([anchor.target for anchor in state.anchors], state)


def _modified_after(context: TreeContext, anchor: Anchor, moment: datetime) -> bool:
    try:
        return (context.tree.root / path_of(anchor.target)).stat().st_mtime > moment.timestamp()
    except OSError:  # it was removed
        return False


def _identity(anchor: Anchor) -> tuple[str, str]:
    return path_of(anchor.target), anchor.fingerprint


def _is_valid_target(target: str) -> bool:
    return len(target) <= _LONGEST_TARGET and target.isprintable()
