import re

from tests.helpers.agents import ClaudeCode, through_the_hook


def test_before_any_prompt_it_says_what_to_do(cli):
    assert "bethink setup" in cli.run("why").stderr
    assert cli.json("why") == {"items": [], "next": None, "warnings": []}
    assert "0 of 0 in the last 7 days" in cli.run("status").stdout


def test_it_shows_what_was_given_and_what_was_held_back(store, claude, cli):
    id, agent = store.remember("Prices are integer cents \x1b[31m").id, claude()
    agent.prompt("Are prices integer cents?")
    agent.prompt("Are the prices integer cents, really?\n\x1b]0;title\x07")

    output = cli.run("why").stdout
    silent, answered = output.split("\n\n")

    assert "\x1b" not in output
    assert f"Given nothing\n  Held back: this session was already given it\n    {id}  " in silent
    assert answered.startswith("Prompt: Are prices integer cents?\n")
    assert re.search(rf"Given 1 memory, about \d+ tokens\n    {id}  Prices .*\n .*score", answered)
    assert cli.run("why", "--limit", "1", "--session", "session-1").stdout == silent + "\n"


def test_real_hooks_reach_why_and_status(program):
    program.run("remember", "Prices are integer cents")
    agent = ClaudeCode(through_the_hook(program), program.project)
    agent.prompt("Are prices integer cents?")
    agent.prompt("thanks")

    silent, answered = program.json("why")["items"]

    assert (silent["given"], answered["given"][0]["excerpt"]) == ([], "Prices are integer cents")
    assert re.search(
        r"prompts answered +1 of 2 in the last 7 days, at an estimated \d+ tokens",
        program.run("status").stdout,
    )
