"""The text of a turn's memory: capture writes it, and distilling reads it back."""

import re

from bethink.contracts.distilling import Exchange
from bethink_support.agents.inserted import strip_inserted
from bethink_support.agents.prompts import codex_typed_text

TURN_TYPE = "turn"
# What piles up without anyone choosing to store it, in alphabetical order.
HISTORY_TYPES = ("commit", TURN_TYPE)

_LABELS = r"Asked: |Concluded: |Changed: |Failed:$"
_LABEL = re.compile(rf"^(?={_LABELS})", re.MULTILINE)
_FIXED_ERROR = re.compile(r"(?ms)^````?\nwith: (.*?)\nThen worked")


def labelled(label: str, text: str) -> str:
    """A line of the text that looks like a label is indented, so that it starts no part."""
    text = _LABEL.sub(" ", text)
    return f"{label}: \n{text}" if text.startswith("```") else f"{label}: {text}"


def parts_of_turn(content: str) -> Exchange:
    """The prompt comes first, so nothing that an agent or a tool wrote can pass for it."""
    first, *rest = [part for part in _LABEL.split(content) if part] or [""]
    prompt = first.removeprefix("Asked: ") if first.startswith("Asked: ") else ""
    answers, actions = [], []

    for part in rest if prompt else [first, *rest]:
        if part.startswith(("Changed: ", "Failed:")):
            actions.append(part)
        else:
            answers.append(part.removeprefix("Concluded: "))

    # Earlier versions stored some of what clients and other agents wrote as the prompt.
    typed = strip_inserted(codex_typed_text(prompt))
    return Exchange(typed, "".join(answers).strip(), "".join(actions).strip())


def fixed_errors(content: str) -> list[str]:
    """The errors that the turn got past."""
    failures = (part for part in _LABEL.split(content) if part.startswith("Failed:"))
    return [found[1] for part in failures if (found := _FIXED_ERROR.search(part))]
