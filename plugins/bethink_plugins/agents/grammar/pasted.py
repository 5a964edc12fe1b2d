"""Tells what the user typed from what they pasted or quoted."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from bethink_plugins.agents.grammar.vocabulary import cue, either, phrases, words
from bethink_support.sentences import sentences

_LONGEST_TYPED = 3000
_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d\u00ab\u00bb", "''" + '"' * 4)
_QUOTED = cue(r'''
    (`{3,}+|~{3,}+|""")(?s:.*?)(?:\1|\Z) | `[^`\n]{1,300}` | (?<!\w)"[^"]{1,2000}"
    (?<!\w)'(?:[^'\n]|(?<=\w)'(?=\w)){1,300}'(?!\w)
''')
_TAG = re.compile(r"<(/?)([A-Za-z][\w-]{0,60})(?:\s[^<>\n]{0,300})?>")
_LINE = re.compile(r"(?P<indent>[ \t]*)(?P<bullet>(?:[-*\u2022]|\d{1,2}[.)])[ \t]+)?(?P<body>.*)")

# A line of a quotation, a diff, a table, a program or a log.
_MACHINE_LINE = cue(r"""
    [>|$+@{}\#\u2502\u23bf\u276f] | // | /\* | -\S | \[[^\]]{2,40}\] | \d+[:|\t\u2192]
    \d{4}-\d\d-\d\d | \S{1,200}:\d+[:\s] | (?-i:ERROR|WARN(?:ING)?|INFO|DEBUG|FAIL|TODO|FIXME)\b
    (?:\w{0,40}(?:error|warning|exception)|hint|fatal|remote|help|assistant|user): | .*[{;]$
""")
# The first line of a document, a mail, a diff, a review or an agent's output.
_DOCUMENT = cue(r"""
    \#{1,6}\s | [-=]{3,}$ | \*\*[^*]{1,80}\*\* | [\u23fa\u25cf] | you are an?\s | \w+ severity$
    (?:from|subject|to|date|author):\s | (?:hi|hello|hey) (?:all|team|everyone|folks)\b | dear \w+,
    diff --git | @@\s | traceback\s | .{1,40} (?:commented|wrote)(?: on .{1,40}| .{1,20} ago)?:?$
    .{1,30}\s\[?\d\d?:\d\d(?: ?[ap]m)?\]?$
""")
# Nobody breaks their lines in the middle of a sentence when they type a prompt.
_WRAPPED = re.compile(r"[A-Z].{58,98}[a-z,]\n[a-z].*(?:\.$|\. |\n[a-z])", re.MULTILINE)

_WRITING = words(r"""
    advice analysis article changelog comments? contents? description diff docs? documentation
    e?-?mail excerpt feedback file findings guide guidelines instructions issue logs? message notes
    output page plan policy post prompt readme reply report response review section snippet spec
    summary template text thread ticket transcript wiki \w+\.(?:md|txt|rst)
""")
_SAYS = words(r"""
    says? said wrote writes reads states suggest(?:s|ed) replied sent pasted? copied contains
    translate proofread summari[sz]e
""")
_HERE_IS = either(r"here(?:'?s| is| are) | below is | this is from | (?:got|found|see) this")
_INTRODUCTION = cue(rf"""
    {_SAYS}[^:]{{0,60}}:(?!\S) | \b(?:this|these|following|below):(?!\S)
    \b(?:the|this|these|their|his|her|from|\w+'s) (?:\w+ ){{0,2}}{_WRITING}[^:,]{{0,30}}:(?!\S)
    ^(?:\w+ )?{_WRITING}(?: from [^:]{{1,30}})?:$ | ^{_WRITING} from [^:]{{1,30}}:
    \w:\d+:\d+:\s | \b{_HERE_IS}[^:]{{0,30}}{_WRITING}[^:.]{{0,30}}(?::|\.?$)
""")
_OWN_WORDS = phrases(r"""
    (?<!their )(?:rules?|conventions?|preferences) | remember | from now on | going forward | future
    i(?:'ve)? said | my (?:feedback|advice) | (?:about|regarding|on) the
    (?:for|onto|to) the (?:\w+ )?(?:guidelines|instructions)(?=:)
    (?:guidelines|instructions) (?:for you|i (?:want|need)|i'd like|we follow)
""")
_SPEECH = re.compile(r"[a-z]|(?:Also|Anyway|BTW|Btw|And|OK|Ok|Okay|So|No|Oh)\b")


@dataclass(frozen=True)
class Sentence:
    text: str
    plain: str  # As long as `text`, with the inside of each quotation blanked.
    paragraph: int
    listed: bool

    def part(self, start: int, end: int) -> "Sentence":
        end = start + len(self.plain[start:end].rstrip())
        return replace(self, text=self.text[start:end], plain=self.plain[start:end])


@dataclass(frozen=True)
class _Line:
    whole: Sentence
    opens_paragraph: bool
    opens_document: bool
    is_foreign: bool


def typed_sentences(prompt: str) -> Iterator[Sentence]:
    """The sentences that are the user's own, without their bullets.

    A paste runs to the end, unless marks enclose it or the last paragraph is speech again.
    """
    text = _without_tagged_blocks(prompt).replace("\r\n", "\n").strip()
    lines = list(_lines(text))
    pasting = introduced = False

    for line in lines:
        if introduced:
            pasting, introduced = not line.whole.plain.startswith(("`_", "~_", '"', ">")), False
        elif line.opens_paragraph and _speaks_again(line, lines[-1]):
            pasting = False
        elif line.opens_paragraph and len(text) > _LONGEST_TYPED:
            pasting = True

        pasting = pasting or line.opens_document
        if pasting or line.is_foreign:
            continue

        for sentence in _split(line.whole):
            found = _INTRODUCTION.search(sentence.plain)
            if found and not _OWN_WORDS.search(sentence.plain, 0, found.end()):
                pasting, introduced = True, line.whole.plain.endswith(found[0])
                break
            yield sentence


