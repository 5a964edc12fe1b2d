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
_TRAILER = re.compile(r"^[\w-]+-(?:by|id): .*", re.IGNORECASE | re.MULTILINE)
_MERGE = re.compile(r"\AMerge (?:branch|pull request|remote-tracking branch|tag) .*")


def has_substance(memory: Hit | Memory) -> bool:
    content = memory.content
    if memory.event_type == "commit":
        return len(topic_of(_MERGE.sub("", _TRAILER.sub("", content)))) >= _TOPICS_OF_A_COMMIT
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
