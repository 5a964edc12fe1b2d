"""Splits a Markdown file into the pieces that are indexed.

A piece is a paragraph, a list item or the like, so an edit leaves all the others as they were.
"""

import re
from typing import NamedTuple

from bethink_support.files.text_files import split_front_matter

_NO_PIECES = ("bullet_list_open", "ordered_list_open", "hr")
_CODE = ("fence", "code_block")
_HAS_A_VALUE = re.compile(r"[:-] [^\w\n:-]*\w")


class Chunk(NamedTuple):
    text: str
    # The headings that it stands under, as `Outer > Inner`.
    section: str
    # Counted from 1.
    line: int


class _Block(NamedTuple):
    kind: str
    # Indexes of lines; the end is not part of it.
    start: int
    end: int
    section: str


def chunks_of(text: str, name: str = "") -> list[Chunk]:
    """A file that has only front matter is one piece, under the file's name."""
    front_matter, body = split_front_matter(text)
    offset = text.count("\n", 0, len(text) - len(body))
    lines = body.split("\n")
    chunks = []

    for block in _blocks(body):
        own = "\n".join(lines[block.start : block.end]).rstrip()

        if block.kind == "list_item_open" and own.lstrip()[:2] in ("- ", "* ", "+ "):
            own = own.lstrip()[2:].replace("\n  ", "\n")
        if any(character.isalnum() for character in own):
            chunks.append(Chunk(own.strip(), block.section, offset + block.start + 1))

    if not chunks and _HAS_A_VALUE.search(front_matter or ""):
        return [Chunk((front_matter or "").strip(), name, 1)]
    return chunks


def _blocks(body: str) -> list[_Block]:
    from markdown_it import MarkdownIt

    # The rule for quotes takes quadratic time. Without it, a quote is a paragraph.
    tokens = MarkdownIt().disable(["inline", "reference", "blockquote"]).parse(body)
    headings: dict[str, str] = {}
    blocks: list[_Block] = []

    for place, token in enumerate(tokens):
        is_item = token.type == "list_item_open" and token.level == 1
        if not token.map or token.type in _NO_PIECES or (token.level and not is_item):
            continue

        is_heading, last = token.type == "heading_open", blocks[-1] if blocks else None
        # A heading is a piece of its own only if nothing stands under it.
        if last and last.kind == "heading_open" and not (is_heading and token.tag <= max(headings)):
            blocks.pop()

        if is_heading:
            headings = {tag: title for tag, title in headings.items() if tag < token.tag}
        section = " > ".join(filter(None, headings.values()))

        if token.type in _CODE and last and last.kind == "paragraph_open":
            blocks[-1] = last._replace(kind=token.type, end=token.map[1])
        else:
            blocks.append(_Block(token.type, token.map[0], token.map[1], section))

        if is_heading:
            headings[token.tag] = tokens[place + 1].content[:200]

    return blocks
