"""Finds the definitions in a file that are an anchor's code under another name.

The anchor's name is put in place of each definition's own, and the result is fingerprinted. So the
anchored text itself is not needed.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from functools import cache, partial
from itertools import combinations

from bethink.contracts.code import Anchor
from bethink_plugins.code.git.fingerprints import Match, has_directives, is_made_of, symbol_of
from bethink_plugins.code.git.syntax.outline import Symbol, bodies_of
from bethink_plugins.code.git.syntax.source import Source
from bethink_plugins.code.git.syntax.tokens import Token

# A body of these words alone is a stub, which unrelated functions have in common.
_STUB_WORDS = frozenset(
    """
    0 1 default end err error exception false fixme implement implemented me new nil none not
    notimplemented notimplementederror null nullptr ok panic pass raise return self this throw todo
    true undefined unimplemented unsupportedoperationexception void yet
    """.split()
)
_MOST_USES_TRIED = 4
_MOST_LINES = 5000
# How far into its first line a block's name may stand.
_LONGEST_HEAD = 200
_NAME_IN_A_LINE = re.compile(r"(?<![\w-])[^\W\d][\w-]*")


def lookalikes(source: Source, anchor: Anchor, words: Collection[str] = ()) -> list[Match]:
    """The anchored definition too, if it is there. `words` are some that its body has."""
    if not (name := symbol_of(anchor)) or not all(word in source.text for word in words):
        return []

    is_parsed = anchor.fingerprint.startswith("tree:")
    find = _among_symbols if is_parsed else _among_blocks
    return list(find(source, anchor, name, words)) if is_parsed == bool(source.language) else []


def body_words(source: Source, name: str) -> list[str]:
    """Some that outlast reformatting and renaming. They rule out most other code cheaply.

    A stub has none, and neither has a variable.
    """
    if symbol := source.symbols.get(name):
        texts = [text for text, _ in _body(source, symbol)]
    else:
        block = None if source.language else source.block_named(name)
        texts = _NAME_IN_A_LINE.findall(source.excerpt(block)) if block else []

    words = {text for text in texts if text.isidentifier()} - set(name.split("."))
    return [] if _is_a_stub(texts) else sorted(words, key=lambda word: (-len(word), word))[:8]


def _among_symbols(
    source: Source, anchor: Anchor, name: str, words: Collection[str]
) -> Iterator[Match]:
    assert source.language
    old, has_its_directives = name.split("."), cache(partial(has_directives, source, anchor))

    for symbol in source.symbols.values():
        if len(new := symbol.name.split(".")) != len(old):
            continue

        # Its lines would be the whole of a minified file.
        text = " ".join(body.text() for body in bodies_of(symbol, source.language))
        if not (text and all(word in text for word in words)):
            continue

        tokens = source.tokens_of(symbol.nodes) or []
        renamed = {now: was for now, was in zip(new, old, strict=True) if now != was}

        is_same = any(is_made_of(anchor, each) for each in _named_back(tokens, renamed, new))
        is_same = is_same and has_its_directives(symbol.lines)
        if is_same and body_words(source, symbol.name):
            yield Match("same", symbol.lines, symbol.name)


def _among_blocks(
    source: Source, anchor: Anchor, name: str, words: Collection[str]
) -> Iterator[Match]:
    """In a language without a parser, any word of a block's first line may be its name."""
    owner, dot, old = name.rpartition(".")

    for first, last in source.code_blocks(_MOST_LINES):
        numbers = range(first, last + 1)
        lines = [line for n in numbers if (line := source.lines[n - 1].rstrip())]
        text = "\n".join(lines)
        if not all(word in text for word in words) or _is_a_stub(lines[1:]):
            continue

        for new in dict.fromkeys(_NAME_IN_A_LINE.findall(lines[0][:_LONGEST_HEAD])):
            use = re.compile(rf"(?<![\w-]){new}(?![\w-])")
            texts = {use.sub(old.replace("\\", r"\\"), text, count) for count in (1, 0)}
            is_same = any(is_made_of(anchor, [(x, 0) for x in t.split("\n")]) for t in texts)
            if is_same and source.block_named(owner + dot + new) == (first, last):
                yield Match("same", (first, last), owner + dot + new)


def _named_back(
    tokens: list[Token], renamed: dict[str, str], name: list[str]
) -> Iterator[list[Token]]:
    """Each way to undo the renaming, as the body may also use the new name for something else."""
    undone = {}

    for place, (text, _) in enumerate(tokens):
        before = tokens[place - 1][0] if place else ""
        if text in renamed:
            # In a function `load`, `json.load` is no call to itself.
            if len(name) > 1 or before != ".":
                undone[place] = renamed[text]
        elif text[:1] == '"' and text[1:] in renamed and _is_an_annotation(tokens, place):
            undone[place] = '"' + renamed[text[1:]]
        elif text[:2] == 'f"' and name[-1] in renamed and f"{name[-1]}(" in text:
            call = rf"(\{{[^{{}}]*)\b{re.escape(name[-1])}(?=\()"
            undone[place] = re.sub(call, lambda found: found[1] + renamed[name[-1]], text)

    places = list(undone)
    choices: list[Collection[int]] = [places, places[:1]]
    if len(places) <= _MOST_USES_TRIED:
        choices = [each for n in range(len(places) + 1) for each in combinations(places, n)]

    for chosen in choices:
        yield [(undone[n], 0) if n in chosen else token for n, token in enumerate(tokens)]


def _is_an_annotation(tokens: list[Token], place: int) -> bool:
    """As Python's `-> "Cart"` is."""
    return any(text in ("->", ":", "[") for text, _ in tokens[max(place - 1, 0) : place])


def _body(source: Source, symbol: Symbol) -> list[Token]:
    assert source.language
    return source.tokens_of(bodies_of(symbol, source.language)) or []


def _is_a_stub(texts: list[str]) -> bool:
    return _STUB_WORDS.issuperset(re.findall(r"\w+", " ".join(texts).lower()))
