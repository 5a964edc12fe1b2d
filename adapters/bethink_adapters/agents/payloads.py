"""Turns the payload of an agent's hook into a small event for the spool."""

import os
import time

from bethink.paths import inherited_causes
from bethink_support.agents.events import (
    call_fingerprint,
    clean,
    clean_message,
    gemini_shell_result,
    leaves_a_trail,
    tool_event,
)
from bethink_support.agents.prompts import codex_typed_text, gemini_typed_text

Payload = dict[str, object]
Event = dict[str, object]

AGENTS = ("claude-code", "codex", "gemini-cli")

_TYPED_TEXT = {"codex": codex_typed_text, "gemini-cli": gemini_typed_text}
_BODIES_AND_PATHS = (
    "content old_string new_string new_source instruction ai_proposed_content command file_path"
    " notebook_path"
).split()


def event_from(agent: str, payload: Payload) -> Event | None:
    """None for anything that Bethink has no use for."""
    session = _text(payload, "session_id")
    # Cursor also runs the hooks in Claude Code's settings, with payloads of its own.
    if not session or "cursor_version" in payload or not (event := _reduced(agent, payload)):
        return None

    cwd = _text(payload, "cwd") or os.getcwd()
    if event["kind"] == "file_write":
        event["edits"] = _edits(payload, cwd)

    if "tool_name" in payload and event["kind"] != "memory_call":
        event["tool"], event["input"] = (
            _text(payload, "tool_name")[:200],
            _small_fields(payload.get("tool_input")),
        )

    # An id that the agent gave keeps an event single, should a hook be installed twice.
    given = _text(payload, "tool_use_id")
    turn = _text(payload, "prompt_id") or _text(payload, "turn_id")
    if turn and event["kind"] in ("prompt", "answer"):
        given = call_fingerprint(f"{turn}/{event['kind']}", event)

    return {
        **event,
        "id": given or os.urandom(12).hex(),
        "agent": agent,
        "session": session,
        "at": time.time(),
        "folder": _launch_folder(agent, cwd),
        "cwd": cwd,
        "causes": list(inherited_causes()),
        "subagent": _text(payload, "agent_id") or None,
    }


def wants_context(event: Event) -> bool:
    return event["kind"] in ("start", "prompt") or bool(event.get("paths") or event.get("error"))


def _reduced(agent: str, payload: Payload) -> Event | None:
    match payload.get("hook_event_name"):
        case "SessionStart":
            return {"kind": "start", "text": clean(_text(payload, "source"), 100)}
        case "SubagentStart" if _text(payload, "agent_id"):
            return {"kind": "start"}
        # A subagent's prompt is not the user's.
        case "UserPromptSubmit" | "BeforeAgent" if not payload.get("agent_id"):
            typed = _TYPED_TEXT.get(agent, str)(_text(payload, "prompt"))
            return {"kind": "prompt", "text": clean_message(typed), **_transcript(payload)}
        case "PreToolUse" | "BeforeTool":
            return _memory_call(payload)
        case "PostToolUse" | "PostToolUseFailure" | "AfterTool":
            return _tool_event(agent, payload)
        case "Stop" | "AfterAgent" if not payload.get("agent_id"):
            answer = _text(payload, "last_assistant_message") or _text(payload, "prompt_response")
            return {"kind": "answer", "text": clean_message(answer), **_transcript(payload)}
        case "SessionEnd":
            reason = clean(_text(payload, "reason"), 100)
            return {"kind": "end", "text": reason, **_transcript(payload)}

    return None


def _tool_event(agent: str, payload: Payload) -> Event | None:
    tool, arguments = _text(payload, "tool_name"), payload.get("tool_input")
    response = payload.get("tool_response")

    if tool and not leaves_a_trail(tool):  # it is only for user hooks
        return {"kind": "other_tool", "failed": payload["hook_event_name"] == "PostToolUseFailure"}

    if payload["hook_event_name"] == "PostToolUseFailure":
        error = _text(payload, "error")
        output = error.partition("\n")[2] if error.startswith("Exit code") else error
        return None if payload.get("is_interrupt") else tool_event(tool, arguments, output, True)

    if agent == "codex" and tool == "Bash" and isinstance(response, str):
        return tool_event(tool, arguments, response, None)

    if agent == "gemini-cli" and isinstance(response, dict):
        if response.get("error"):
            return None
        if tool == "run_shell_command":
            return tool_event(tool, arguments, *gemini_shell_result(_text(response, "llmContent")))

    # A pipe may hide a failure, which then shows only in the output.
    streams = response if isinstance(response, dict) else {}
    return tool_event(tool, arguments, f"{_text(streams, 'stdout')}\n{_text(streams, 'stderr')}")


def _small_fields(arguments: object) -> dict[str, object]:
    """For user hooks. The path and the command are in the event already."""
    fields = list(arguments.items())[:30] if isinstance(arguments, dict) else []

    return {
        name: clean(value, 1000) if isinstance(value, str) else value
        for name, value in fields
        if name not in _BODIES_AND_PATHS and name.isidentifier() and isinstance(value, str | int)
    }


def _edits(payload: Payload, cwd: str) -> list[object]:
    from bethink_support.agents.edits import edited_lines

    arguments, response = payload.get("tool_input"), payload.get("tool_response")
    original = response.get("originalFile") if isinstance(response, dict) else None
    return edited_lines(arguments, original, cwd) if isinstance(arguments, dict) else []


def _memory_call(payload: Payload) -> Event | None:
    """Announces a call to our MCP server, which can then credit it to this session."""
    _, ours, tool = _text(payload, "tool_name").rpartition("bethink_")
    call = _text(payload, "tool_use_id")
    call = call or call_fingerprint(tool.lstrip("_"), payload.get("tool_input"))

    return {"kind": "memory_call", "text": call} if ours else None


def _transcript(payload: Payload) -> Event:
    path = _text(payload, "transcript_path")
    if not os.path.isfile(path):
        return {}

    return {"transcript": os.path.abspath(path), "transcriptSize": os.path.getsize(path)}


def _launch_folder(agent: str, cwd: str) -> str:
    """Claude Code's `cwd` follows its `cd`. The others only inherit this variable."""
    return (agent == "claude-code" and os.environ.get("CLAUDE_PROJECT_DIR")) or cwd


def _text(payload: Payload, name: str) -> str:
    value = payload.get(name)
    return value if isinstance(value, str) else ""
