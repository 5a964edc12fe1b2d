"""One Markdown file of basic-memory, Obsidian, Logseq or an agent, taken apart."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from bethink_plugins.transfer.formats.markdown_properties import Properties, texts
from bethink_plugins.transfer.formats.values import as_name
from bethink_support.files import markdown_syntax, text_files
from bethink_support.files.markdown_syntax import WIKILINK

_FACT = re.compile(r"\s*[-*+] \[([^\[\]]{1,100})\] +(\S.*)")
# It may have digits inside, as `i18n` does, but not at its ends, as times and tickets do.
_CATEGORY_WORD = re.compile(r"[^\W\d_](?:[a-zA-Z0-9]|[^\x00-\x7f])*(?<!\d)")
_WORDS_OF_A_CATEGORY = 3
# The rest of a list item that has been wrapped.
_CONTINUATION = re.compile(r"\s+(?![-*+] |\d+[.)] |[>|])\S")
# Several words are a type only in quotes. Without them, they are a sentence.
_RELATION = re.compile(
    r"""\s*[-*+] ([\w-]{1,100}|"[^"]{1,100}"|'[^']{1,100}')"""
    r" +\[\[[^\[\]]+\]\](?: *\([^()]*\))? *"
)
_HEADING = re.compile(r"#{1,6} ")
_TAG = re.compile(r"(?:^|\s)#([^\W\d][\w/-]*)")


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
    # As written, with any `#heading` or `|shown text`.
    target: str


@dataclass
class Document:
    properties: Properties = field(default_factory=Properties)
    # The lines without the facts, divided at the headings.
    sections: list[list[str]] = field(default_factory=lambda: [[]])
    facts: list[Fact] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> "Document":
        """Raises `text_files.UnreadableError`."""
        document, whole = cls(), text_files.read(path)[0]
        body = document.properties.take_from(whole)
        first = whole.count("\n") - body.count("\n") + 1
        lines, scan = body.split("\n"), markdown_syntax.scan(body)

        document._divide(lines, scan.code, first)
        document.relations += _relations_in_properties(document.properties)
        document.relations += _relations_in_text(lines, scan.links, first)
        return document

    def _divide(self, lines: list[str], code: set[int], first: int) -> None:
        """A heading with nothing under it stays with the next."""
        # By the line on which each starts: a fact's category, and its lines.
        facts: dict[int, tuple[str, list[str]]] = {}
        open_fact: list[str] = []
        has_text = False

        for index, line in enumerate(lines):
            is_prose = index not in code

            if is_prose and (fact := _FACT.fullmatch(line)) and _is_a_category(fact[1]):
                open_fact = [fact[2].strip()]
                facts[first + index] = fact[1], open_fact
            elif is_prose and open_fact and _CONTINUATION.match(line):
                open_fact.append(line.strip())
            else:
                if is_prose and has_text and _HEADING.match(line):
                    self.sections.append([])
                    has_text = False

                self.sections[-1].append(line)
                has_text |= bool(line.strip()) and line[0] != "#"
                open_fact = []

        self.facts = [Fact(line, name, " ".join(text)) for line, (name, text) in facts.items()]


def _is_a_category(text: str) -> bool:
    """A few words: no task's state, time, date, version, ticket, footnote or citation."""
    text = text.strip()
    is_a_state = len(text) == 1 and text.isascii()
    is_brief = len(text.split()) <= _WORDS_OF_A_CATEGORY
    words = re.split(r"[ _/&-]+", text)
    return is_brief and not is_a_state and all(map(_CATEGORY_WORD.fullmatch, words))


def _relations_in_properties(properties: Properties) -> Iterator[Relation]:
    for name, value in properties.values.items():
        # Any other is still in the text, and its links are found there.
        if line := properties.lines.get(re.sub(r" \(\d+\)$", "", name)):
            for target in WIKILINK.findall("\n".join(texts(value))):
                yield Relation(line, as_name(name) or "related", target)


def _relations_in_text(
    lines: list[str], links: list[markdown_syntax.Link], first: int
) -> Iterator[Relation]:
    typed = {line: _RELATION.fullmatch(lines[line]) for line in {link.line for link in links}}

    for line, target, _ in links:
        kind = (found := typed.pop(line, None)) and as_name(found[1].strip("\"'"))
        yield Relation(first + line, kind or "related", target)
