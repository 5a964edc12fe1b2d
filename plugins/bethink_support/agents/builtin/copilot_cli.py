import json
import os
import time

from bethink_support.agents import copilot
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
from bethink_support.agents.report import Report

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path

    from bethink_support.agents.machine import Launch, Machine, Problem, RegisteredHook

# Each event, with the tools that it is limited to. Under these names its payloads have a shape of
# their own. Under Claude Code's names they would look like VS Code's, which reads this file too.
_HOOKS = {
    "sessionStart": "",
    "userPromptSubmitted": "",
    "preToolUse": "bethink-.*",
    "postToolUse": "|".join(copilot.TOOLS),
    "subagentStart": "",
    "preCompact": "",
    "agentStop": "",
    "sessionEnd": "",
}
_PROJECT_SETTINGS = [
    f"{folder}/settings{kind}.json"
    for folder in (".claude", ".github/copilot")
    for kind in ("", ".local")
]

_LONGEST_WAIT_SECONDS = 1
_TAIL_BYTES = 65_536


class CopilotCli(Agent):
    name, title, programs = "copilot-cli", "GitHub Copilot CLI", ("copilot",)
    instructions = Instructions(
        *("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md"),
        *(".github/copilot-instructions.md", ".github/instructions/"),
        nested=True,
        imports=True,
    )
    tools, arguments = copilot.TOOLS, copilot.ARGUMENTS
    postpones_context = True

    def folder(self, machine: "Machine") -> "Path":
        return machine.path_in("COPILOT_HOME", machine.home / ".copilot")

    def registrations(self, machine: "Machine", launch: "Launch") -> list[Registration]:
        folder, hooks = self.folder(machine), {}

        for event, matcher in _HOOKS.items():
            seconds = START_TIMEOUT_SECONDS if event == "sessionStart" else TIMEOUT_SECONDS
            hook = {"type": "command", "bash": launch.hook_command, "timeoutSec": seconds}
            hooks[event] = hook | ({"matcher": matcher} if matcher else {})

        server = {"type": "stdio", **launch.server(), "tools": ["*"]}
        return [
            Hooks(folder / "hooks/bethink.json", hooks, {"version": 1}),
            Server(folder / "mcp-config.json", ("mcpServers", "bethink"), server),
        ]

    def transcripts(self, machine: "Machine") -> "Path":
        return self.folder(machine) / "session-state"

    def blockers(
        self, machine: "Machine", cwd: "Path", hooks: "list[RegisteredHook]"
    ) -> "Iterable[Problem]":
        project = [machine.checkout(cwd) / name for name in _PROJECT_SETTINGS]
        own, user = (
            self.folder(machine) / name for name in ("hooks/bethink.json", "settings.json")
        )

        for files in ([own], [user, *project]):
            file, value = machine.in_force(files, "disableAllHooks")
            if value is True:
                yield machine.blocked(self.name, "disableAllHooks", file)

    def sample_start(self, session: str, cwd: str) -> Payload:
        return {"sessionId": session, "timestamp": 0, "cwd": cwd, "source": "new"}

    def events(self, payload: Payload) -> "Iterable[Event | None]":
        """Its payloads do not name their event. VS Code's do, and give the time as a text."""
        if not isinstance(payload.get("timestamp"), int):
            return

        report = self._report(payload)

        match payload:
            case {"toolName": str(tool), "toolResult": _}:
                yield _after_tool(tool, payload, report)
            case {"toolName": str(tool)} if tool.startswith("bethink-") and "error" not in payload:
                arguments = copilot.arguments_of(tool, payload.get("toolArgs"))
                yield report.memory_call(tool.removeprefix("bethink-"), arguments)
            case {"prompt": str(prompt)}:
                yield report.prompt(copilot.typed_text(prompt))
            case {"stopReason": _} if not _subagent(payload):
                _await_own_row(_transcript(payload), payload["timestamp"])
                yield report.answer("")  # only the transcript has its text
            case {"agentName": _} if "stopReason" not in payload:
                yield report.start()
            case {"trigger": _}:
                yield report.start("compact")
            case {"source": str(source)}:  # it does not keep the brief with a session
                yield report.start(source, has_lost_context=source == "resume")
            case {"reason": str(reason)} if not _subagent(payload):
                yield report.end(reason)

    def takes_context(self, payload: Payload, event: Event) -> bool:
        return "trigger" not in payload and event["kind"] not in ("memory_call", "answer", "end")

    def takes_notices(self, payload: Payload) -> bool:
        return True

    def output(self, payload: Payload, context: str, notices: list[str]) -> object:
        lines = [{"type": "progress", "message": notice} for notice in notices]
        if context:
            lines.append({"additionalContext": context})

        return "\n".join(map(json.dumps, lines)) or None

    def _report(self, payload: Payload) -> Report:
        return Report(
            self,
            text_at(payload, "parentAgentId") or text_at(payload, "sessionId"),
            text_at(payload, "cwd"),
            subagent=_subagent(payload),
            transcript=_transcript(payload),
        )


def _after_tool(tool: str, payload: Payload, report: Report) -> Event | None:
    if text_at(payload, "toolResult", "resultType") not in ("success", ""):
        return None

    text = text_at(payload, "toolResult", "textResultForLlm")
    output, failed = copilot.shell_result(text) if tool == "bash" else ("", False)
    arguments = copilot.arguments_of(tool, payload.get("toolArgs"))
    return report.tool(tool, arguments, id=copilot.step_id(payload), output=output, failed=failed)


def _subagent(payload: Payload) -> str:
    """Older versions give it only a name."""
    name = text_at(payload, "agentName")
    return text_at(payload, "agentId") or (name and f"{name}/{payload['timestamp']}")


def _transcript(payload: Payload) -> str:
    """Only some of its payloads name it."""
    folder = os.path.expanduser(os.environ.get("COPILOT_HOME") or "~/.copilot")
    usual = os.path.join(folder, "session-state", text_at(payload, "sessionId"), "events.jsonl")
    return text_at(payload, "transcriptPath") or usual


def _await_own_row(transcript: str, timestamp: object) -> None:
    """It writes rows a tenth of a second late. This hook's own row follows the answer's."""
    until = time.monotonic() + _LONGEST_WAIT_SECONDS
    own = f'"timestamp":{timestamp}'.encode()

    while time.monotonic() < until:
        if any(own in row and b'"agentStop"' in row for row in _last_rows(transcript)):
            return
        time.sleep(0.01)


def _last_rows(transcript: str) -> list[bytes]:
    if not os.path.isfile(transcript):
        return []

    with open(transcript, "rb") as file:
        file.seek(max(os.path.getsize(transcript) - _TAIL_BYTES, 0))
        return file.readlines()


AGENT = CopilotCli()
