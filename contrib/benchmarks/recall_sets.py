"""Recall sets: a JSON array of cases, each with memories and questions that name their evidence."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bethink

PROJECT = "benchmark"

# Model-written. A question without evidence is one that no memory bears on.
NOTES = Path(__file__).parents[2] / "tests/support/relevance/notes.json"
LANGUAGES = NOTES.with_name("languages.json")


@dataclass
class Question:
    query: str
    evidence: list[str]
    for_tuning: bool


@dataclass
class Case:
    memories: list[dict[str, Any]]
    questions: list[Question]

    def capture(self, client: bethink.Client, *, text_alone: bool) -> dict[str, str]:
        """Stores the memories in order. Returns the set's id for each of Bethink's."""
        items = [
            {"eventType": "note", "content": memory["content"]}
            | ({} if text_alone else _circumstances(memory))
            for memory in self.memories
        ]
        batches = (items[first : first + 500] for first in range(0, len(items), 500))
        replies = [
            client.call("memory.captureBatch", {"project": PROJECT, "items": b}) for b in batches
        ]
        ids = [captured["id"] for reply in replies for captured in reply["items"]]
        return dict(zip(ids, (memory["id"] for memory in self.memories), strict=True))


def load(path: Path) -> list[Case]:
    """For tuning are the first three fifths of the cases; of a lone case, every other question."""
    cases = json.loads(path.read_text(encoding="utf-8"))

    def for_tuning(case: int, question: int) -> bool:
        return question % 2 == 0 if len(cases) == 1 else case < round(0.6 * len(cases))

    return [
        Case(
            case["memories"],
            [
                Question(asked["query"], asked["evidence"], for_tuning(number, place))
                for place, asked in enumerate(case["questions"])
            ],
        )
        for number, case in enumerate(cases)
    ]


def _circumstances(memory: dict[str, Any]) -> dict[str, Any]:
    return {
        "author": memory.get("author"),
        "sessionId": memory.get("session"),
        "timestamp": memory.get("timestamp"),
    }
