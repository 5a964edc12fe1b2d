"""What indexing a project's docs adds to searches and prompts, and what it disturbs.

The project is measured without the docs, and then with them. Prompts go through the real hook.
"""

import argparse
import json
import re
import shutil
import time
from datetime import datetime
from pathlib import Path
from statistics import median

from replays import Project, days_ago, new_project

_QUESTIONS = Path(__file__).with_name("guidance_questions.json")
_SECTION = re.compile(r"(?m)^### doc_.*")


def search(project: Project, query: str) -> list[dict]:
    reply = project.store.session.tool("retrieve-memories", query=query, limit=10)
    return json.loads(reply[0])


def unrelated(project: Project, prompts: list[str], shown: list[str]) -> None:
    answered, with_a_section, seconds = 0, 0, []

    for prompt in prompts:
        began = time.monotonic()
        given = project.given(prompt)[1]
        seconds.append(time.monotonic() - began)
        answered += bool(given)
        with_a_section += bool(_SECTION.search(given))
        shown += [f"===== unrelated: {prompt}\n{given}"] if given else []

    print(f"  unrelated prompts answered: {answered} of {len(prompts)}, {with_a_section} by a doc")
    print(f"  a start and a prompt: {1000 * median(seconds):.0f} ms")


def commits_found(project: Project, history: dict) -> None:
    """Each release note asks for its commit, which the docs must not push away."""
    texts = {memory["id"]: memory["content"][:60].strip() for memory in history["memories"]}
    first = among_ten = 0

    for question in history["questions"]:
        wanted = tuple(texts[id] for id in question["evidence"])
        right = [hit["content"].startswith(wanted) for hit in search(project, question["query"])]
        first, among_ten = first + any(right[:1]), among_ten + any(right)

    print(f"  of {len(history['questions'])} commits: {first} first, {among_ten} among ten")


def questions_answered(project: Project, questions: list[list[str]], shown: list[str]) -> None:
    counts = dict.fromkeys(["first", "among three", "injected", "only others injected"], 0)

    for question, pattern in questions:
        places = [f"{hit.get('source')} {hit.get('summary')}" for hit in search(project, question)]
        right = [bool(re.search(pattern, place)) for place in places]
        headers = _SECTION.findall(given := project.given(question)[1])
        is_given = any(re.search(pattern, header) for header in headers)

        outcomes = any(right[:1]), any(right[:3]), is_given, bool(headers) and not is_given
        for name, outcome in zip(counts, outcomes, strict=True):
            counts[name] += outcome
        shown.append(f"===== {question}\nfirst: {places[:1]}\n{given}")

    print(f"  of {len(questions)} questions: {counts}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="an unpacked project, with its docs")
    parser.add_argument("--questions", help=f"the name of a set in {_QUESTIONS.name}")
    parser.add_argument("--prompts", type=Path, help="another project's; every fifth is played")
    parser.add_argument("--history", type=Path, help="a recall set whose memories are commits")
    parser.add_argument("--show", type=Path, help="write all injected text to this file")
    arguments, shown = parser.parse_args(), list[str]()
    history = json.loads(arguments.history.read_text())[0] if arguments.history else None

    with new_project() as project:
        project.commit(days_ago(9000), "Start", {"main.py": "answer = 1\n"})
        for number, commit in enumerate(history["memories"] if history else ()):
            at = datetime.fromisoformat(commit["timestamp"])
            project.commit(at, commit["content"], {"log": f"{number}\n"})

        for has_docs in (False, True):
            if has_docs:
                shutil.copytree(arguments.source, project.store.folder, dirs_exist_ok=True)

            began = time.monotonic()
            indexed = json.loads(project.store.run("index", "--json"))["guidance"]
            read = time.monotonic() - began
            project.freeze()
            print(f"{indexed}: read in {read:.0f} s, embedded in {time.monotonic() - began:.0f} s")

            project.store.connect()
            if arguments.prompts:
                unrelated(project, json.loads(arguments.prompts.read_text())[::5], shown)
            if history:
                commits_found(project, history)
            if arguments.questions and has_docs:
                questions = json.loads(_QUESTIONS.read_text())[arguments.questions]
                questions_answered(project, questions, shown)
            project.store.close()

    if arguments.show:
        arguments.show.write_text("\n".join(shown))


if __name__ == "__main__":
    main()
