"""Tells whether a memory says anything of its own, which "Add modules" does not."""

import re

from bethink import Hit, Memory
from bethink_support.agents.conversation import is_chore
from bethink_support.agents.turns import TURN_TYPE, parts_of_turn
from bethink_support.topics import topic_of

_TOPICS_OF_A_COMMIT = 2
_WORDS_OF_A_SCRAP = 3
_DIRECTIVE = re.compile(
    r"\b(?:always|avoid|be|don'?t|keep|must|never|no|not|only|prefer|use)\b|\d", re.IGNORECASE
)
# Trailers, git's own subjects, a conventional scope, and the names of files and versions.
_BOILERPLATE = re.compile(
    r"^[\w-]+-(?:by|id): .*|\AMerge (?:branch|pull request|remote-tracking branch|tag) .*"
    r"|\A\w+\([^)\n]*\)!?:|(?<!\S)[\w./-]*\.[a-z]{1,4}(?![\w(])|\bv?\d+(?:\.\d+)+",
    re.IGNORECASE | re.MULTILINE,
)
_HOUSEKEEPING = topic_of(
    "black changelog clippy eslint flake8 format formatter initial lint linter mypy prettier readme"
    " release ruff style warning whitespace"
)


def has_substance(memory: Hit | Memory) -> bool:
    content = memory.content
    if memory.event_type == "commit":
        topic = topic_of(_BOILERPLATE.sub("", content)) - _HOUSEKEEPING
        return len(topic) >= _TOPICS_OF_A_COMMIT
    if memory.event_type == TURN_TYPE or content.startswith("Asked: "):
        return _turn_has_substance(content)
    if memory.key or memory.summary or memory.value is not None:
        return True

    is_scrap = len(content.split(maxsplit=_WORDS_OF_A_SCRAP)) <= _WORDS_OF_A_SCRAP
    return not is_scrap or bool(topic_of(content) or _DIRECTIVE.search(content))


def _turn_has_substance(content: str) -> bool:
    """The names of the files that it changed are not enough."""
    prompt, answer, actions = parts_of_turn(content)
    if "\nThen worked" in actions:
        return True

    return not is_chore(prompt) and bool(topic_of(f"{prompt}\n{answer}"))
