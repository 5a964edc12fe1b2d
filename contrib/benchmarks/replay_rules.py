"""Whether a rule that was given once reaches a later session, and how many rules are made in error.

The set is a JSON array of runs. A run has `sessions`, which are chats, and `rules`. A rule has a
`prompt` that it bears on, and regular expressions for it (`facts`) and for what it `replaced`.
"""

import argparse
import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from statistics import mean

from replays import days_ago, exchange, found, new_project, size

_FILE = "main.py"
_PROMPTS_IN_A_SESSION = 10


def play(run: dict) -> Iterator[tuple[dict, list[str]]]:
    with new_project() as project:
        project.commit(days_ago(200), "Start", {_FILE: "answer = 1\n"})
        latest_first = enumerate(reversed(run["sessions"]), start=1)
        project.import_chats((days_ago(3 * age), chat) for age, chat in latest_first)
        project.freeze()

        for rule in run["rules"]:
            yield rule, project.given(rule["prompt"], _FILE)


def rules_made_of(prompts: list[str]) -> list[str]:
    starts = range(0, len(prompts), _PROMPTS_IN_A_SESSION)
    sessions = [prompts[start : start + _PROMPTS_IN_A_SESSION] for start in starts]
    chats = [list(chain(*(exchange(prompt, "Done.") for prompt in each))) for each in sessions]

    with new_project() as project:
        project.import_chats((days_ago(len(chats) - n), chat) for n, chat in enumerate(chats))
        project.freeze()
        return [rule["content"] for rule in project.store.call("rule.list", limit=1000)["items"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("--prompts", type=Path, help="a JSON array of everyday prompts")
    parser.add_argument("--show", action="store_true", help="print what each session is given")
    arguments = parser.parse_args()

    played = [each for run in json.loads(arguments.set.read_bytes()) for each in play(run)]
    if arguments.show:
        for rule, texts in played:
            print(f"=== {rule['facts']}", *texts, sep="\n")

    given = sum(all(found(rule["facts"], texts)) for rule, texts in played)
    old = [any(found(rule["replaced"], texts)) for rule, texts in played if rule["replaced"]]
    print(f"rules given: {given} of {len(played)}")
    print(f"replaced rules still given: {sum(old)} of {len(old)}")
    print(f"bytes a session: {mean(size(texts) for _, texts in played):.0f}")

    if arguments.prompts:
        made = rules_made_of(prompts := json.loads(arguments.prompts.read_bytes()))
        print(f"rules made of {len(prompts)} everyday prompts: {len(made)}", *made, sep="\n  ")


if __name__ == "__main__":
    main()
