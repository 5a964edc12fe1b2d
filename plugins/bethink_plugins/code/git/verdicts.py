"""Compares anchors with the working tree."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from bethink.contracts.code import Anchor, Lines, Status
from bethink_plugins.code.git.fingerprints import ABSENT, FOLDER, Sighting, is_known, symbol_of
from bethink_plugins.code.git.moves import MoveFinder, Stamped
from bethink_plugins.code.git.tree import WorkingTree
from bethink_support.anchors import Place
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


def judge(tree: WorkingTree, moves: MoveFinder, anchors: Sequence[Stamped]) -> list[Verdict]:
    verdicts = [
        _unless_a_twin(moves, each, _in_its_own_file(tree, each.anchor)) for each in anchors
    ]
    lost = [
        place
        for place, verdict in enumerate(verdicts)
        if verdict.status == "missing" and anchors[place].anchor.blob
    ]

    try:
        found = moves.find([anchors[place] for place in lost])
    except GitError as error:
        for place in lost:
            issue = f"{verdicts[place].issue} (it may have moved; {error})"
            verdicts[place] = Verdict("missing", issue)
        return verdicts

    for place, move in zip(lost, found, strict=True):
        if move:
            verdicts[place] = _verdict(anchors[place].anchor, *move)

    return verdicts


def unanchored(tree: WorkingTree, target: str) -> Verdict:
    """For one of a memory's files that was never read. Only its absence can be told."""
    place = Place.parse(target)
    source = tree.source(place.path) if place.symbol else None

    if tree.entry(place.path).kind == "absent":
        return Verdict("missing", f"File not found: {place.path}")
    if source and source.language and not source.symbols_named(place.symbol or ""):
        return Verdict("missing", f"Symbol not found: {target}", place.path)

    return Verdict("unchecked", f"Not read at capture: {target}", place.path)


def _unless_a_twin(moves: MoveFinder, stamped: Stamped, verdict: Verdict) -> Verdict:
    """A symbol that is found in another class may have been there all along."""
    anchor, commit = stamped

    with suppress(GitError):  # then nothing speaks against it
        is_elsewhere = verdict.symbol and verdict.symbol != symbol_of(anchor)
        if is_elsewhere and moves.was_there(commit, verdict.path or "", verdict.symbol):
            return _verdict(anchor, verdict.path or "", Sighting("absent"))

    return verdict


def _in_its_own_file(tree: WorkingTree, anchor: Anchor) -> Verdict:
    path = Place.parse(anchor.target).path
    kind, detail = tree.entry(path)

    if not is_known(anchor):
        return Verdict("unchecked", f"Anchored by a newer version: {anchor.target}")
    if anchor.fingerprint == ABSENT:
        is_back = kind != "absent"
        return (
            Verdict("changed", f"File exists again: {path}", path) if is_back else Verdict("fresh")
        )
    if kind == "outside":
        return Verdict("unchecked", f"Outside the project: {path}")
    if kind == "unreadable":
        return Verdict("unchecked", f"Cannot read {path}: {detail}", path)
    if kind != ("folder" if anchor.fingerprint == FOLDER else "file"):
        return Verdict("missing", f"File not found: {path}")

    return _verdict(anchor, path, tree.find(anchor, path) if kind == "file" else Sighting("same"))


def _verdict(anchor: Anchor, path: str, sighting: Sighting) -> Verdict:
    where = (path, sighting.lines, sighting.symbol)

    match sighting.outcome:
        case "same":
            return Verdict("fresh", None, *where)
        case "different":
            return Verdict("changed", f"File content mismatch: {anchor.target}", *where)
        case "unparsable":
            return Verdict("unchecked", f"Cannot parse the file of {anchor.target}", *where)
        case "absent":
            return Verdict("missing", f"Symbol not found: {anchor.target}", *where)
