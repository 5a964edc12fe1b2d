"""Takes the fingerprint of a piece of code, and finds that piece again in a later version.

A fingerprint is `method:...`; docs/formats.md lists the methods, which stored memories rely on.
"""

import hashlib
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Literal, NamedTuple

from bethink.contracts.code import Anchor, Lines
from bethink_plugins.code.git.syntax.outline import Symbol
from bethink_plugins.code.git.syntax.source import Source
from bethink_plugins.code.git.syntax.tokens import Token, packed, within
from bethink_support.anchors import AnchorTarget
from bethink_support.files.text_files import NOT_UNICODE
from bethink_support.wheels import has_parser

FOLDER = "folder"
# The memory is about a file's removal.
ABSENT = "absent"

_MOST_WINDOWS = 500
_KNOWN = re.compile(
    rf"{FOLDER}|{ABSENT}|text:\w+|tree:\w+:\w+|(?:tokens|lines):[1-9][0-9]{{0,8}}:\w+:\w+:[0-9]{{1,9}}"
)


class UnresolvedError(Exception):
    """An anchor names nothing. The message is an issue, as a user reads it."""


class Match(NamedTuple):
    outcome: Literal["same", "different", "absent", "unparsable", "not_unicode", "converted"]
    lines: Lines | None = None
    symbol: str | None = None


def take(source: Source, target: str) -> Anchor:
    place = AnchorTarget.parse(target)
    anchor = Anchor(target=target, fingerprint="", lines=place.lines, blob=source.blob)

    # A range is found again by its tokens, without the comments at its ends.
    found_at = None

    if place.lines:
        anchor.fingerprint, found_at = _of_range(source, place.lines, target)
    elif place.symbol is None:
        anchor.fingerprint = _of_file(source)
    elif symbol := _only_symbol(source, place):
        anchor.fingerprint, anchor.lines = _of_symbol(source, symbol), symbol.lines
        anchor.symbol = symbol.name if symbol.name != place.symbol else None
    elif not source.is_parsed and (block := source.block_named(place.symbol)):
        anchor.fingerprint, anchor.lines = _of_block(source, block), block
    elif source.is_legacy and not place.symbol.isascii():
        raise UnresolvedError(f"Cannot read {place.path}: {NOT_UNICODE}")
    else:
        raise UnresolvedError(f"Symbol not found: {target}")

    anchor.legacy = source.has_legacy_bytes(anchor.lines)
    if source.language:
        anchor.directives = _of_directives(source, found_at if place.lines else anchor.lines)

    return anchor


def find(
    source: Source, anchor: Anchor, read_earlier: Callable[[], bytes | None] = lambda: None
) -> Match:
    """`read_earlier` gives the file as it was anchored, if git has that version.

    A fingerprint of bytes that are not Unicode depends on how they were read, and version 0.1
    read them as Windows-1252. So where there are such bytes, a mismatch alone proves nothing.
    """
    found = _compare(source, anchor)
    is_unreadable = source.has_legacy_bytes(found.lines)
    if found.outcome == "same" or (source.excerpt(found.lines).isascii() and not is_unreadable):
        return found

    earlier = None if (data := read_earlier()) is None else Source(source.path, data)
    was_unreadable = earlier.has_legacy_bytes(anchor.lines) if earlier else anchor.legacy

    if not is_unreadable:
        return found._replace(outcome="converted") if was_unreadable else found

    if earlier and not source.is_binary:
        if earlier.excerpt(anchor.lines).isascii() and not was_unreadable:
            return found
        with suppress(UnresolvedError):  # the symbol's own name is unreadable
            if was_unreadable:
                return _compare(source, take(earlier, anchor.target))

    return found._replace(outcome="not_unicode")


def _compare(source: Source, anchor: Anchor) -> Match:
    if source.blob == anchor.blob:
        return Match("same", anchor.lines, symbol_of(anchor))

    found = _compare_fingerprint(source, anchor)
    if found.outcome == "same" and not has_directives(source, anchor, found.lines):
        return found._replace(outcome="different")

    return found


def has_directives(source: Source, anchor: Anchor, lines: Lines | None) -> bool:
    """Whether these lines have the anchor's, if it has recorded them."""
    is_recorded = anchor.directives and source.language
    return not is_recorded or anchor.directives == _of_directives(source, lines)


def is_made_of(anchor: Anchor, tokens: Iterable[Token]) -> bool:
    """For the anchor of a symbol or a block."""
    return anchor.fingerprint.endswith(f":{_digest(tokens)}")


def _compare_fingerprint(source: Source, anchor: Anchor) -> Match:
    name = symbol_of(anchor)
    method, *parts = anchor.fingerprint.split(":")
    if method in ("tree", "tokens") and not has_parser():  # taken on another machine
        return Match("unparsable")
    if method in ("tokens", "lines"):
        return _find_range(source, method, parts, anchor.lines)
    if name is None:
        is_same = parts[0] == _digest(source.text_tokens)
        is_same = is_same or (method == "tree" and _of_file(source).endswith(f":{parts[1]}"))
        return Match("same" if is_same else "different")
    if method == "tree":
        return _find_symbol(source, name, parts)
    if (block := source.block_named(name)) is None:
        return Match("absent")

    is_same = _of_block(source, block) == anchor.fingerprint
    return Match("same" if is_same else "different", block, name)


