"""A diff of a settings file that is safe to show: of all its values, only Bethink's are readable.

No rule can tell every secret from an innocent value, so the user's strings, numbers and comments
are all masked.
"""

import json
import re
import shlex
import tomllib
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from itertools import groupby, pairwise, starmap
from pathlib import Path
from typing import Any

from pygments.lexer import inherit
from pygments.lexers.configs import TOMLLexer
from pygments.lexers.data import JsonLexer
from pygments.token import Comment, Keyword, Name, String

from bethink_adapters.cli.setup import jsonc
from bethink_support.agents.machine import OUR_VARIABLES
from bethink_support.line_diff import LineMatcher, unified_diff
from bethink_support.secrets import redact

_MASK = "***"
_STRUCTURE = re.compile(r"[\s{}\[\],:=.]*|true|false|null")
_PLAIN_KEY = re.compile(r"[\w$. -]{1,64}")

# The user may have added to what we remove, so it is readable only in the forms that we write.
_OUR_KEYS = ("type", "matcher", "timeout", "timeoutSec", "version", "source", "env_vars")
_COMMAND_KEYS = ("command", "args", "bash")
_OUR_WORD = re.compile(
    r"BETHINK_(HOME|CONFIG)=.*|(/.*/)?bethink(-hook)?|mcp|--[a-z-]+|\$\{\w+\}|\|\||true"
)
_OUR_OPTIONS = ("--agent", "--event")

# A longer line is cut down to its changes, each with a few items on either side.
_LONG_LINE = 400
_ITEMS_AROUND = 3
_LONGEST_LINE = 4000

# The keys that lead to a value, the item before it if it is in a list, and the value.
_Leaf = tuple[tuple[str, ...], Any, Any]


class _TomlLexer(TOMLLexer):  # type: ignore[misc]
    """Pygments misses that a multi-line string may end in quotes of its own."""

    tokens = {
        "multiline-basic-string": [('"{3,5}', String, "#pop"), inherit],
        "multiline-literal-string": [("'{3,5}", String, "#pop"), inherit],
    }


def masked_diff(path: Path, old_text: str, new_text: str) -> str:
    """A file that is neither JSON nor TOML is taken for a script of ours, and is only redacted."""
    old_text, new_text = old_text.removeprefix("\ufeff"), new_text.removeprefix("\ufeff")

    if path.suffix in (".json", ".jsonc", ".toml") or (old_text and _leaves_of(old_text)):
        old, new = _masked_settings(old_text, new_text, is_toml=path.suffix == ".toml")
    else:
        old, new = _redacted(old_text), _redacted(new_text)

    if any(len(line) > _LONG_LINE for text in (old, new) for line in text.split("\n")):
        old, new = _only_near_changes(old, new)

    return unified_diff(
        _lines(old_text),
        _lines(new_text),
        (str(path), str(path)),
        shown=(_shown_lines(old), _shown_lines(new)),
    )


def _masked_settings(old_text: str, new_text: str, *, is_toml: bool) -> tuple[str, str]:
    old, new = (_leaves_of(text, is_toml=is_toml) for text in (old_text, new_text))
    surplus = Counter(repr(leaf[2]) for leaf in new)
    surplus.subtract(repr(leaf[2]) for leaf in old)

    ours = [leaf[2] for leaf in new if surplus[repr(leaf[2])] > 0]
    ours += [leaf[2] for leaf in old if surplus[repr(leaf[2])] < 0 and _is_ours(*leaf)]
    ours += [leaf[2] for leaf in new if "bethink" in leaf[0] and _is_ours(*leaf)]
    values = {_redacted_value(value) for value in ours}

    names = {key for keys, _, _ in old + new for key in keys}
    keys = {key for key in names if _PLAIN_KEY.fullmatch(key) and not redact(key)[1]}

    mask = cache(partial(_masked, keys=keys, values=values))

    def masked(text: str) -> str:
        return "".join(starmap(mask, _tokens(text, is_toml=is_toml)))

    return masked(old_text), masked(new_text)


