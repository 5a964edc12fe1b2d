"""Parses JSON as people save it, in one pass, and goes on after a damaged part.

It takes any number of values, comments, Markdown fences, trailing commas, NaN, and the single
quotes and bare keys of Python and JavaScript. No library does that and keeps a damaged file's rest.
"""

import ast
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from bethink.validation import MAX_DEPTH
from bethink_plugins.transfer.formats.values import parsed, whole_characters

# What nothing closes runs to the end of its line or of the text, so nothing is scanned again.
_TOKEN = re.compile(
    r"""[^\S\n]*+(?:
        (?P<string> "(?:[^"\\\n]++|\\.?)*+(?P<double>")? | '(?:[^'\\\n]++|\\.?)*+(?P<single>')? )
      | (?P<mark> [][{}:,] )
      | (?P<space> \n | \ufeff | \Z | (?:```|~~~)\w*+ )
      | (?P<comment> (?://|\#).* | /\*[\s\S]*?\*/ | <!--[\s\S]*?--> )
      | (?P<word> (?:/\*|<!--)[\s\S]* | [^][{}:,"\s]++ )
    )""",
    re.VERBOSE,
)
_PYTHON_STRING = re.compile(r"""(?:[^\\]|\\[\\'"nrtxuU])*+""")
_JSON_STRING = re.compile(r'"(?:[^\\]|\\[^\'xU])*+')
_END = re.compile(r"\s*+\Z")
_NUMBER = re.compile(r"-?\d{1,300}(?:\.\d+)?(?:[eE][-+]?\d+)?")
_WORDS: dict[str, Any] = {
    **dict.fromkeys(("null", "None", "undefined", "NaN", "nan")),
    **dict.fromkeys(("true", "True"), True),
    **dict.fromkeys(("false", "False"), False),
    **{word: word for word in ("Infinity", "-Infinity", "inf", "-inf")},
}


class Value(NamedTuple):
    line: int
    value: Any
    # It is a field of a damaged object, and so may be no record.
    is_fragment: bool = False


class Damage(NamedTuple):
    line: int
    cause: str
    is_cut: bool = False
    # What had been read of the innermost objects, only to recognise a format by.
    unfinished: tuple[Any, ...] = ()


class Comment(NamedTuple):
    line: int


Piece = Value | Damage | Comment


@dataclass
class _Open:
    value: Any
    line: int
    # One of "key", ":", "value" and ",".
    expects: str
    key: str = ""


def pieces(text: str) -> Iterator[Piece]:
    return _Parser().parse(text)


