"""Some clients run the hooks in other agents' settings. Each module takes only its own client's."""

import pytest

from tests.helpers.agents import events_from

PROMPT = {"cwd": "/home/dev/shop", "prompt": "Why is the cart total off?"}
CLAUDE_CODE = {
    **PROMPT,
    "hook_event_name": "UserPromptSubmit",
    "session_id": "9868fb88",
    "transcript_path": "/home/dev/.claude/projects/-home-dev-shop/9868fb88.jsonl",
}
DATED = {**PROMPT, "timestamp": "2026-12-31T21:46:01.783Z"}
VS_CODE_TRANSCRIPT = "/home/dev/Code/workspaceStorage/1f/GitHub.copilot-chat/transcripts/s.jsonl"

PAYLOADS = {
    "Claude Code": (CLAUDE_CODE, "claude-code"),
    "Claude Code, if it dated its payloads": (CLAUDE_CODE | DATED, "claude-code"),
    "Copilot CLI": ({**PROMPT, "sessionId": "s", "timestamp": 1798753561783}, "copilot-cli"),
    "Copilot CLI, to Claude Code's hooks": (
        {**DATED, "hook_event_name": "UserPromptSubmit", "session_id": "s"},
        None,
    ),
    "VS Code": (CLAUDE_CODE | DATED | {"transcript_path": VS_CODE_TRANSCRIPT}, None),
    "VS Code, at first": ({**DATED, "hookEventName": "UserPromptSubmit", "sessionId": "s"}, None),
    "Cursor": (
        {
            "prompt": PROMPT["prompt"],
            "hook_event_name": "beforeSubmitPrompt",
            "conversation_id": "s",
            "session_id": "s",
            "cursor_version": "3.18.25",
            "workspace_roots": ["/home/dev/shop"],
        },
        "cursor",
    ),
    "Cursor, with Claude Code's names": (CLAUDE_CODE | {"cursor_version": "3.18.25"}, None),
}


@pytest.mark.parametrize("client", PAYLOADS)
def test_a_prompt_is_captured_by_its_own_agent_or_by_none(client, monkeypatch):
    payload, owner = PAYLOADS[client]
    # What any of them inherits in an editor's terminal, or from another agent.
    for name in ("VSCODE_PID", "TERM_PROGRAM", "CURSOR_TRACE_ID", "COPILOT_CLI", "CLAUDECODE"):
        monkeypatch.setenv(name, "1")

    agents = ("claude-code", "copilot-cli", "cursor")
    capturing = [event["agent"] for agent in agents for event in events_from(agent, payload)]

    assert capturing == ([owner] if owner else [])