def is_known(anchor: Anchor) -> bool:
    return bool(_KNOWN.fullmatch(anchor.fingerprint))


def symbol_of(anchor: Anchor) -> str | None:
    return anchor.symbol or AnchorTarget.parse(anchor.target).symbol


def _only_symbol(source: Source, place: AnchorTarget) -> Symbol | None:
    found = source.symbols_named(place.symbol or "")
    if len(found) > 1:
        names = ", ".join(symbol.name for symbol in found[:5])
        raise UnresolvedError(f"Symbol is ambiguous: {place} may be {names}")

    return found[0] if found and len(found[0].name) <= 512 else None


def _find_symbol(source: Source, name: str, parts: list[str]) -> Match:
    def is_same(symbol: Symbol) -> bool:
        # The same text settles it sooner, and whatever a newer grammar makes of that text.
        return parts[0] == _of_nodes(symbol) or _of_symbol(source, symbol).endswith(f":{parts[1]}")

    if symbol := source.symbols.get(name):
        return Match("same" if is_same(symbol) else "different", symbol.lines, name)

    owner, _, own_name = name.rpartition(".")
    if owner not in source.symbols:  # its class or module may have been renamed
        for other, symbol in source.symbols.items():
            if other.rpartition(".")[2] == own_name and is_same(symbol):
                return Match("same", symbol.lines, other)

    is_hidden = not source.is_parsed and source.block_named(own_name)
    return Match("unparsable" if is_hidden else "absent")


def _of_file(source: Source) -> str:
    text = _digest(source.text_tokens)
    tokens = source.packed_tokens()
    return f"text:{text}" if tokens is None else f"tree:{text}:{_hash(tokens)}"


def _of_symbol(source: Source, symbol: Symbol) -> str:
    text = _of_nodes(symbol)
    return f"tree:{text}:{_hash(source.packed_tokens(symbol.nodes) or text)}"


def _of_block(source: Source, lines: Lines) -> str:
    return f"text:{_digest(within(source.text_tokens, lines))}"


def _of_directives(source: Source, lines: Lines | None) -> str:
    return _digest(source.directives(lines))[:8]


def _of_nodes(symbol: Symbol) -> str:
    return _digest((node.text(), 0) for node in symbol.nodes)


def _of_range(source: Source, lines: Lines, target: str) -> tuple[str, Lines | None]:
    """Also gives the lines on which a comparison finds it."""
    if not 1 <= lines[0] <= min(lines[1], len(source.lines)):
        raise UnresolvedError(f"Lines not found: {target} (the file has {len(source.lines)})")

    # A range of comments alone has no tokens.
    for method in ("tokens", "lines"):
        tokens = source.text_tokens if method == "lines" else source.tokens_around(lines) or []
        if inside := within(tokens, lines):
            parts = [str(len(inside)), _ends(inside[0], inside[-1]), _digest(inside)]
            found = list(_windows(tokens, parts, _starts_like(tokens, inside)))
            return ":".join([method, *parts, str(len(found))]), _nearest(found, lines)

    raise UnresolvedError(f"Lines are blank: {target}")


def _find_range(source: Source, method: str, parts: list[str], was: Lines | None) -> Match:
    tokens = source.text_tokens if method == "lines" else source.tokens or []
    pairs = enumerate(zip(tokens, tokens[int(parts[0]) - 1 :], strict=False))
    starts = (start for start, (first, last) in pairs if _ends(first, last) == parts[1])
    found = list(_windows(tokens, parts, starts))

    # Another copy of the same lines must not stand in for one that has changed.
    if not found or len(found) < int(parts[3]):
        return Match("different")

    return Match("same", _nearest(found, was))


def _nearest(found: list[Lines], was: Lines | None) -> Lines | None:
    return min(found, key=lambda lines: abs(lines[0] - (was[0] if was else 0)), default=None)


def _starts_like(tokens: list[Token], window: list[Token]) -> list[int]:
    """Of the windows that begin and end as this one does."""
    first, last, span = window[0][0], window[-1][0], len(window) - 1
    starts = [place for place, token in enumerate(tokens) if token[0] == first]
    return [n for n in starts if n + span < len(tokens) and tokens[n + span][0] == last]


def _windows(tokens: list[Token], parts: list[str], starts: Iterable[int]) -> Iterator[Lines]:
    length, digest = int(parts[0]), parts[2]

    for start in islice(starts, _MOST_WINDOWS):
        window = tokens[start : start + length]
        lines = window[0][1], window[-1][1]

        # With more on its first or last line, such as a condition, it is other code.
        before = _first_line(tokens, range(start - 1, -1, -1))
        after = _first_line(tokens, range(start + length, len(tokens)))
        is_alone = before < lines[0] <= lines[1] != after
        if is_alone and _digest(window) == digest:
            yield lines


def _first_line(tokens: list[Token], places: range) -> int:
    return next((tokens[place][1] for place in places if tokens[place][1]), 0)


def _ends(first: Token, last: Token) -> str:
    return f"{zlib.crc32((first[0] + last[0]).encode()) & 0xFFFF:x}"


def _digest(tokens: Iterable[Token]) -> str:
    return _hash(packed(tokens))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
