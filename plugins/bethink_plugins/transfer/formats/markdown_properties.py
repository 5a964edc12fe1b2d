"""A note's properties: YAML front matter as people and templates type it, or Logseq's lines."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from ruamel.yaml.constructor import SafeConstructor

from bethink.validation import MAX_DEPTH, check_json
from bethink_support.files import text_files
from bethink_support.files.shallow_yaml import shallow_yaml

_LONGEST_FRONT_MATTER = 100_000
_MOST_ALIASES = 10
# Obsidian allows spaces in one, as in `date created`.
_KEY = r"[^\s:]+(?: [^\s:]+){0,2}"
_ENTRY_START = re.compile(r"(?m)^(?=[^\s#-])")
# `key: value` or `- value`, unless the next line goes on with it.
_ONE_LINE = re.compile(r"(?m)^(?:(\w[^:\n]*:)[ \t]+(\S.*)$(?!\n+[ \t]+\S)|([ \t]*-)[ \t]+(\S.*)$)")
# YAML would refuse these, or read a list, a mapping or a comment, where a text is meant.
_LOOKS_LIKE_SYNTAX = re.compile(r"\[\[[^\[\]]+\]\]|\{\{|<%|#[^\s#]|[@`%]|\*\W")
_CUTS_A_TEXT = re.compile(r": |:$| #[^\s#]")
_LOGSEQ = re.compile(r"([\w-]+)::(?: (.*))?(?:\n|\Z)")


@dataclass
class Properties:
    values: dict[str, Any] = field(default_factory=dict)
    # Where each key of the front matter stands.
    lines: dict[str, int] = field(default_factory=dict)
    is_private: bool = False
    is_broken: bool = False

    def __post_init__(self) -> None:
        self._repeats: Counter[str] = Counter()

    def take_from(self, text: str) -> str:
        """Returns the rest. Front matter may be doubled, and stays in the text if it is broken."""
        whole = text

        for _ in range(2):
            yaml, rest = text_files.split_front_matter(text, _KEY)
            if yaml is None:
                break

            self.is_private |= text_files.is_marked_private(yaml)
            self._read(yaml)
            if self.is_broken:
                break
            text = rest

        for number, line in enumerate(whole[: len(whole) - len(text)].split("\n"), 1):
            self.lines.setdefault(line.partition(":")[0].strip("\"' "), number)

        position = 0
        while found := _LOGSEQ.match(text, position):
            self._add(found[1], (found[2] or "").strip())
            position = found.end()

        return text

    def _read(self, yaml: str) -> None:
        if _is_too_costly(yaml):
            self.is_broken = True
            return

        quoted = _ONE_LINE.sub(_with_text_quoted, yaml)
        # One key at a time, a mistake or a repeated key costs no other.
        whole = _loaded(quoted)
        parts = [whole] if whole is not None else list(map(_loaded, _ENTRY_START.split(quoted)))
        self.is_broken = None in parts

        for part in parts:
            for name, value in (part or {}).items():
                self._add(name, value)

        if not self.is_broken:
            kept = words(self.values)
            comments = (line.partition("#")[2].strip() for line in yaml.split("\n"))
            self._add("#", [comment for comment in comments if not words(comment) <= kept])

    def _add(self, name: str, value: Any) -> None:
        if self.values.get(name) in (None, "", [], value):
            self.values[name] = value
        elif value not in (None, "", []):
            self._repeats[name] += 1
            self.values[f"{name} ({self._repeats[name] + 1})"] = value


def texts(value: Any) -> Iterator[str]:
    """Every value in it that is not empty, however deep."""
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from texts(inner)
    elif value not in (None, ""):
        yield value if isinstance(value, str) else json.dumps(value)


def words(value: Any) -> set[str]:
    return {word for text in texts(value) for word in re.findall(r"\w+", text)}


def _is_too_costly(yaml: str) -> bool:
    """With aliases, a few lines can stand for gigabytes. Deep brackets take ruamel seconds."""
    steps = (1 if bracket in "[{" else -1 for bracket in re.findall(r"[\[\]{}]", yaml))
    depths = accumulate(steps, lambda depth, step: max(depth + step, 0), initial=0)

    return (
        len(yaml) > _LONGEST_FRONT_MATTER
        or len(re.findall(r"[\s\[,]\*\w", yaml)) > _MOST_ALIASES
        or max(depths) > MAX_DEPTH
    )


def _with_text_quoted(line: re.Match[str]) -> str:
    value = (line[2] or line[4]).rstrip()
    is_cut = line[1] and value[0] not in "\"'[{|>&!#" and _CUTS_A_TEXT.search(value.split(" # ")[0])

    if is_cut or _LOOKS_LIKE_SYNTAX.match(value):
        return "{} '{}'".format(line[1] or line[3], value.replace("'", "''"))
    return line[0]


class _AsWritten(SafeConstructor):
    """Keeps the text of a date, and of a number such as `007` or `1.10`."""

    def construct_number(self, node: Any) -> Any:
        text = self.construct_scalar(node)
        is_plain = re.fullmatch(r"-?(?:0|[1-9]\d{0,17})(?:\.\d+)?", text, re.ASCII)
        return json.loads(text) if is_plain and str(json.loads(text)) == text else text


_AsWritten.add_constructor("tag:yaml.org,2002:int", _AsWritten.construct_number)
_AsWritten.add_constructor("tag:yaml.org,2002:float", _AsWritten.construct_number)
_AsWritten.add_constructor("tag:yaml.org,2002:timestamp", _AsWritten.construct_scalar)


def _loaded(text: str) -> dict[str, Any] | None:
    yaml = shallow_yaml(round_trip=False)
    yaml.Constructor = _AsWritten

    try:
        values = json.loads(json.dumps(yaml.load(text) or {}))
        check_json({"metadata": values})
    except Exception:  # ruamel lets all kinds through
        return None

    return values if isinstance(values, dict) else None
