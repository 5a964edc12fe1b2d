"""Finds the code and the links in Markdown, as CommonMark and Obsidian read them."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline

SUFFIXES = (".md", ".markdown", ".mdx", ".mdc")
WIKILINK = re.compile(r"\[\[([^\[\]\n]+)\]\]")

_ADDRESS = re.compile(r"\]\((?:<([^<>\n]+)>|((?:[^\s()]|\([^\s()]*\))+)(?: \"[^\"\n]*\")?)\)")
_SCHEME = re.compile(r"(?!memory://)[a-zA-Z][a-zA-Z\d+.-]*:|//")
_QUOTE_MARKS = re.compile(r"(?m)^([ \t]*)(?:> ?)+")
# Logseq writes no dash before a page's first heading, so its children would be indented code.
_OUTLINE_HEADING = re.compile(r"(?m)^(?=#{1,6} .*\n\t- )")


class Link(NamedTuple):
    # Counted from 0.
    line: int
    # What stands in `[[ ]]`, or else the Markdown file in `[text](path)`.
    target: str
    is_wikilink: bool


class Scan(NamedTuple):
    # The lines of fenced and indented code, counted from 0.
    code: set[int]
    links: list[Link]


def scan(text: str) -> Scan:
    # markdown-it's rule for quotes takes quadratic time, and what is code stays code without them.
    text = _OUTLINE_HEADING.sub("- ", _QUOTE_MARKS.sub(r"\1", text))
    found = Scan(set(), [])

    for token in _parser().parse(text):
        if token.map and token.type in ("fence", "code_block"):
            found.code.update(range(*token.map))
        elif token.map and token.type == "inline":
            found.links.extend(_links_in(token.content, token.map[0]))

    return found


def split_target(target: str) -> tuple[str, str]:
    """`Note#Heading|shown text` gives `Note` and `#Heading`. A table escapes the bar."""
    whole = re.split(r"\\?\|", target)[0].strip()
    name = re.split(r"[#^]", whole)[0]
    return name.rstrip(), whole[len(name.rstrip()) :]


def _links_in(paragraph: str, line: int) -> Iterator[Link]:
    if "[[" not in paragraph and not any(suffix in paragraph.lower() for suffix in SUFFIXES):
        return

    parser, counted = _parser(), 0
    matches: list[re.Match[str]] = []
    parser.inline.parse(paragraph, parser, {"links": matches}, [])

    for match in matches:
        line, counted = line + paragraph.count("\n", counted, match.start()), match.start()
        target = match[1] or match[2]

        if match.re is WIKILINK:
            yield Link(line, target, is_wikilink=True)
        elif target.partition("#")[0].lower().endswith(SUFFIXES) and not _SCHEME.match(target):
            yield Link(line, unquote(target), is_wikilink=False)


def _take_link(state: "StateInline", silent: bool) -> bool:
    """An inline rule, so it never sees a code span or an escaped bracket."""
    match = WIKILINK.match(state.src, state.pos) or _ADDRESS.match(state.src, state.pos)
    if match:
        state.env["links"].append(match)
        state.pos = match.end()

    return bool(match)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("zero", {"maxNesting": 200})
    parser.enable(["code", "fence", "hr", "list", "heading", "newline", "escape", "backticks"])
    parser.core.ruler.disable("inline")  # most paragraphs have no link, and need none of it
    parser.inline.ruler.push("links", _take_link)
    return parser
