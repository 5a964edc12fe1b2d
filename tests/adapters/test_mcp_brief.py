"""How each kind of client comes by the brief, with the relay and the server in this process."""

import io
import json
import os
import threading
import time
from types import SimpleNamespace

import pytest

from bethink_adapters.mcp import opening
from bethink_plugins.agents.context.composer import Composer
from bethink_support.agents.spool import HOOKED_VARIABLE, OFF_VARIABLE, Spool
from tests.helpers.agents import ClaudeCode, events_from
from tests.helpers.mcp import MODERN, OverHttp, OverStdio, as_bytes, request
from tests.helpers.waiting import HANG_SECONDS

RULE = "Never push to main"
FETCH = "Start each conversation"
HOOKS_CAPTURE = "hooks capture the rules"


@pytest.fixture
def served(cli):
    cli.serve()
    cli.call("rule.add", content=RULE)
    return cli


def open_as(cli, name="some-editor", *, modern=False, call=None, **capabilities):
    """What a client is told, and what a call of build-context then gives it."""
    client = {"name": name, "version": "1"}
    hello = {"protocolVersion": "2025-11-25", "clientInfo": client, "capabilities": capabilities}
    meta = {"protocolVersion": MODERN, "clientInfo": client, "clientCapabilities": capabilities}
    more = {"_meta": {f"io.modelcontextprotocol/{k}": v for k, v in meta.items()}} if modern else {}

    messages = [
        request("server/discover", **more) if modern else request("initialize", **hello),
        request("tools/list", 2, **more),
    ]
    if call is not None:
        messages.append(request("tools/call", 3, name="build-context", arguments=call, **more))

    lines = io.BytesIO(b"\n".join(map(as_bytes, messages)))
    replies = {r["id"]: r["result"] for r in OverStdio(SimpleNamespace(program=cli)).relay(lines)}
    return SimpleNamespace(
        instructions=replies[1]["instructions"],
        tools=str(replies[2]["tools"]),
        texts=[block["text"] for block in replies[3]["content"]] if 3 in replies else None,
    )


def test_one_call_gives_what_the_start_of_a_session_does(served):
    def only_spool(name, payload):
        for event in events_from(name, payload):
            Spool(served.home).add(event)

    ClaudeCode(only_spool, served.project).turn("Migrate the cart to cents", "Next step: refunds.")
    ClaudeCode(only_spool, served.project, "busy").prompt("From now on, always use tabs.")

    [brief] = open_as(served, roots={}, call={}).texts
    [start] = events_from(
        "claude-code",
        {"session_id": "new", "cwd": str(served.project), "hook_event_name": "SessionStart"},
    )

    assert brief == served.call("capture.answerHook", event=start, until=1e10)["text"]
    assert all(words in brief for words in (RULE, "always use tabs", "Next step: refunds"))
    assert open_as(served, call={"query": ""}).texts == [brief]


@pytest.mark.parametrize("modern", [False, True])
def test_the_instructions_fit_the_client(served, monkeypatch, modern):
    told = open_as(served, modern=modern)
    assert served.call("context.inject")["text"] in told.instructions
    assert f'for the project "{served.project}"' in told.instructions
    assert "build-context with no query" in told.instructions[:250]
    assert HOOKS_CAPTURE not in told.instructions

    # VS Code would show them in its other windows, even when it has read another agent's entry.
    monkeypatch.setenv(HOOKED_VARIABLE, "copilot-cli")
    told = open_as(served, "Visual Studio Code", modern=modern, roots={})
    assert RULE not in told.instructions
    assert all(words in told.instructions[:250] for words in (FETCH, "worth keeping."))
    assert FETCH in told.tools

    told = open_as(served, "copilot-cli", modern=modern)
    assert HOOKS_CAPTURE in told.instructions
    assert not any(words in told.instructions for words in (RULE, "build-context"))
    assert FETCH not in told.tools


def test_a_plain_entry_has_hooks_while_they_are_heard(served):
    assert RULE in open_as(served, "codex-mcp-client").instructions

    for agent in ("codex", "claude-code"):
        Spool(served.home).note_event_of(agent)
    assert HOOKS_CAPTURE in open_as(served, "codex-mcp-client").instructions
    assert RULE in open_as(served, "claude-ai").instructions

    os.utime(served.home / "last-event-codex", (0, time.time() - 8 * 86_400))
    assert RULE in open_as(served, "codex-mcp-client").instructions


def test_setup_tells_the_server_of_the_hooks_that_it_adds_and_removes(served, user):
    served.run("setup", "claude-code")
    entry = json.loads((user / ".claude.json").read_text())["mcpServers"]["bethink"]
    assert entry["env"][HOOKED_VARIABLE] == "claude-code"

    Spool(served.home).note_event_of("claude-code")
    served.run("setup", "claude-code", "--remove")
    assert RULE in open_as(served, "claude-code").instructions


def test_nothing_is_given_unasked_when_the_hooks_are_switched_off(served, monkeypatch):
    monkeypatch.setenv(OFF_VARIABLE, "1")

    assert not any(words in open_as(served).instructions for words in (RULE, "build-context"))


def test_the_opening_does_not_wait_for_a_slow_store(served, monkeypatch):
    opened = threading.Event()
    monkeypatch.setattr(opening, "_BRIEF_SECONDS", 0.05)
    monkeypatch.setattr(Composer, "for_request", lambda self: opened.wait(HANG_SECONDS))

    told = open_as(served)
    opened.set()

    assert FETCH in told.instructions[:250]


def test_no_brief_is_promised_without_the_context_plugin(cli):
    cli.configure('disable = ["context"]')
    cli.serve()

    told = open_as(cli)

    assert "retrieve-memories" in told.instructions
    assert "build-context" not in told.instructions + told.tools


def test_over_http_the_instructions_are_for_the_callers_project(api):
    api.configure().start()
    for project in ("default", "other"):
        api.program.call("rule.add", content=f"Deploy {project} by hand", project=project)

    told = OverHttp(api).send(request("server/discover"), MODERN)["result"]["instructions"]

    assert ("Deploy default" in told, "Deploy other" in told) == (True, False)
