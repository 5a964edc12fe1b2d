"""Takes the fingerprint of a piece of code, and finds that piece again in a later version.

A fingerprint is `method:...`; docs/formats.md lists the methods, which stored memories rely on.
"""

import hashlib
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Literal, NamedTuple

from bethink.contracts.code import Anchor, Lines
from bethink_plugins.code.git.syntax.outline import Symbol
from bethink_plugins.code.git.syntax.source import Source
from bethink_plugins.code.git.syntax.tokens import Token
from bethink_support.anchors import Place

FOLDER = "folder"
# The memory is about a file's removal.
ABSENT = "absent"

_MOST_WINDOWS = 500
_KNOWN = re.compile(
    rf"{FOLDER}|{ABSENT}|text:\w+|tree:\w+:\w+|(?:tokens|lines):[1-9][0-9]{{0,8}}:\w+:\w+:[0-9]{{1,9}}"
)


class UnresolvedError(Exception):
    """An anchor names nothing. The message is an issue, as a user reads it."""


class Sighting(NamedTuple):
    outcome: Literal["same", "different", "absent", "unparsable"]
    lines: Lines | None = None
    symbol: str | None = None


def take(source: Source, target: str) -> Anchor:
    place = Place.parse(target)
    anchor = Anchor(target=target, fingerprint="", lines=place.lines, blob=source.blob)

    if place.lines:
        anchor.fingerprint = _of_range(source, place.lines, target)
    elif place.symbol is None:
        anchor.fingerprint = _of_file(source)
    elif symbol := _only_symbol(source, place):
        anchor.fingerprint, anchor.lines = _of_symbol(source, symbol), symbol.lines
        anchor.symbol = symbol.name if symbol.name != place.symbol else None
    elif (not source.language or source.has_syntax_errors) and (
        block := source.block_named(place.symbol)
    ):
        anchor.fingerprint, anchor.lines = _of_block(source, block), block
    else:
        raise UnresolvedError(f"Symbol not found: {target}")

    return anchor


def find(source: Source, anchor: Anchor) -> Sighting:
    name = symbol_of(anchor)
    if source.blob == anchor.blob:
        return Sighting("same", anchor.lines, name)

    method, *parts = anchor.fingerprint.split(":")
    if method in ("tokens", "lines"):
        return _find_range(source, method, parts, anchor.lines)
    if name is None:
        is_same = parts[0] == _of_text(source)
        is_same = is_same or (method == "tree" and _of_file(source).endswith(f":{parts[1]}"))
        return Sighting("same" if is_same else "different")
    if method == "tree":
        return _find_symbol(source, name, parts)
    if (block := source.block_named(name)) is None:
        return Sighting("absent")

    is_same = _of_block(source, block) == anchor.fingerprint
    return Sighting("same" if is_same else "different", block, name)


def is_known(anchor: Anchor) -> bool:
    return bool(_KNOWN.fullmatch(anchor.fingerprint))


def symbol_of(anchor: Anchor) -> str | None:
    return anchor.symbol or Place.parse(anchor.target).symbol


def _only_symbol(source: Source, place: Place) -> Symbol | None:
    found = source.symbols_named(place.symbol or "")
    if len(found) > 1:
        names = ", ".join(symbol.name for symbol in found[:5])
        raise UnresolvedError(f"Symbol is ambiguous: {place} may be {names}")

    return found[0] if found and len(found[0].name) <= 512 else None


def _find_symbol(source: Source, name: str, parts: list[str]) -> Sighting:
    def is_same(symbol: Symbol) -> bool:
        # The same text settles it sooner, and whatever a newer grammar makes of that text.
        return parts[0] == _of_nodes(symbol) or _of_symbol(source, symbol).endswith(f":{parts[1]}")

    if symbol := source.symbols.get(name):
        return Sighting("same" if is_same(symbol) else "different", symbol.lines, name)

    owner, _, own_name = name.rpartition(".")
    if owner not in source.symbols:  # its class or module may have been renamed
        for other, symbol in source.symbols.items():
            if other.rpartition(".")[2] == own_name and is_same(symbol):
                return Sighting("same", symbol.lines, other)

    is_hidden = not source.language or source.has_syntax_errors
    return Sighting("unparsable" if is_hidden and source.block_named(own_name) else "absent")


def _of_file(source: Source) -> str:
    tokens = source.tokens
    return f"text:{_of_text(source)}" if tokens is None else _tree(_of_text(source), tokens)


def _of_symbol(source: Source, symbol: Symbol) -> str:
    text = _of_nodes(symbol)
    return _tree(text, source.tokens_of(symbol.nodes) or [(text, 0)])


def _of_block(source: Source, lines: Lines) -> str:
    return f"text:{_digest(text for text, _ in _within(source.text_tokens, lines))}"


def _of_text(source: Source) -> str:
    return _digest(text for text, _ in source.text_tokens)


def _of_nodes(symbol: Symbol) -> str:
    return _digest(node.text() for node in symbol.nodes)


def _tree(of_text: str, tokens: list[Token]) -> str:
    return f"tree:{of_text}:{_digest(text for text, _ in tokens)}"


def _of_range(source: Source, lines: Lines, target: str) -> str:
    if not 1 <= lines[0] <= min(lines[1], len(source.lines)):
        raise UnresolvedError(f"Lines not found: {target} (the file has {len(source.lines)})")

    # A range of comments alone has no tokens.
    for method, tokens in (("tokens", source.tokens or []), ("lines", source.text_tokens)):
        if inside := _within(tokens, lines):
            parts = [str(len(inside)), _ends(inside[0], inside[-1]), _digest(t for t, _ in inside)]
            return ":".join([method, *parts, str(len(list(_windows(tokens, parts))))])

    raise UnresolvedError(f"Lines are blank: {target}")


def _find_range(source: Source, method: str, parts: list[str], was: Lines | None) -> Sighting:
    tokens = source.text_tokens if method == "lines" else source.tokens or []
    found = list(_windows(tokens, parts))

    # Another copy of the same lines must not stand in for one that has changed.
    if not found or len(found) < int(parts[3]):
        return Sighting("different")

    return Sighting("same", min(found, key=lambda lines: abs(lines[0] - (was[0] if was else 0))))


def _windows(tokens: list[Token], parts: list[str]) -> Iterator[Lines]:
    length, ends, digest = int(parts[0]), parts[1], parts[2]
    pairs = enumerate(zip(tokens, tokens[length - 1 :], strict=False))
    starts = (start for start, (first, last) in pairs if _ends(first, last) == ends)

    for start in islice(starts, _MOST_WINDOWS):
        window = tokens[start : start + length]
        lines = window[0][1], window[-1][1]

        # With more on its first or last line, such as a condition, it is other code.
        if _digest(text for text, _ in window) == digest and len(_within(tokens, lines)) == length:
            yield lines


def _within(tokens: list[Token], lines: Lines) -> list[Token]:
    places = [place for place, (_, line) in enumerate(tokens) if lines[0] <= line <= lines[1]]
    return tokens[places[0] : places[-1] + 1] if places else []


def _ends(first: Token, last: Token) -> str:
    return f"{zlib.crc32((first[0] + last[0]).encode()) & 0xFFFF:x}"


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:16]