def _leaves_of(text: str, *, is_toml: bool = False) -> list[_Leaf]:
    try:
        return list(_leaves(tomllib.loads(text) if is_toml else jsonc.loads(text)))
    except ValueError:
        return []  # a script, or a damaged file of ours that is being replaced


def _leaves(value: Any, keys: tuple[str, ...] = (), previous: Any = None) -> Iterator[_Leaf]:
    if value and isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, (*keys, key))
    elif value and isinstance(value, list):
        for before, item in pairwise([None, *value]):
            yield from _leaves(item, keys, before)
    else:
        yield keys, previous, value


def _is_ours(keys: tuple[str, ...], previous: Any, value: Any) -> bool:
    key = keys[-1] if keys else ""
    if any(re.search("env|headers", outer, re.IGNORECASE) for outer in keys[:-1]):
        return key in OUR_VARIABLES
    if key not in _COMMAND_KEYS or not isinstance(value, str):
        return key in _OUR_KEYS

    try:
        words = [value] if re.fullmatch(r"/[^=|]*/bethink", value) else shlex.split(value)
    except ValueError:
        return False

    pairs = pairwise([previous, *words])
    return all(before in _OUR_OPTIONS or _OUR_WORD.fullmatch(word) for before, word in pairs)


def _redacted_value(value: Any) -> str:
    """As it is spelled in a file. With a secret in it, it then matches nothing there."""
    return redact(json.dumps(value, ensure_ascii=False, default=str))[0]


def _tokens(text: str, *, is_toml: bool) -> Iterator[tuple[Any, str]]:
    tokens = (_TomlLexer() if is_toml else JsonLexer()).get_tokens_unprocessed(text)

    # The lexer gives a TOML string in pieces.
    for is_string, run in groupby(tokens, key=lambda token: token[1] in String):
        if is_string:
            yield String, "".join(token[2] for token in run)
        else:
            yield from (token[1:] for token in run)


def _masked(kind: Any, text: str, keys: set[str], values: set[str]) -> str:
    """With as many lines as the text has."""
    is_key = kind in (Name, Name.Tag, Keyword)
    if _STRUCTURE.fullmatch(text) or (text.strip('"') in keys if is_key else text in values):
        return text

    mask = _MASK + f"\n{_MASK}" * text.count("\n")
    if kind in Comment:
        opening = "#" if text.startswith("#") else text[:2]
        return f"/* {mask} */" if opening == "/*" else f"{opening} {mask}"

    return f'"{mask}"' if text[0] in "\"'" else mask


def _redacted(text: str) -> str:
    """With as many lines as the text has. A private key is found only as a whole."""
    old, new = text.split("\n"), redact(text)[0].split("\n")
    lines = []

    for _, start, end, new_start, new_end in LineMatcher(old, new).get_opcodes():
        lines += (new[new_start:new_end] + [_MASK] * (end - start))[: end - start]

    return "\n".join(lines)


def _only_near_changes(old: str, new: str) -> tuple[str, str]:
    old_items, new_items = (re.split(r"(?<=[,\n])", text) for text in (old, new))
    hunks = list(LineMatcher(old_items, new_items).get_grouped_opcodes(_ITEMS_AROUND))

    return (
        _shortened(old, {n for hunk in hunks for n in range(hunk[0][1], hunk[-1][2])}),
        _shortened(new, {n for hunk in hunks for n in range(hunk[0][3], hunk[-1][4])}),
    )


def _shortened(text: str, kept: set[int]) -> str:
    """`kept` numbers the items of the whole text, each of which ends at a comma or a line's end."""
    lines, first = [], 0

    for line in text.split("\n"):
        items = re.split("(?<=,)", line)
        if len(line) > _LONG_LINE:
            runs = groupby(enumerate(items, first), key=lambda item: item[0] in kept)
            line = "".join("".join(i for _, i in run) if keep else " … " for keep, run in runs)

        lines.append(line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]} …")
        first += len(items)

    return "\n".join(lines)


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _shown_lines(text: str) -> list[str]:
    return [
        line.rstrip("\r\n") if line.endswith("\n") else f"{line}\n\\ No newline at end of file"
        for line in _lines(text)
    ]
