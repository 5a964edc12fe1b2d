"""Decides which sections of the project's own documents are worth giving unasked."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from bethink import Hit
from bethink_plugins.agents.context.judgement import BEHIND, Judgement, evidence_of, scaled
from bethink_support.agents.catalog import is_known, load_agent
from bethink_support.agents.contract import Agent
from bethink_support.agents.instructions import loaded_files
from bethink_support.git import locate
from bethink_support.phrases import asks_for_guidance
from bethink_support.terms import telling_terms

CANDIDATES = 4
_MOST_GIVEN = 2
# As factors of the threshold's odds. A manual has something on the words of almost any prompt.
_FOR_A_QUESTION, _FOR_OTHER_PROMPTS, _WITHOUT_A_SHARED_WORD = 1.25, 3.75, 2.5
_BEHIND_THE_BEST = 1 / 3
# With this share of its text in a file that the agent has, a section is a copy.
_COPIED = 0.9


@dataclass(frozen=True)
class SectionJudge:
    # The name of the agent that is to be given them, and the folder that it works in.
    agent: str | None
    cwd: Path | None

    def judge(self, hits: Sequence[Hit], prompt: str, threshold: float) -> dict[str, Judgement]:
        """By id. One that the agent has still sets the standard for the others."""
        objections = {hit.id: _objection(hit, prompt, threshold) for hit in hits}
        passed = [hit for hit in hits if not objections[hit.id]]
        best = max((hit.relevance or 0 for hit in passed), default=0)

        objections |= self._already_loaded(passed)
        new = [hit for hit in passed if not objections[hit.id]]
        near = [hit for hit in new if (hit.relevance or 0) >= scaled(best, _BEHIND_THE_BEST)]
        objections |= {hit.id: BEHIND for hit in new if hit not in near[:_MOST_GIVEN]}

        return {h.id: Judgement(h.relevance or 0, evidence_of(h), objections[h.id]) for h in hits}

    def _already_loaded(self, hits: list[Hit]) -> dict[str, str]:
        if not (hits and self.cwd and self.agent and (agent := _agent_named(self.agent))):
            return {}

        root = Path(os.path.realpath(locate(self.cwd).root))
        # One with a project of its own is from a folder around this one.
        files = {hit.id: root / hit.metadata.get("path", "") for hit in hits if not hit.project}
        texts = loaded_files(agent.instructions, root, self.cwd, files.values())
        lines = {file: set(map(str.strip, text.split("\n"))) for file, text in texts.items()}
        objections = {}

        for hit in hits:
            own = (file for file in lines if file == files.get(hit.id))
            copied = (file for file in lines if _is_among(hit.content, lines[file]))
            if file := next(own, None) or next(copied, None):
                objections[hit.id] = f"{agent.title} loads {os.path.relpath(file, root)} by itself"

        return objections


def answers(sections: Sequence[Hit], prompt: str, threshold: float) -> bool:
    """Whether the prompt is a question that they settle, even if the agent has them already."""
    objections = (_objection(hit, prompt, threshold) for hit in sections)
    return asks_for_guidance(prompt) and not all(objections)


def _objection(hit: Hit, prompt: str, threshold: float) -> str:
    if hit.muted:
        return "it is muted"

    is_a_question = asks_for_guidance(prompt)
    if is_a_question and threshold < 1 and _is_headed(hit, prompt):
        return ""

    factor = _FOR_A_QUESTION if is_a_question else _FOR_OTHER_PROMPTS
    needed = scaled(threshold, factor * (1 if hit.shared_words else _WITHOUT_A_SHARED_WORD))
    is_relevant = (hit.relevance or 0) >= needed
    return "" if is_relevant else f"it scores under {needed:.2g}, the bar for docs"


def _is_headed(hit: Hit, question: str) -> bool:
    """Such as "Running the tests" for "how do I run the tests", which is too common to score."""
    heading = set(telling_terms((hit.summary or "").rpartition(" > ")[2]))
    return bool(heading) and heading == set(telling_terms(question))


def _is_among(text: str, lines: set[str]) -> bool:
    own = [line.strip() for line in text.split("\n")]
    return sum(len(line) for line in own if line in lines) >= _COPIED * sum(map(len, own))


@lru_cache(maxsize=64)  # finding plugins' agents takes longer than a search
def _agent_named(name: str) -> Agent | None:
    return load_agent(name) if is_known(name) else None
