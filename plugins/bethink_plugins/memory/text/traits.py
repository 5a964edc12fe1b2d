"""Cheap facts about the form of a text, noted when it is indexed."""

import re

_TIME = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|weekends?|weeks?|months?|years?"
    r"|last (?:night|spring|summer|autumn|fall|winter|mon|tue|wed|thu|fri|sat|sun)\w*"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:19|20)\d\d|\d\d?:\d\d"
    r"|january|february|march|april|june|july|august|september|october|november|december)\b",
    re.IGNORECASE,
)
# A bracketed remark, such as an attachment, may follow the question.
_QUESTION = re.compile(r"[?\uff1f]\s*+(?:\[[^]]*\]|\([^)]*\))?\s*+$")
_SAMPLE = 2000


def mentions_time(text: str) -> bool:
    return _TIME.search(text, 0, _SAMPLE) is not None


def ends_in_question(text: str) -> bool:
    return _QUESTION.search(text[-300:]) is not None
