import json
import os

from bethink_support.agents.claude_style import START_TIMEOUT_SECONDS, TIMEOUT_SECONDS
from bethink_support.agents.contract import (
    Agent,
    Event,
    Hooks,
    Instructions,
    Payload,
    Registration,
    Server,
    text_at,
)
from bethink_support.agents.events import call_fingerprint
from bethink_support.agents.report import Report

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path

    from bethink_support.agents.machine import Launch, Machine

# None of these decides whether a tool may run, so no output of ours can allow or deny one.
_TAKE_CONTEXT = ("sessionStart", "postToolUse", "postToolUseFailure")
_OTHER_HOOKS = (
    "beforeSubmitPrompt",
    "afterFileEdit",
    "afterAgentResponse",
    "preCompact",
    "sessionEnd",
)


class Cursor(Agent):
    name, title, programs = "cursor", "Cursor", ("cursor", "cursor-agent")
    instructions = Instructions("AGENTS.md", ".cursorrules", ".cursor/rules/", nested=True)
    tools = {"Shell": "Bash", "Delete": "Write"}
    arguments = {"path": "file_path"}
    postpones_context = True

    def folder(self, machine: "Machine") -> "Path":
        return machine.home / ".cursor"

    def registrations(self, machine: "Machine", launch: "Launch") -> list[Registration]:
        hooks = {}
        for event in (*_TAKE_CONTEXT, *_OTHER_HOOKS):
            seconds = START_TIMEOUT_SECONDS if event == "sessionStart" else TIMEOUT_SECONDS
            hooks[event] = {"command": launch.hook_command, "timeout": seconds}

        server = launch.server("--folder", "${workspaceFolder}")  # it starts it in the home folder
        return [
            Hooks(self.folder(machine) / "hooks.json", hooks, {"version": 1}),
            Server(self.folder(machine) / "mcp.json", ("mcpServers", "bethink"), server),
        ]

    def sample_start(self, session: str, cwd: str) -> Payload:
        start = {"hook_event_name": "sessionStart", "conversation_id": session}
        return {**start, "workspace_roots": [cwd]}

    def events(self, payload: Payload) -> "Iterable[Event | None]":
        session = text_at(payload, "conversation_id") or text_at(payload, "session_id")
        folder, cwd = _folders(payload)
        # Its command-line agent may repeat the conversation's id as the turn's.
        turn = text_at(payload, "generation_id").removeprefix(session)
        report = Report(self, session, cwd, folder=folder, turn=turn)

        match payload.get("hook_event_name"):
            case "sessionStart":
                yield report.start("startup")
            case "preCompact":
                yield report.start("compact")
            case "beforeSubmitPrompt":
                yield report.prompt(text_at(payload, "prompt"))
            case "afterFileEdit":
                path = text_at(payload, "file_path")
                edit = {"file_path": path, "edits": payload.get("edits")}
                yield report.tool("Write", edit, id=_edit_id(payload, path, cwd))
            case "postToolUse" | "postToolUseFailure" if _has_run(payload):
                yield _after_tool(payload, report, cwd)
            case "afterAgentResponse":
                yield report.answer(text_at(payload, "text"))
            case "sessionEnd":
                yield report.end(text_at(payload, "reason"))

    def takes_context(self, payload: Payload, event: Event) -> bool:
        return payload["hook_event_name"] in _TAKE_CONTEXT

    def output(self, payload: Payload, context: str, notices: list[str]) -> object:
        return {"additional_context": context} if context else None


def _folders(payload: Payload) -> tuple[str, str]:
    """The workspace's first, and the tool's. The hook itself runs in Cursor's own folder."""
    match payload.get("workspace_roots"):
        case [str(folder), *_] if folder:
            pass
        case _:
            folder = os.environ.get("CURSOR_PROJECT_DIR") or os.path.expanduser("~")

    places = (("tool_input", "working_directory"), ("tool_input", "cwd"), ("cwd",))
    named = next(filter(None, (text_at(payload, *keys) for keys in places)), "")
    return folder, os.path.normpath(os.path.join(folder, named))


def _has_run(payload: Payload) -> bool:
    return not (payload.get("is_interrupt") or payload.get("failure_type") == "permission_denied")


def _after_tool(payload: Payload, report: Report, cwd: str) -> Event | None:
    tool, arguments = text_at(payload, "tool_name"), payload.get("tool_input")
    # Its ids may have several lines.
    id = "".join(text_at(payload, "tool_use_id").split())[:400]
    id = id and f"{id}/{call_fingerprint(tool[:50], arguments)}"

    if payload["hook_event_name"] == "postToolUseFailure":
        error = text_at(payload, "error_message")
        return report.tool(tool, arguments, id=id, output=error, failed=True)

    if tool == "Write":  # it has the whole text, which does not show what changed
        path = text_at(arguments, "file_path") or text_at(arguments, "path")
        return report.tool(tool, {"file_path": path}, id=_edit_id(payload, path, cwd))

    output, failed = (
        _shell_result(text_at(payload, "tool_output")) if tool == "Shell" else ("", False)
    )
    return report.tool(tool, arguments, id=id, output=output, failed=failed)


def _shell_result(text: str) -> tuple[str, bool | None]:
    try:
        result = json.loads(text)
    except ValueError:
        result = None

    match result:
        case {"exitCode": int(code)}:
            streams = (text_at(result, name) for name in ("output", "stdout", "stderr"))
            return "\n".join(streams), code != 0

    return text, None


def _edit_id(payload: Payload, path: str, cwd: str) -> str:
    """Two hooks report each edit: one has its lines, and the other takes context."""
    path = os.path.join(cwd, path)
    changed = os.stat(path).st_mtime_ns if os.path.isfile(path) else 0
    return call_fingerprint(f"edit/{changed}", {"path": path, "turn": payload.get("generation_id")})


AGENT = Cursor()
