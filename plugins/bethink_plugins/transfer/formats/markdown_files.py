"""One Markdown file of basic-memory, Obsidian or an agent, taken apart."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML

from bethink_plugins.transfer.formats.values import as_name
from bethink_support.files import text_files

_FENCE = re.compile(r"\s*(```|~~~)")
# A category is a word: no checkbox, link, time, date or footnote's number.
_FACT = re.compile(r"\s*[-*+] \[(?=[^\[\]]{0,99}[^\W\d_])(?![xX]\])([^\[\]]{1,100})\] +(\S.*)")
# The rest of a list item that has been wrapped.
_CONTINUATION = re.compile(r"\s+(?![-*+] |\d+[.)] |[>|])\S")
# Several words are a type only in quotes. Without them, they are a sentence.
_RELATION = re.compile(
    r"""\s*[-*+] ([\w-]{1,100}|"[^"]{1,100}"|'[^']{1,100}')"""
    r" +\[\[([^\[\]]+)\]\](?: *\([^()]*\))? *"
)
_WIKILINK = re.compile(r"(?<!!)\[\[([^\[\]]+)\]\]")
_CODE = re.compile(r"`[^`]*`")
_TAG = re.compile(r"(?:^|\s)#([^\W\d][\w/-]*)")
_LONGEST_FRONT_MATTER = 100_000


class Fact(NamedTuple):
    line: int
    category: str
    text: str

    @property
    def tags(self) -> list[str]:
        return _TAG.findall(self.text)


class Relation(NamedTuple):
    line: int
    type: str
    target: str


@dataclass
class Document:
    fields: dict[str, Any] = field(default_factory=dict)
    # Without its facts.
    lines: list[str] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)
    has_broken_front_matter: bool = False

    @classmethod
    def read(cls, path: Path) -> "Document":
        """Raises `text_files.UnreadableError`."""
        document, whole = cls(), text_files.read(path)[0]
        body = document._take_front_matter(whole)
        first = whole.count("\n") - body.count("\n") + 1
        # By the line on which each starts: a fact's category, and its lines.
        facts: dict[int, tuple[str, list[str]]] = {}
        open_fact: list[str] = []

        for number, (line, is_code) in enumerate(with_fences(body.split("\n")), first):
            if not is_code:
                document.relations += _relations(number, line)

            if not is_code and (fact := _FACT.fullmatch(line)):
                open_fact = [fact[2].strip()]
                facts[number] = fact[1], open_fact
            elif open_fact and not is_code and _CONTINUATION.match(line):
                open_fact.append(line.strip())
            else:
                open_fact = []
                document.lines.append(line)

        document.facts = [
            Fact(number, category, " ".join(lines)) for number, (category, lines) in facts.items()
        ]
        return document

    def _take_front_matter(self, text: str) -> str:
        """It may be doubled. What cannot be read stays in the text."""
        for _ in range(2):
            yaml, rest = text_files.split_front_matter(text)
            if yaml is None:
                break
            if (fields := _loaded(yaml)) is None:
                self.has_broken_front_matter = True
                break

            self.fields, text = fields | self.fields, rest

        return text


def with_fences(lines: list[str]) -> Iterator[tuple[str, bool]]:
    """Each line, and whether it is code."""
    fence = None

    for line in lines:
        found = _FENCE.match(line)
        yield line, bool(fence or found)

        if found and fence in (None, found[1]):
            fence = None if fence else found[1]


def _relations(number: int, line: str) -> Iterator[Relation]:
    typed = _RELATION.fullmatch(line)
    links = [typed[2]] if typed else _WIKILINK.findall(_CODE.sub("", line))
    kind = typed and as_name(typed[1].strip("\"'"))

    for link in links:
        if target := re.split(r"\\?[|#^]", link)[0].strip():
            yield Relation(number, kind or "related", target)


def _loaded(text: str) -> dict[str, Any] | None:
    # With aliases, a few lines can stand for gigabytes.
    if len(text) > _LONGEST_FRONT_MATTER or len(re.findall(r"[\s\[,]\*\w", text)) > 10:
        return None

    try:
        fields = YAML(typ="safe", pure=True).load(text) or {}
        plain = json.loads(json.dumps(fields, default=_iso), parse_constant=str)
    except Exception:  # ruamel lets all kinds through, such as for the date 2026-13-45
        return None

    return plain if isinstance(plain, dict) else None


def _iso(value: Any) -> str:
    return str(value.isoformat() if hasattr(value, "isoformat") else value)
