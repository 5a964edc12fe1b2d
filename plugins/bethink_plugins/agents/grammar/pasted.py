"""Tells what the user typed from what they pasted or quoted."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bethink_plugins.agents.grammar.vocabulary import any_of, pattern
from bethink_support.sentences import is_code, sentences

_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_QUOTED = re.compile(
    r'(?<!`)`[^`\n]{1,300}`(?!`)|"""(?s:.*?)(?:"""|\Z)|(?<!\w)"[^"\s][^"]{0,2000}"'
    r"|(?<!\w)'(?:[^'\n]|(?<=\w)'(?=\w)){1,300}'(?!\w)|\u00ab[^\u00ab\u00bb]{1,2000}\u00bb"
)
_TAG = re.compile(r"<(/?)([A-Za-z][\w-]{0,60})(?:\s[^<>\n]{0,300})?>")
_MACHINE_LINE = re.compile(
    r"""[ \t]*(?:[>|$+@{}\u23fa\u23bf\u25cf\u2502\u276f]|//|/\*|\#|--|-[^\s]|\[[^\]\n]{2,40}\]|\d+[:|\t\u2192]
    |\d{4}-\d\d-\d\d|(?:ERROR|WARN(?:ING)?|INFO|DEBUG|FAIL(?:ED)?|TODO|FIXME)\b|\S{1,200}:\d+[:\s]
    |(?i:\w{0,40}(?:error|warning|exception)|hint|fatal|remote|help):)""",
    re.VERBOSE,
)
_WRITING = any_of(r"""
    advice analysis article changelog comments? description diff docs? documentation e?-?mail excerpt feedback file findings
    guide guidelines instructions issue logs? message notes output page plan policy post prompt readme reply report response
    review snippet spec summary template text thread ticket transcript \w+\.(?:md|txt|rst)
""")
_SAYS = any_of(
    "says? said wrote writes reads states suggest(?:s|ed) replied sent pasted? copied translate proofread"
)
_HERE_IS = r"\b(?:here(?:'?s| is| are)|below is|this is (?:from|the|what)|(?:got|found) this)\b"
_INTRODUCTION = pattern(
    rf"(?:{_SAYS}|{_HERE_IS}|{_WRITING}(?=(?: from [\w ]{{1,30}})?:)|\b(?:this|these|following|below)(?=:))[^:\n]{{0,80}}:(?=\s|$)"
    rf"|{_HERE_IS}[^:\n]{{0,30}}{_WRITING}[^:\n.]{{0,30}}\.?\s*\n"
)
_OWN_LIST = pattern(
    r"\b(?:rules?|conventions?|preferences|remember|from now on|going forward|I(?:'ve)? said)\b"
)
# The first line of a document, a mail, a diff or a review that comes with no introduction.
_DOCUMENT = pattern(
    r"[ \t]*(?:#{1,6} |(?:from|subject|to|date|author):\s|(?:hi|hello|hey|dear) (?:all|team|everyone|folks)\b|dear \w+,"
    r"|diff --git|@@ |traceback |[-=]{3,}\s*$|\*\*[^*\n]{1,80}\*\*:?\s*$|\w+ severity\s*$|you are an? |[\u23fa\u25cf])"
)
_SPEAKS_AGAIN = re.compile(r"[a-z]|(?i:also|anyway|btw|and|ok(?:ay)?|so|no|oh|please)\b")
_BULLET = re.compile(r"[ \t]*(?:[-*\u2022]|\d{1,2}[.)])[ \t]+")
_LONGEST_TYPED = 3000


@dataclass(frozen=True)
class Sentence:
    text: str
    plain: str
    """As long as `text`, with straight quotes and with the inside of each quotation blanked."""
    paragraph: int
    listed: bool
    ends_line: bool


def typed_sentences(prompt: str) -> Iterator[Sentence]:
    """The sentences that are the user's own, without their bullets."""
    parts = list(_parts(prompt))
    last = parts[-1][2] if parts else 0
    pasted_from: int | None = None
    line_start, skip_line, introduced, own_list, previous = True, False, False, False, -1

    for text, plain, paragraph in parts:
        bullet = _BULLET.match(plain) if line_start else None
        if line_start:
            listed = bullet is not None
            marked = is_code(plain) or _MACHINE_LINE.match(plain) is not None
            skip_line = marked or (plain.startswith(("  ", "\t")) and not (listed and own_list))
            if introduced and plain.lstrip().startswith(("```", "~~~", ">", '"')):
                pasted_from = None  # Its own marks show where this paste ends.
            elif pasted_from is None and (
                _DOCUMENT.match(plain) or (paragraph and len(prompt) > _LONGEST_TYPED)
            ):
                pasted_from = paragraph
            closing = (
                previous < paragraph == last and not introduced and pasted_from not in (None, last)
            )
            if closing and _SPEAKS_AGAIN.match(plain):
                pasted_from = None

        line_start, introduced, previous = plain.rstrip(" \t").endswith("\n"), False, paragraph
        if skip_line or pasted_from is not None:
            continue

        if (introduction := _INTRODUCTION.search(plain)) and not _OWN_LIST.search(
            plain, 0, introduction.end()
        ):
            pasted_from, introduced = paragraph, not plain[introduction.end() :].strip()
            continue

        own_list = own_list or (
            plain.rstrip().endswith(":") and _OWN_LIST.search(plain) is not None
        )
        start, end = (
            bullet.end() if bullet else len(plain) - len(plain.lstrip()),
            len(plain.rstrip()),
        )
        yield Sentence(text[start:end], plain[start:end], paragraph, listed, line_start)


def blank_quotations(text: str) -> str:
    return _QUOTED.sub(
        lambda quoted: f"{quoted[0][0]}{'_' * (len(quoted[0]) - 2)}{quoted[0][-1]}",
        text.translate(_STRAIGHT),
    )


def _parts(prompt: str) -> Iterator[tuple[str, str, int]]:
    """Each sentence as typed and as blanked, with the number of its paragraph."""
    text = _without_tagged_blocks(prompt).strip()
    start = paragraph = 0

    for plain in sentences(blank_quotations(text)):
        yield text[start : start + len(plain)], plain, paragraph
        start += len(plain)
        paragraph += plain[len(plain.rstrip()) :].count("\n") > 1


def _without_tagged_blocks(text: str) -> str:
    tags = list(_TAG.finditer(text))
    closed_at = {tag[2]: tag.end() for tag in tags if tag[1]}
    kept, start = [], 0

    for tag in tags:
        if not tag[1] and start <= tag.start() < closed_at.get(tag[2], 0):
            kept.append(text[start : tag.start()])
            start = closed_at[tag[2]]

    return "\n\n".join([*kept, text[start:]])


# ruff: noqa: E501