class _Parser:
    def __init__(self) -> None:
        self._stack: list[_Open] = []
        self._line, self._last_line, self._damaged_line = 1, 1, 0
        self._previous, self._line_start = "", 0
        # In the indented rest of a value whose damage has been reported.
        self._is_recovering = self._is_fragment = False

    def parse(self, text: str) -> Iterator[Piece]:
        for token in _TOKEN.finditer(text):
            kind = token.lastgroup or ""
            word = token[kind]
            if kind == "comment":
                yield Comment(self._line)
            elif kind != "space":
                starts_line = self._line > self._last_line and token[0] == word
                yield from self._take(token, kind, starts_line)
                self._previous, self._last_line = word, self._line

            if "\n" in word:
                self._line += word.count("\n")
                self._line_start = token.start(kind) + word.rindex("\n") + 1

        if self._stack:
            yield from self._salvage(self._last_line, "it is cut short", is_cut=True)

    def _take(self, token: re.Match[str], kind: str, starts_line: bool) -> Iterator[Piece]:
        word = token[kind]
        if self._stack:
            try:
                if whole := self._advance(token, kind):
                    yield whole
                return
            except ValueError as error:
                if kind != "mark" and _END.match(token.string, token.end()):  # it is only cut
                    return

                if word == "{" and starts_line:  # the next record, so the last is not whole
                    yield from self._salvage(self._stack[-1].line, f"further on, {error}")
                else:
                    column = token.start(kind) - self._line_start + 1
                    yield from self._salvage(self._line, f"at character {column:,}, {error}")

        if starts_line and word not in ("]", "}", ","):
            self._is_recovering = False

        if word in ("[", "{"):
            self._is_fragment = self._previous == ":" and self._is_recovering
            self._push(word)
        elif kind != "mark" and not self._is_recovering and self._damaged_line != self._line:
            self._damaged_line = self._line
            yield Damage(self._line, "it is text outside any object")

    def _advance(self, token: re.Match[str], kind: str) -> Value | None:
        """Gives the outermost value once that is whole."""
        top, word = self._stack[-1], token[kind]
        is_list = isinstance(top.value, list)

        if word == ("]" if is_list else "}") and (is_list or top.expects in ("key", ",")):
            self._stack.pop()
            if not self._stack:
                return Value(top.line, top.value, self._is_fragment)
            self._add(top.value)
        elif word == top.expects and kind == "mark":
            top.expects = "value" if is_list or word == ":" else "key"
        elif top.expects == "key" and kind != "mark":
            top.key, top.expects = _string(token) if kind == "string" else word, ":"
        elif top.expects == "value" and word in ("[", "{"):
            if len(self._stack) == MAX_DEPTH:
                raise ValueError(f"it is nested deeper than {MAX_DEPTH} levels")
            self._push(word)
        elif top.expects == "value" and kind != "mark":
            self._add(_string(token) if kind == "string" else _literal(word))
        else:
            missing = {",": "a comma or a closing bracket", ":": "a colon"}
            raise ValueError(f"{missing.get(top.expects, f'a {top.expects}')} is missing")

        return None

    def _push(self, bracket: str) -> None:
        is_list = bracket == "["
        self._stack.append(_Open([] if is_list else {}, self._line, "value" if is_list else "key"))

    def _add(self, value: Any) -> None:
        top = self._stack[-1]
        top.expects = ","

        if isinstance(top.value, list):
            top.value.append(value)
            return
        # Of a key that is given twice, the last value counts, and the earlier is not lost.
        if top.value.get(top.key, value) != value:
            top.value[f"{top.key} ({len(top.value)})"] = top.value[top.key]
        top.value[top.key] = value

    def _salvage(self, line: int, cause: str, *, is_cut: bool = False) -> Iterator[Piece]:
        """The whole objects that the open values hold, and then the damage."""
        stack, self._stack, name = self._stack, [], ""
        for each in stack:
            if isinstance(each.value, dict):
                name = each.key
                for key, inner in each.value.items():
                    if isinstance(inner, dict | list):
                        whole = inner if isinstance(inner, dict) else {key: inner}
                        yield Value(each.line, whole, is_fragment=True)
            elif objects := [item for item in each.value if isinstance(item, dict)]:
                yield Value(each.line, {name: objects} if name else objects, bool(name))

        if is_cut or line != self._damaged_line:
            unfinished = tuple(each.value for each in stack[:3])
            yield Damage(line, cause, is_cut, unfinished)
        self._damaged_line, self._is_recovering = line, True


def _string(token: re.Match[str]) -> str:
    quoted = token["string"]
    if not (token["double"] or token["single"]):
        raise ValueError("a string has no closing quote")
    if "\\" not in quoted:
        return quoted[1:-1]

    # Python has single quotes and further escapes. With any other, it would guess.
    is_python = _PYTHON_STRING.fullmatch(quoted) and not _JSON_STRING.fullmatch(quoted)
    try:
        text = ast.literal_eval(quoted) if is_python else json.loads(quoted, strict=False)
    except (SyntaxError, ValueError):
        raise ValueError("a string has a backslash that is not doubled") from None

    return whole_characters(text)


def _literal(word: str) -> Any:
    if _NUMBER.fullmatch(word):
        return parsed(word)
    if word not in _WORDS:
        raise ValueError("a value is no string, number, list or object")

    return _WORDS[word]
