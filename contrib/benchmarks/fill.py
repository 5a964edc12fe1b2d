"""Fills a home with real text and real embeddings, for the scale benchmark to measure."""

import argparse
import json
import random
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import bethink
from texts import paragraphs

PROJECT = "scale"
_TYPES = ["note"] * 6 + ["decision", "fix", "fix", "user_preferences"]


def memories(recall_set: Path, folders: list[Path], count: int) -> list[dict[str, object]]:
    """The set's own memories, so that its questions have answers, scattered among other text."""
    own = [memory["content"] for memory in json.loads(recall_set.read_text())[0]["memories"]]
    texts = paragraphs(folders, count - len(own))
    chance = random.Random(0)

    for text in own:
        texts.insert(chance.randrange(len(texts)), text)

    start = datetime(2022, 1, 1, tzinfo=UTC)
    return [
        {
            "content": text,
            "eventType": chance.choice(_TYPES),
            "sessionId": f"session-{number // 40}",
            "timestamp": (start + timedelta(minutes=15 * number)).isoformat(),
            "importance": chance.choice([30, 50, 50, 50, 70]),
            "metadata": {"ticket": number % 5000},
        }
        for number, text in enumerate(texts)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path, help="a new folder")
    parser.add_argument("recall_set", type=Path)
    parser.add_argument("folders", type=Path, nargs="+", help="where to find Python and documents")
    parser.add_argument("--count", type=int, default=100_000)
    arguments = parser.parse_args()

    items = memories(arguments.recall_set, arguments.folders, arguments.count)
    started = time.monotonic()

    with bethink.open(home=arguments.home) as client:
        for first in range(client.stats(project=PROJECT).total_memories, len(items), 1000):
            batch = {"project": PROJECT, "items": items[first : first + 1000]}
            client.call("memory.captureBatch", batch)
        print(f"captured after {time.monotonic() - started:.0f} s", flush=True)

        while pending := client.call("system.status")["pendingEmbeddings"]:
            print(f"{pending:,} to embed", flush=True)
            time.sleep(20)

    print(f"embedded after {time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    main()
