"""Compares anchors with the working tree."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from bethink.contracts.code import Anchor, Lines, Status
from bethink_plugins.code.git.contexts import TreeContext
from bethink_plugins.code.git.fingerprints import ABSENT, FOLDER, Match, is_known, symbol_of
from bethink_plugins.code.git.moves import AnchorAtCommit, MoveFinder
from bethink_plugins.code.git.tree import WorkingTree
from bethink_support.anchors import AnchorTarget
from bethink_support.files.text_files import NOT_UNICODE
from bethink_support.git import GitError


class Verdict(NamedTuple):
    status: Status
    issue: str | None = None
    # Where the code is now.
    path: str | None = None
    lines: Lines | None = None
    symbol: str | None = None

    @property
    def is_stale(self) -> bool:
        return self.status in ("changed", "missing")


def judge(
    context: TreeContext, anchors: Sequence[AnchorAtCommit], *, follow_renames: bool = True
) -> list[Verdict]:
    tree, moves = context.tree, context.moves
    verdicts = [_unless_duplicate(moves, a, _in_its_own_file(tree, a.anchor)) for a in anchors]
    lost = [n for n, v in enumerate(verdicts) if v.status == "missing" and anchors[n].anchor.blob]

    try:
        for n, move in zip(lost, moves.find([anchors[n] for n in lost]), strict=True):
            if move:
                verdicts[n] = _verdict(anchors[n].anchor, *move)
            else:
                verdicts[n] = _renamed_out_of_reach(tree, anchors[n].anchor) or verdicts[n]
    except GitError as error:
        for n in lost:
            verdicts[n] = Verdict("missing", f"{verdicts[n].issue} (it may have moved; {error})")
        return verdicts

    for n in lost if follow_renames else ():
        if verdicts[n].status == "missing":
            verdicts[n] = _under_a_new_name(context, anchors[n], verdicts[n])

    return verdicts


def judge_unanchored(tree: WorkingTree, target: str) -> Verdict:
    """For one of a memory's files that was never read. Only its absence can be told."""
    place = AnchorTarget.parse(target)
    source = tree.source(place.path) if place.symbol else None
    kind, detail = tree.entry(place.path)

    if kind == "absent":
        return Verdict("missing", f"File not found: {place.path}")
    if kind == "unreadable":
        return Verdict("unchecked", f"Cannot read {place.path}: {detail}", place.path)
    if source and source.is_legacy and not (place.symbol or "").isascii():
        return Verdict("unchecked", f"Cannot read {place.path}: {NOT_UNICODE}", place.path)
    if source and source.language and not source.symbols_named(place.symbol or ""):
        return Verdict("missing", f"Symbol not found: {target}", place.path)

    return Verdict("unchecked", f"Not read at capture: {target}", place.path)


def _under_a_new_name(context: TreeContext, stamped: AnchorAtCommit, missing: Verdict) -> Verdict:
    try:
        move = context.renamed_symbols.find(stamped)
    except GitError as error:
        return missing._replace(issue=f"{missing.issue} (it may have been renamed; {error})")

    return _verdict(stamped.anchor, *move) if move else missing


def _unless_duplicate(moves: MoveFinder, stamped: AnchorAtCommit, verdict: Verdict) -> Verdict:
    """A symbol that is found in another class may have been there all along."""
    anchor, commit, _ = stamped

    with suppress(GitError):  # then nothing speaks against it
        is_elsewhere = verdict.symbol and verdict.symbol != symbol_of(anchor)
        if is_elsewhere and moves.was_there(commit, verdict.path or "", verdict.symbol):
            return _verdict(anchor, verdict.path or "", Match("absent"))

    return verdict


def _renamed_out_of_reach(tree: WorkingTree, anchor: Anchor) -> Verdict | None:
    path = AnchorTarget.parse(anchor.target).path
    is_gone = tree.entry(path).kind == "absent"

    for name in tree.renames.later_names(path) if tree.renames and is_gone else ():
        kind, detail = tree.entry(name)
        if kind == "unreadable":
            return Verdict("unchecked", f"Cannot read {name}: {detail}", name)

    return None


def _in_its_own_file(tree: WorkingTree, anchor: Anchor) -> Verdict:
    path = AnchorTarget.parse(anchor.target).path
    kind, detail = tree.entry(path)

    if not is_known(anchor):
        return Verdict("unchecked", f"Anchored by a newer version: {anchor.target}")
    if kind == "unreadable":
        return Verdict("unchecked", f"Cannot read {path}: {detail}", path)
    if anchor.fingerprint == ABSENT and kind == "absent":
        return Verdict("fresh")
    if anchor.fingerprint == ABSENT:
        return Verdict("changed", f"File exists again: {path}", path)
    if kind == "outside":
        return Verdict("unchecked", f"Outside the project: {path}")
    if kind != ("folder" if anchor.fingerprint == FOLDER else "file"):
        return Verdict("missing", f"File not found: {path}")

    return _verdict(anchor, path, tree.find(anchor, path) if kind == "file" else Match("same"))


def _verdict(anchor: Anchor, path: str, match: Match) -> Verdict:
    where = (path, match.lines, match.symbol)

    match match.outcome:
        case "same" if match.symbol and match.symbol != symbol_of(anchor):
            now = AnchorTarget(path, match.symbol)
            return Verdict("fresh", f"Renamed: {anchor.target} is now {now}", *where)
        case "same":
            return Verdict("fresh", None, *where)
        case "different":
            return Verdict("changed", f"File content mismatch: {anchor.target}", *where)
        case "unparsable":
            return Verdict("unchecked", f"Cannot parse the file of {anchor.target}", *where)
        case "not_unicode":
            return Verdict("unchecked", f"Cannot compare {path}: {NOT_UNICODE}", *where)
        case "converted":
            issue = f"{path} was not Unicode text at capture; confirm the memory if it still holds"
            return Verdict("unchecked", issue, *where)
        case "absent":
            return Verdict("missing", f"Symbol not found: {anchor.target}", *where)
