"""Turns a file's text into sections, unless the text shows that it holds no guidance."""

import re

from bethink_plugins.code.guidance.choice import RST_SUFFIXES, Kind, kind_of
from bethink_plugins.code.guidance.markdown import markdown_passages
from bethink_plugins.code.guidance.packing import Section, packed
from bethink_plugins.code.guidance.rst import rst_passages
from bethink_support.files.text_files import is_marked_private, split_front_matter

_TITLE = re.compile(r"(?m)^title: *+['\"]?([^\n'\"]{1,200})")
_HEAD = 600
_GENERATED = re.compile(
    r"@generated\b|\bthis (?:file|page|document) (?:is|was|has been) (?:auto-?|automatically )?"
    r"generated\b|(?:<!--|\{/\*|^\.\.)[\W_]{0,20}(?:code |auto-?|automatically )?generated\b"
    r"(?! (?:toc|table of contents))",
    re.I | re.M,
)
# As in "[1.2.0] - 2024-05-01" or "pytest 8.0.0rc1 (2023-12-30)", but not "1.2 Setting up".
_RELEASE = re.compile(
    r"(?:^|> )\[?(?:[\w-]++ )?v?\d++(?:\.\d++)++[\w.-]*+\]?(?:$| [>(\u2013\u2014-]|,? \d| release)",
    re.I,
)
_NO_GUIDANCE = re.compile(r"(?:^|> )(?:licen[cs]e|(?:table of )?contents|sponsors|backers)$", re.I)


def is_passed_over(path: str, text: str) -> bool:
    # Tools write agents' files from the team's own rules.
    is_generated = _GENERATED.search(text, 0, _HEAD) and kind_of(path) != Kind.INSTRUCTIONS
    return bool(is_generated) or is_marked_private(split_front_matter(text)[0])


def sections_of(path: str, text: str) -> list[Section]:
    front_matter, body = split_front_matter(text)
    name = path.rpartition("/")[2].lower()
    is_a_text_in_a_manual = name.endswith(".txt") and not name.startswith(
        ("readme", "contributing")
    )
    read = (
        rst_passages if name.endswith(RST_SUFFIXES) or is_a_text_in_a_manual else markdown_passages
    )
    passages = [passage for passage in read(body) if not _NO_GUIDANCE.search(passage.heading)]
    headings = {passage.heading for passage in passages} - {""}

    is_a_changelog = 2 * sum(bool(_RELEASE.search(each)) for each in headings) > max(
        len(headings), 3
    )
    if is_a_changelog or (is_a_text_in_a_manual and not headings):  # such as requirements.txt
        return []

    if title := _TITLE.search(front_matter or ""):
        passages = [
            each._replace(heading=_under(title[1].strip(), each.heading)) for each in passages
        ]

    return packed(passages, first_line=text.count("\n", 0, len(text) - len(body)) + 1)


def _under(title: str, heading: str) -> str:
    return heading if heading.startswith(title) else " > ".join(filter(None, [title, heading]))
