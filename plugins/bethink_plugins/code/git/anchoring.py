"""Reads the code that a memory is about, and stamps it with the state of the repository."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice

from bethink import Caller, Host, InvalidInputError
from bethink.contracts.code import LONGEST_EXCERPT, Anchor, Anchored, CodeState, EditedLine
from bethink_plugins.code.git import fingerprints
from bethink_plugins.code.git.excerpts import redacted_excerpt
from bethink_plugins.code.git.fingerprints import ABSENT, FOLDER, UnresolvedError
from bethink_plugins.code.git.mentions import named_anchors
from bethink_plugins.code.git.sites import Site, Sites
from bethink_plugins.code.git.syntax.source import Source
from bethink_plugins.code.git.targets import anchors_for, present_numbers, targets_for
from bethink_support.anchors import path_of
from bethink_support.git import GitError

log = logging.getLogger(__name__)

_LONGEST_TARGET = 512
_MOST_FOR_EDITS = 100
_MOST_ANCHORS = 1000


class Anchorer:
    """Gathers one memory's anchors."""

    def __init__(self, host: Host, site: Site) -> None:
        self._host = host
        self._site = site
        self._tree = site.tree
        self.files: list[str] = []
        self.anchors: list[Anchor] = []
        self.warnings: list[str] = []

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
            targets = named_anchors(self._tree, self._site.moves, text, self.files)
        except GitError as error:
            self.warnings.append(f"Could not look for the code that the text names: {error}")
            return

        for target in targets[: max(_MOST_ANCHORS - len(self.files), 0)]:
            with suppress(UnresolvedError, InvalidInputError):  # then it was not so clear
                anchor = self._take(target)

                if _identity(anchor) not in map(_identity, self.anchors) and _fits(target):
                    anchor.named = True
                    self.anchors.append(anchor)
                    self.files.append(target)

    def add_edited(self, path: str, lines: Sequence[EditedLine]) -> None:
        if source := self._tree.source(path):
            # If none is left, a formatter has rewritten them where they stood.
            for target in targets_for(source, present_numbers(source, lines) or dict(lines)):
                self.add(target if _fits(target) else path, quoted=False)
            return

        self.files.append(path)
        if self._tree.entry(path).kind == "absent":
            self.anchors.append(Anchor(target=path, fingerprint=ABSENT))

    def stamp(self) -> CodeState | None:
        state = CodeState(branch=self._tree.location.branch, anchors=self.anchors)

        if (repository := self._tree.repository) and (sampler := self._site.sampler):
            try:
                state.branch, state.commit = head = repository.head()
                state.dirty = bool(repository.changes().paths)
                state.work = sampler.sample(head, map(path_of, self.files))
            except GitError as error:
                self.warnings.append(f"The state of the repository is not recorded: {error}")

        return state if state != CodeState() else None

    def _take(self, target: str) -> Anchor:
        path = path_of(target)
        kind, detail = self._tree.entry(path)

        if kind == "outside":
            raise InvalidInputError(f"files: {target} is a link that leads out of the project")
        if kind == "unreadable":
            raise UnresolvedError(f"Cannot read {path}: {detail}")
        if kind == "folder" and path == target:
            return Anchor(target=target, fingerprint=FOLDER)
        if (source := self._tree.source(path)) is None:
            raise UnresolvedError(f"File not found: {path}")

        return fingerprints.take(source, target)

    def _excerpt(self, anchor: Anchor) -> str | None:
        """For a later diff, as git may never hold this version. Not of a file that it ignores."""
        path, repository = path_of(anchor.target), self._tree.repository
        source = self._tree.source(path)
        if not source or source.is_binary or any(part[0] == "." for part in path.split("/")):
            return None

        if (self._tree.root / path).resolve() != self._tree.root / path:  # a link may hide either
            return None

        with suppress(GitError):  # `stamp` reports it
            is_changed = repository is None or path in repository.changes().paths
            is_worth_it = is_changed or (
                anchor.lines and repository and path in repository.tracked()
            )

            if is_worth_it and len(source.excerpt(anchor.lines)) <= LONGEST_EXCERPT:
                text = redacted_excerpt(source, anchor.lines, self._host.filter_text)
                return text if len(text) <= LONGEST_EXCERPT else None

        return None


class EditAnchoring:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._sites = host.use(Sites)

    def after_edits(
        self, caller: Caller, edits: Mapping[str, Sequence[EditedLine]], text: str, at: datetime
    ) -> Anchored:
        if (site := self._sites.around(caller)) is None:
            return Anchored(list(edits), None)

        with suppress(GitError):  # the stamp below reports it
            if anchored := _on_the_branch_just_left(site, edits):
                return anchored

        anchorer = Anchorer(self._host, site)
        for path, lines in edits.items():
            if len(anchorer.files) < _MOST_FOR_EDITS:
                anchorer.add_edited(path, lines)
        anchorer.add_named(text)

        # While the event waited, a file may have become something that the work never saw.
        anchorer.anchors = [a for a in anchorer.anchors if not _modified_after(site, a, at)]
        state = anchorer.stamp()

        for warning in anchorer.warnings:
            log.warning("%s", warning)

        return Anchored(anchorer.files, state)


def _on_the_branch_just_left(
    site: Site, edits: Mapping[str, Sequence[EditedLine]]
) -> Anchored | None:
    """For a turn that committed its edits and then switched away from them."""
    edits = dict(islice(edits.items(), _MOST_FOR_EDITS))
    marks = [(path, mark) for path, lines in edits.items() for _, mark in lines]
    here = sum(mark in site.tree.marks(path) for path, mark in marks)

    repository = site.tree.repository
    if here == len(marks) or not (repository and site.sampler and (left := repository.left_last())):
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
    work = site.sampler.of_commit(left)
    state = CodeState(
        branch=left.branch, commit=left.commit, work=work, anchors=anchors[:_MOST_ANCHORS]
    )
    return Anchored([anchor.target for anchor in state.anchors], state)


def _modified_after(site: Site, anchor: Anchor, moment: datetime) -> bool:
    try:
        return (site.tree.root / path_of(anchor.target)).stat().st_mtime > moment.timestamp()
    except OSError:  # it was removed
        return False


def _identity(anchor: Anchor) -> tuple[str, str]:
    return path_of(anchor.target), anchor.fingerprint


def _fits(target: str) -> bool:
    return len(target) <= _LONGEST_TARGET and target.isprintable()
