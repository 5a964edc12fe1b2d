"""Text between <private> tags. The same letters may also be a type, or talk about the tag."""

import re
from collections.abc import Iterator

from bethink_support.secrets.cues import Span

_TAG = re.compile(r'<(/?)private(?: \w{1,20}="[^"<>]{0,80}"){0,4}\s{0,8}>', re.IGNORECASE)

_ARTICLES = "a an the no any each this that unclosed closing opening literal".split()
_NOUNS = "tag tags marker markers element elements block blocks span spans section sections".split()
# Next to one of these, a tag is a part of the sentence.
_BEFORE = [*_ARTICLES, *"use uses using with in inside as of about for does between by".split()]
_AFTER = "and or to for in is are was does do means marks hides works when around as so but".split()
# A value comes after one of these, and a clause starts with one of those.
_COPULAS = "is are was were be".split()
_SUBJECTS = [*_ARTICLES, *"my our his her their we he she they it you".split()]


def private_spans(text: str) -> Iterator[Span]:
    """Spans nest, and one that is never closed runs to the end."""
    unclosed: list[re.Match[str]] = []
    closes_capitalised = "</Private>" in text
    cited: list[re.Match[str]] = []

    for tag in _TAG.finditer(text):
        if _is_cited(tag):
            cited = [] if tag[1] else [tag]
        elif _is_a_type(tag) and not closes_capitalised:
            continue
        elif not tag[1]:
            unclosed.append(tag)
        # A closing tag right after a word shows that an opening one only seemed to be cited.
        elif unclosed or (cited and not text[tag.start() - 1].isspace()):
            opening = (unclosed or cited).pop()
            if not _holds_nothing(text, opening.end(), tag.start()):
                yield opening.start(), tag.end(), "private text"

    for tag in unclosed:
        if _opens_something(tag):
            yield tag.start(), len(text), "private text"
            return


def _around(tag: re.Match[str]) -> tuple[str, str]:
    return tag.string[max(tag.start() - 40, 0) : tag.start()], tag.string[
        tag.end() : tag.end() + 40
    ]


def _neighbours(before: str, after: str) -> tuple[str, str]:
    """The words on either side, within the line."""
    previous = before.rpartition("\n")[2].lower().split()[-1:]
    following = after.partition("\n")[0].lower().split()[:1]
    return "".join(previous), "".join(following).rstrip(".,;:!?)")


def _is_cited(tag: re.Match[str]) -> bool:
    before, after = _around(tag)
    if before[-1:] == after[:1] != "" and after[0] in "`'\"":
        return True

    previous, following = _neighbours(before, after)
    return not tag[1] and previous in _ARTICLES and after[:1] == " " and following in _NOUNS


def _is_a_type(tag: re.Match[str]) -> bool:
    before = _around(tag)[0]
    return tag[0] == "<Private>" and (before[-1:].isalnum() or before.endswith("::"))


def _holds_nothing(text: str, start: int, end: int) -> bool:
    """As in "between <private> and </private>", or MSBuild's <Private>true</Private>."""
    nothing = ("", "and", "or", "/", "...", "\u2026", "true", "false")
    return end - start < 20 and text[start:end].strip().lower() in nothing


def _opens_something(tag: re.Match[str]) -> bool:
    """Whether a tag that is never closed was meant to hide what follows it."""
    before, after = _around(tag)
    if not after.strip() or after[0] in ".,;:!?)]>":
        return False
    if not after[0].isspace():
        return True

    previous, following = _neighbours(before, after)
    is_a_word = previous in _BEFORE or following in _NOUNS or following in _AFTER
    # As in "I added <private> support".
    is_a_modifier = previous.isalpha() and after[0] == " " and after[1:2].islower()
    is_a_word |= is_a_modifier and previous not in _COPULAS and following not in _SUBJECTS
    # Apple's logs print the tag in place of a value.
    is_a_value = previous.endswith("=") or "<private>" in before or "<private>" in after

    return not (is_a_word or (is_a_value and previous) or before[-1:].isalnum())
