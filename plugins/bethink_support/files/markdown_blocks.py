"""Splits Markdown into its paragraphs, list items and the like, each with its headings."""

from typing import NamedTuple

_NO_BLOCKS = ("bullet_list_open", "ordered_list_open", "hr")
_CODE = ("fence", "code_block")


class Block(NamedTuple):
    kind: str
    # Indexes of lines; the end is not part of it.
    start: int
    end: int
    section: str


def blocks_of(body: str) -> list[Block]:
    from markdown_it import MarkdownIt

    # The rule for quotes takes quadratic time. Without it, a quote is a paragraph.
    tokens = MarkdownIt().disable(["inline", "reference", "blockquote"]).parse(body)
    headings: dict[str, str] = {}
    blocks: list[Block] = []

    for place, token in enumerate(tokens):
        is_item = token.type == "list_item_open" and token.level == 1
        if not token.map or token.type in _NO_BLOCKS or (token.level and not is_item):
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
            blocks.append(Block(token.type, token.map[0], token.map[1], section))

        if is_heading:
            headings[token.tag] = tokens[place + 1].content[:200]

    return blocks
