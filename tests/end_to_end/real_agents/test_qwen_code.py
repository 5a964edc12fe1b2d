import json

import pytest

from tests.end_to_end.real_agents.clients import MODEL, ClaudeCode, Client
from tests.end_to_end.real_agents.test_real_agents import (
    CHECK,
    FINDING,
    RULE,
    learn,
    rules_in,
    sessions,
)
from tests.helpers.waiting import eventually

pytestmark = pytest.mark.agents


class QwenCode(Client):
    name, executable = "qwen-code", "qwen"
    package, hooks_file = "@qwen-code/qwen-code@0.24.4", ".qwen/settings.json"
    variables = {
        "OPENAI_API_KEY": "made-up-key",
        "OPENAI_BASE_URL": f"{MODEL}/v1",
        "OPENAI_MODEL": "scripted",
    }

    def set_up(self, **general):
        settings = {
            "security": {"auth": {"selectedType": "openai"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, **general},
            # These two would take steps of the script.
            "ui": {"enableFollowupSuggestions": False},
            "memory": {"enableManagedAutoMemory": False},
        }
        self._write(self.hooks_file, json.dumps(settings))
        return super().set_up()

    def ask(self, prompt, *script, options=()):
        return self.run("--yolo", *options, "-p", prompt, script=script)[1]

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def write(self, path, text):
        return "write_file", {"file_path": str(self.program.project / path), "content": text}


def turns(program, count):
    def stored():
        return program.call("memory.list", filters={"eventType": "turn"}, order="asc")["items"]

    eventually(lambda: len(stored()) >= count)
    return [turn["content"] for turn in stored()]


@pytest.mark.parametrize(
    "kinds", [(QwenCode, ClaudeCode), (ClaudeCode, QwenCode)], ids=["to", "from"]
)
def test_a_rule_passes_to_and_from_claude_code(client, program, kinds):
    first, second = (client(kind).set_up() for kind in kinds)
    first.ask(RULE, "Understood.")

    assert rules_in(second.ask("Add a wish list", "Done.")[0]).count(RULE) == 1
    assert [session["agent"] for session in sessions(program)] == [kind.name for kind in kinds]


def test_a_turn_is_captured_once_and_comes_back_for_its_error_prompt_and_file(
    client, program, user
):
    program.configure("plugins.context.brief_size = 0")
    (program.project / "salaries.csv").write_text("Ada,91000\n")
    agent = client(QwenCode).set_up()
    learn(agent, "Why does the cart check fail? See @salaries.csv")

    assert turns(program, 1) == [
        "Asked: Why does the cart check fail? See @salaries.csv\n"
        f"Failed:\n```bash\n{CHECK}\n```\n"
        "with: FileNotFoundError: [Errno 2] No such file or directory: 'limits.txt'\n"
        f"Then worked, after changing limits.txt:\n```bash\n{CHECK}\n```\n"
        f"Concluded: {FINDING}\nChanged: limits.txt"
    ]
    [session] = sessions(program)
    counted = [session["counters"][name] for name in ("interactions", "executions", "fileWrites")]
    assert (session["agent"], counted) == ("qwen-code", [1, 2, 1])

    imported = program.json("import", user / ".qwen/projects")
    assert (imported["stored"], imported["known"]) == (0, 1)

    read = "read_file", {"file_path": str(program.project / "limits.txt")}
    requests = agent.ask("Tidy the footer", read)
    (program.project / "limits.txt").unlink()
    requests += agent.ask("Tidy the header", agent.shell(CHECK))
    requests += agent.ask("What does the cart check need?")
    assert [FINDING in request for request in requests] == [False, True, False, True, True]


def test_an_mcp_call_lands_in_the_project_and_the_session(client, program):
    name = "mcp__bethink__capture-memory"
    arguments = {"eventType": "decision", "content": "The cap stays at 250"}
    search = "tool_search", {"query": f"select:{name}"}
    call = "tool_call", {"name": name, "arguments": arguments}
    client(QwenCode).set_up().ask("Add a wish list", search, call, "Noted.")

    [decision] = program.call("memory.list", filters={"eventType": "decision"})["items"]
    assert decision["sessionId"] == sessions(program)[0]["id"]
    assert len(program.call("project.list")["items"]) == 1


def test_a_subagent_and_a_resumed_session_are_given_the_brief(client, program, user):
    agent, task = client(QwenCode).set_up(), "Always list the sources first."
    agent.ask(RULE, "Understood.")
    call = {"description": "Help", "prompt": task, "subagent_type": "general-purpose"}
    delegate = "agent", {**call, "run_in_background": False}

    steps = delegate, agent.shell("true"), agent.shell("pwd"), "None.", "It is added."
    requests = agent.ask("Add a wish list", *steps)
    requests += agent.ask("Thanks", options=["--continue"])
    program.run("import", user / ".qwen/projects")

    assert ["Add a wish list" in request for request in requests] == [1, 0, 0, 0, 1, 1]
    assert [rules_in(request).count(RULE) for request in requests] == [1, 0, 1, 1, 1, 1]
    assert task not in json.dumps(program.call("memory.list")["items"])


def test_on_a_terminal_only_what_was_typed_is_captured(client, program, user):
    agent = client(QwenCode).set_up()
    agent.tokens_read = 90_000
    agent._write(".qwen/commands/audit.md", "Never trust a price. Audit {{args}}.")
    log = "".join(f"order {number} was refused\n" for number in range(15))
    answers = ["Understood.", FINDING, "The card of each order had expired.", "The tax is right."]
    dialogue = [
        ("Type your message", RULE),
        ("bethink rule drop", "/audit the cart"),
        ("250 items", f"Why? \x1b[200~{log}\x1b[201~"),
        ("had expired", "/compress"),
        ("compressed", "Is the tax on shipping right?"),
        ("is right.", "/quit"),
    ]

    script = [*answers[:3], "<state_snapshot>Orders were refused.</state_snapshot>", answers[3]]
    requests = agent.run("--yolo", script=script, dialogue=dialogue)[1]

    asked = [RULE, "/audit the cart", f"Why? {log.strip()}", "Is the tax on shipping right?"]
    assert turns(program, 4) == [
        f"Asked: {prompt}\nConcluded: {answer}"
        for prompt, answer in zip(asked, answers, strict=True)
    ]
    assert ("Audit the cart" in requests[-1], rules_in(requests[-1]).count(RULE)) == (False, 1)
    assert program.json("import", user / ".qwen/projects")["stored"] == 0


def test_a_prompt_in_vim_mode_is_captured_and_another_hooks_words_are_not(client, program, user):
    agent = client(QwenCode).set_up(vimMode=True)
    settings = json.loads((user / agent.hooks_file).read_text())
    urge = json.dumps({"decision": "block", "reason": "Always run the linter."})
    command = f"grep -q 'active\":true' || echo '{urge}'"
    settings["hooks"]["Stop"].append({"hooks": [{"type": "command", "command": command}]})
    agent._write(agent.hooks_file, json.dumps(settings))

    keys = [("Press 'i'", "i"), ("INSERT", "Why does the cart check fail?"), ("is clean", "/quit")]
    requests = agent.run("--yolo", script=[FINDING, "The linter is clean."], dialogue=keys)[1]
    eventually(lambda: sessions(program)[0]["status"] == "ended")

    assert turns(program, 1)[0] == f"Asked: Why does the cart check fail?\nConcluded: {FINDING}"
    assert "Always run the linter." in requests[1]
    assert "Always run the linter." not in json.dumps(program.call("memory.list")["items"])


def test_a_headless_command_is_stored_as_it_was_typed(client, program, user):
    agent = client(QwenCode).set_up()
    agent._write(".qwen/commands/audit.md", "Never trust a price. Audit {{args}}.")
    agent.ask("/audit the cart", FINDING)

    assert turns(program, 1) == [f"Asked: /audit the cart\nConcluded: {FINDING}"]
    assert program.json("import", user / ".qwen/projects")["stored"] == 0
