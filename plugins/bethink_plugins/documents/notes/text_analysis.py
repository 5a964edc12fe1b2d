"""What can be told from a note's text."""

import re

from bethink.contracts.notes import Category
from bethink_support.files.markdown_syntax import scan, split_target

UNTITLED = "Untitled"

_LONGEST_TITLE = 50
_CATEGORY_SAMPLE = 20_000
_MARKUP = re.compile(r"^(?:#{1,6}\s+|>\s*|[-*+]\s+(?:\[[ xX]\]\s+)?)")
_SENTENCE_END = re.compile(r"(?<=\w\w)(?:\.(?=\s|$)|(?<=[!?])(?=\s))|(?<=[!?])(?=\s)|\u3002")

# The title counts for more than the text. On a tie, the earlier wins.
_CATEGORY_PATTERNS: dict[Category, re.Pattern[str]] = {
    "code": re.compile(
        r"(?m)^[^\S\n]*+(?:```|(?:async )?(?:def|fn|func|function) \w+\(|class \w.*[:{]$"
        r"|(?:from \S+ )?import [\w.{]+|(?:const|let|var) \w+ =|#include )|(?i:\bsnippet\b)"
    ),
    "meeting": re.compile(r"(?i)\b(?:meeting|agenda|attendees|stand-?up|retro|action items)\b"),
    "task": re.compile(r"(?im)^[^\S\n]*+[-*] \[[ x]\]|\b(?:to-?dos?|tasks?|deadline|fixme)\b"),
    "idea": re.compile(r"(?i)\b(?:ideas?|brainstorm\w*|what if|proposal|we could)\b"),
    "documentation": re.compile(
        r"(?i)\b(?:documentation|docs|guide|how[ -]to|readme|tutorial|usage|installation|manual)\b"
    ),
}


def title_from(content: str) -> str | None:
    """Its first line or sentence."""
    lines = (line.strip() for line in content[:5000].splitlines() if not line.startswith("```"))
    first = next((line for line in lines if any(map(str.isalnum, line))), "")
    title = one_line(_SENTENCE_END.split(_MARKUP.sub("", first), 1)[0])

    return (title if len(title) <= _LONGEST_TITLE else f"{title[: _LONGEST_TITLE - 3]}...") or None


def one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())


def category_of(title: str, content: str) -> Category:
    def weight(category: Category) -> int:
        in_text = min(len(_CATEGORY_PATTERNS[category].findall(content[:_CATEGORY_SAMPLE])), 3)
        return in_text + 3 if _CATEGORY_PATTERNS[category].search(title) else in_text

    best = max(_CATEGORY_PATTERNS, key=weight)
    return best if weight(best) else "general"


def linked_names(content: str) -> list[str]:
    """Of `[[Title]]`, `[[folder/file|shown text]]` and `[[Title#heading]]`, outside code."""
    links = scan(content).links if "[[" in content else []
    names = (link_name(split_target(link.target)[0]) for link in links if link.is_wikilink)
    return list(dict.fromkeys(filter(None, names)))[:1000]


def link_name(written: str) -> str:
    return one_line(written).casefold().removesuffix(".md")[:300]
