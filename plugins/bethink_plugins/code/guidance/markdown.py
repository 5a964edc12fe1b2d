"""Finds the passages of a Markdown file that say something."""

import re
from collections.abc import Iterator

from bethink_plugins.code.guidance.packing import Passage
from bethink_support.files.markdown_blocks import blocks_of

_CODE = ("fence", "code_block")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
# Images, a table of contents, link definitions, tags, and the imports of MDX and of agents.
_SAYS_NOTHING = re.compile(
    r"!\[[^\[\]\n]*+\](?:\([^()\s]*+\)|\[[^\[\]\n]*+\])|\[[^\[\]\n]*+\]\(#[^()\s]*+\)"
    r"|\]\([^()\s]*+\)|^ *+\[[^\[\]\n]++\]: *+\S++$|</?[a-zA-Z][^<>]*+>"
    r"|^import [^\n'\"]*+['\"][^\n'\"]*+['\"];?$|^@[\w./-]++$|^:::.*",
    re.M,
)
_ANCHOR = re.compile(r"\{ ?#[\w-]++ ?\}|</?[a-zA-Z][^<>]*+>|!\[[^\[\]]*+\]\([^()]*+\)")
_LINK = re.compile(r"\[([^\[\]]*+)\]\([^()]*+\)")


def markdown_passages(body: str) -> Iterator[Passage]:
    lines = body.split("\n")

    for block in blocks_of(body):
        text = "\n".join(lines[block.start : block.end]).rstrip()
        if block.kind == "html_block":
            text = _COMMENT.sub("", text).strip()

        said = text if block.kind in _CODE else _SAYS_NOTHING.sub("", text)
        if block.kind != "heading_open" and any(map(str.isalpha, said)):
            heading = " ".join(_LINK.sub(r"\1", _ANCHOR.sub("", block.section)).split())
            yield Passage(heading, block.start, text)
