"""What an anchor's code was, what it is, and the difference."""

from typing import NamedTuple

from bethink import Memory
from bethink.contracts.code import Anchor, Lines
from bethink.contracts.host import FilterText
from bethink_plugins.code.git import fingerprints
from bethink_plugins.code.git.syntax.source import Source
from bethink_plugins.code.git.tree import WorkingTree
from bethink_plugins.code.git.verdicts import Verdict
from bethink_support.anchors import AnchorTarget, path_of
from bethink_support.files.text_files import NOT_UNICODE
from bethink_support.line_diff import LineMatcher, unified_diff

_LONGEST_DIFF = 20_000


class EarlierCode(NamedTuple):
    text: str
    first_line: int
    # False if this is the last commit before the capture, whose own edits nothing has kept.
    is_exact: bool = True


def earlier_code(
    tree: WorkingTree, memory: Memory, anchor: Anchor, redact: FilterText
) -> EarlierCode | None:
    if anchor.excerpt is not None or anchor.fingerprint == fingerprints.ABSENT:
        return EarlierCode(anchor.excerpt or "", anchor.lines[0] if anchor.lines else 1)
    if not (tree.repository and anchor.blob):
        return None

    path, commit = path_of(anchor.target), memory.code and memory.code.commit
    names = [anchor.blob, f"{commit}:{path}"] if commit else [anchor.blob]
    if not (blobs := [blob for blob in tree.repository.blobs(names) if blob is not None]):
        return None

    source = Source(path, blobs[0])
    match = fingerprints.find(source, anchor)
    if match.outcome not in ("same", "different"):
        return None

    lines = match.lines or anchor.lines
    text = source.redacted_excerpt(lines, redact)
    return EarlierCode(text, lines[0] if lines else 1, match.outcome == "same")


def present_lines(
    tree: WorkingTree, anchor: Anchor, verdict: Verdict, earlier: EarlierCode | None
) -> Lines | None:
    """A range that has changed cannot be found by its fingerprint, so take what is most like it."""
    was = AnchorTarget.parse(anchor.target).lines
    if verdict.lines or not (was and verdict.path and (source := tree.source(verdict.path))):
        return verdict.lines

    old = earlier.text.split("\n") if earlier else []
    longest = max(LineMatcher(old, source.lines).get_matching_blocks(), key=lambda b: b.size)
    if not longest.size:
        return was

    start = max(longest.b - longest.a - len(old), 0)
    around = source.lines[start : longest.b - longest.a + 2 * len(old)]
    blocks = LineMatcher(old, around).get_matching_blocks()[:-1]
    blocks = blocks or [longest._replace(b=longest.b - start)]

    first = start + blocks[0].b - blocks[0].a + 1
    last = start + blocks[-1].b - blocks[-1].a + len(old)
    return max(first, 1), min(last, len(source.lines))


def diff(
    tree: WorkingTree, anchor: Anchor, verdict: Verdict, earlier: EarlierCode, redact: FilterText
) -> str:
    source = tree.source(verdict.path) if verdict.path and verdict.status != "missing" else None
    lines = present_lines(tree, anchor, verdict, earlier)
    if source and source.has_legacy_bytes(lines) and not earlier.text.isascii():
        return f"Cannot compare {source.path}: {NOT_UNICODE}"
    if source and source.is_binary:
        return "The file is binary"

    present = source.redacted_excerpt(lines, redact) if source else ""
    old, new = (text.split("\n") if text else [] for text in (earlier.text, present))
    names = f"a/{path_of(anchor.target)}", f"b/{verdict.path}" if source else "/dev/null"
    text = unified_diff(old, new, names, (earlier.first_line, lines[0] if source and lines else 1))
    return text if len(text) <= _LONGEST_DIFF else f"{text[:_LONGEST_DIFF]}\n\u2026 (cut)"
