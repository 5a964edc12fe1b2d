"""What the hooks cost in a home from fill.py."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from collections import defaultdict
from pathlib import Path

import recall_sets
from contenders import Bethink
from fill import PROJECT
from recall_sets import Case
from sessions import Timings

_ROUNDS = 100


class Agent:
    """Runs the real hook as Claude Code would, in a folder that belongs to the home's project."""

    def __init__(self, store: Bethink) -> None:
        self._store = store
        self.session = ""

    def hook(self, event: str, fields: dict) -> bytes:
        payload = {"hook_event_name": event, "session_id": self.session, **fields}
        return subprocess.run(
            [f"{self._store.command[0]}-hook", "--agent", "claude-code"],
            input=json.dumps({**payload, "cwd": str(self._store.folder)}).encode(),
            env=self._store.environment,
            capture_output=True,
            check=True,
        ).stdout


def a_turn(query: str, number: int) -> dict[str, tuple[str, dict]]:
    read = {"tool_name": "Read", "tool_input": {"file_path": f"src/module_{number % 10}.py"}}
    run = {"tool_name": "Bash", "tool_input": {"command": f"pytest tests/test_{number}.py"}}

    return {
        "start (injects)": ("SessionStart", {"source": "startup"}),
        "prompt (injects)": ("UserPromptSubmit", {"prompt": query}),
        "file read (injects)": ("PostToolUse", read),
        "failed command (injects)": (
            "PostToolUseFailure",
            {**run, "error": f"ValueError: {query}"},
        ),
        "command (captures)": ("PostToolUse", run),
        "stop (captures)": ("Stop", {"last_assistant_message": f"Done with step {number}."}),
    }


def time_hooks(store: Bethink, case: Case) -> None:
    agent, timings = Agent(store), defaultdict(Timings)
    bare = [sys.executable, "-c", "pass"]

    for number, question in enumerate(case.questions[:_ROUNDS]):
        agent.session = str(uuid.uuid4())

        for name, event in a_turn(question.query, number).items():
            timings["python -c pass"].take(subprocess.run, bare)
            timings[name].take(agent.hook, *event)
            time.sleep(0.05)

        time.sleep(0.6)  # a person reads the answer

    for question in case.questions[_ROUNDS : 2 * _ROUNDS]:
        request = {"query": question.query, "project": PROJECT}
        timings["build-context over MCP"].take(
            lambda r=request: store.session.tool("build-context", **r)
        )

    for name, taken in timings.items():
        print(f"{name:28} {taken}; {taken.p50 / timings['python -c pass'].p50:.1f} times python")


def measure_cost(case: Case, filled: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        store = Bethink(Path(folder) / "project", home=shutil.copytree(filled, Path(folder) / "h"))
        store.project = PROJECT
        os.sync()  # or the first commits would wait for the copy to be written

        for number in range(10):
            store.run("remember", f"A note on module {number}", "--file", f"src/module_{number}.py")
        store.call("project.merge", into=PROJECT)
        store.call("index.repair")  # outlasts the one that the server began with

        store.connect()
        try:
            store.search("load the model")
            time_hooks(store, case)
        finally:
            store.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recall_set", type=Path)
    parser.add_argument("home", type=Path, help="filled with the set; a copy is used")
    arguments = parser.parse_args()

    measure_cost(recall_sets.load(arguments.recall_set)[0], arguments.home)


if __name__ == "__main__":
    main()
