"""Words for what agents were given, which `bethink why`, `status` and the dashboard share."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from bethink_adapters.formatting.text import counted
from bethink_support.agents.tokens import estimated_tokens

if TYPE_CHECKING:
    from bethink.contracts.session import Candidate, Injection


def amount(injection: "Injection") -> str:
    """Such as `2 memories, about 150 tokens`."""
    number = len(injection.given) + injection.gone
    if not (number or injection.size):
        return "nothing"

    # What has no id comes from a prompt whose turn has not ended.
    what = counted(number, "memory", "memories") if number else "text from an open turn"
    gone = f" ({injection.gone:,} no longer there)" if injection.gone else ""
    tokens = counted(estimated_tokens(injection.size or 0), "token")
    return f"{what}{gone}, about {tokens}" if injection.size else what + gone


def evidence(candidate: "Candidate") -> str:
    score = [] if candidate.score is None else [f"score {candidate.score:.2f}"]
    return "; ".join([*candidate.evidence, *score])


def totals(counts: Mapping[str, int]) -> list[tuple[str, str]]:
    """Labelled lines, from the status's `injections`."""
    answered = f"{counts['promptsAnswered']:,} of {counts['prompts']:,}"
    others = f"{counts['othersAnswered']:,} for session starts, files and errors"

    def cost(key: str) -> str:
        return f", at an estimated {counted(counts[key], 'token')}" if counts[key] else ""

    lately = f"{answered} in the last {counts['days']} days"
    return [
        ("prompts answered", lately + cost("estimatedPromptTokens")),
        ("other injections", others + cost("estimatedOtherTokens")),
    ]
