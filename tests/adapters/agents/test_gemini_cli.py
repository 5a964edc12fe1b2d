"""Compactions and subagents, as Gemini CLI 0.72.0 writes them to its transcript."""

import json
import os

import pytest

from bethink_support.agents.catalog import load_agent
from tests.helpers.agents import GeminiCli, in_process, turns

RULE = "Never use pip here, always uv."
TASK = {"agent_name": "generalist", "prompt": "Always list the sources first."}


class CompactGeminiCli(GeminiCli):
    def row(self, **fields):
        with self.transcript.open("a") as file:
            row = {**fields, "timestamp": self._now().isoformat()}
            print(json.dumps(row, separators=(",", ":")), file=file)

    def compact(self, *kept):
        summary = "<scratchpad>Always cube prices.</scratchpad><state_snapshot></state_snapshot>"

        for place, text in enumerate(
            [summary, "Got it. Thanks for the additional context!", *kept]
        ):
            self.row(
                id=self._new_id(), type=("user", "gemini")[place % 2], content=[{"text": text}]
            )
        self.row(**{"$patch": {"removeIds": [self._turn]}})

    def delegate(self, task):
        call = {"id": self._new_id(), "name": "invoke_agent", "args": task, "status": "scheduled"}
        self.row(id=self._new_id(), type="gemini", content="", toolCalls=[call])
        return self.hook("BeforeTool", tool_name="invoke_agent", tool_input=task)


@pytest.fixture
def gemini(store, claude, user):
    claude("earlier").turn(RULE, "Understood.")
    gemini = CompactGeminiCli(in_process(store), store.project)
    assert RULE in gemini.start()
    return gemini


def test_the_brief_returns_once_after_each_compaction(store, gemini):
    first = "Why is the footer blue?", "The theme sets the footer's colour to blue."
    given = [gemini.turn(*first)]
    gemini.compact(*first)
    given += [gemini.prompt("Who pays the tax?"), gemini.run("make")]
    gemini.compact("Who pays the tax?")
    given += [gemini.run("make"), gemini.run("make")]
    gemini.answer("The buyer pays the tax at the checkout.")
    store.call("capture.import", {"path": str(gemini.transcript)})

    assert [RULE in context for context in given] == [False, True, False, True, False]
    asked = [turn.partition("\n")[0] for turn in turns(store)[1:]]
    assert asked == [f"Asked: {first[0]}", "Asked: Who pays the tax?"]


def test_old_marks_of_compactions_are_removed(store, gemini):
    for _ in range(2):
        for mark in store.host.home.path.glob("starts/*"):
            os.utime(mark, (0, 0))
        gemini.compact()
        gemini.run("make")

    store.run_task("capture.tidy")

    assert len(list(store.host.home.path.glob("starts/*"))) == 1


def test_a_subagent_gets_a_brief_of_its_own_and_leaves_the_main_agents(store, gemini):
    gemini.prompt("Add a wish list")
    gemini.compact()
    given = [gemini.delegate(TASK), gemini.delegate(TASK)]
    call = {"tool_name": "run_shell_command", "tool_input": {"command": "make"}}
    given += [gemini.hook("AfterTool", **call), gemini.run("make")]
    gemini.answer("The wish list is added.")

    assert [RULE in context for context in given] == [True, True, False, True]
    assert TASK["prompt"] not in json.dumps(store.call("memory.list"))


def test_the_brief_is_added_to_the_task():
    payload = {"hook_event_name": "BeforeTool", "tool_name": "invoke_agent", "tool_input": TASK}
    output, silent = (load_agent("gemini-cli").output(payload, text, []) for text in (RULE, ""))

    task = output["hookSpecificOutput"]["tool_input"]
    assert (task, silent) == ({**TASK, "prompt": f"{TASK['prompt']}\n\n{RULE}"}, None)


@pytest.mark.parametrize(
    ("name", "definition", "is_given"),
    [
        ("reviewer", "name: reviewer", True),
        ("review", "name: reviewer", False),
        ("reviewer", "- name: 'reviewer'\n  agent_card_url: https://example.com/card", False),
        ("generalist", "kind: remote\nname: generalist\nagent_card_json: '{}'", False),
    ],
)
def test_only_a_local_subagent_gets_the_brief(gemini, user, name, definition, is_given):
    (user / ".gemini/agents").mkdir(parents=True)
    (user / ".gemini/agents/a.md").write_text(f"---\n{definition}\n---\n")

    assert (RULE in gemini.delegate({**TASK, "agent_name": name})) == is_given