def blank_quotations(text: str) -> str:
    return _QUOTED.sub(
        lambda quoted: quoted[0][0] + "_" * (len(quoted[0]) - 2) + quoted[0][-1],
        text.translate(_STRAIGHT),
    )


def _speaks_again(line: _Line, last: _Line) -> bool:
    closing = line.whole.paragraph == last.whole.paragraph
    return closing and not line.whole.listed and bool(_SPEECH.match(line.whole.plain))


def _lines(text: str) -> Iterator[_Line]:
    plain = blank_quotations(text)
    paragraph = end = 0

    for match in _LINE.finditer(plain):
        if body := match["body"].rstrip():
            opens = plain.count("\n", end, match.start()) > 1
            paragraph += opens
            start, end = match.start("body"), match.start("body") + len(body)
            indented = match["indent"] not in ("", " ") and not match["bullet"]
            yield _Line(
                Sentence(text[start:end], body, paragraph, listed=bool(match["bullet"])),
                opens_paragraph=opens,
                opens_document=bool(_DOCUMENT.match(body) or _WRAPPED.match(plain, start)),
                is_foreign=indented or bool(_MACHINE_LINE.match(body)),
            )


def _split(line: Sentence) -> Iterator[Sentence]:
    ends = accumulate(map(len, sentences(line.plain)), initial=0)
    return (line.part(start, end) for start, end in pairwise(ends))


def _without_tagged_blocks(text: str) -> str:
    tags = list(_TAG.finditer(text))
    closed_at = {tag[2]: tag.end() for tag in tags if tag[1]}
    kept, start = [], 0

    for tag in tags:
        if not tag[1] and start <= tag.start() < closed_at.get(tag[2], 0):
            kept.append(text[start : tag.start()])
            start = closed_at[tag[2]]

    return "\n\n".join([*kept, text[start:]])
