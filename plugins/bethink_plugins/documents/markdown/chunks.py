"""Splits a Markdown file into the pieces that are indexed.

A piece is a paragraph, a list item or the like, so an edit leaves all the others as they were.
"""

import re
from typing import NamedTuple

from bethink_support.files.markdown_blocks import blocks_of
from bethink_support.files.text_files import split_front_matter

_HAS_A_VALUE = re.compile(r"[:-] [^\w\n:-]*\w")


class Chunk(NamedTuple):
    text: str
    # The headings that it stands under, as `Outer > Inner`.
    section: str
    # Counted from 1.
    line: int


def chunks_of(text: str, name: str = "") -> list[Chunk]:
    """A file that has only front matter is one piece, under the file's name."""
    front_matter, body = split_front_matter(text)
    offset = text.count("\n", 0, len(text) - len(body))
    lines = body.split("\n")
    chunks = []

    for block in blocks_of(body):
        own = "\n".join(lines[block.start : block.end]).rstrip()

        if block.kind == "list_item_open" and own.lstrip()[:2] in ("- ", "* ", "+ "):
            own = own.lstrip()[2:].replace("\n  ", "\n")
        if any(character.isalnum() for character in own):
            chunks.append(Chunk(own.strip(), block.section, offset + block.start + 1))

    if not chunks and _HAS_A_VALUE.search(front_matter or ""):
        return [Chunk((front_matter or "").strip(), name, 1)]
    return chunks
