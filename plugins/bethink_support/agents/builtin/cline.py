"""The VS Code extension runs hook files. The CLI loads `cline.js`, which sends like payloads."""

import json
import os

from bethink_support.agents import cline_messages as messages
from bethink_support.agents.contract import (
    MARK,
    Agent,
    Event,
    Instructions,
    OwnFile,
    Payload,
    Registration,
    Server,
    text_at,
)
from bethink_support.agents.javascript.plugin_file import plugin_file
from bethink_support.agents.report import Report
from bethink_support.agents.spool import HOOKED_VARIABLE

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path

    from bethink_support.agents.machine import Launch, Machine, Problem, RegisteredHook

_EXTENSION = "saoudrizwan.claude-dev"
_SERVERS = "settings/cline_mcp_settings.json"
_HOOKS = "TaskStart TaskResume UserPromptSubmit PreToolUse PostToolUse TaskComplete TaskCancel"
# From the first of these versions until the second, the extension drops a hook's context.
_WITHOUT_CONTEXT = [4], [4, 1, 20]


class Cline(Agent):
    name, title, programs = "cline", "Cline", ("cline",)
    instructions = Instructions("AGENTS.md", ".clinerules", ".clinerules/", ".cline/rules/")
    next_step = "In its VS Code extension, also switch hooks on in the settings."
    tools = messages.TOOLS

    def folder(self, machine: "Machine") -> "Path":
        return machine.path_in("CLINE_DIR", machine.home / ".cline")

    def registrations(self, machine: "Machine", launch: "Launch") -> list[Registration]:
        from dataclasses import replace

        # The extension's hooks are off at first, so the server counts on them only once they fire.
        variables = {name: v for name, v in launch.variables.items() if name != HOOKED_VARIABLE}
        launch = replace(launch, variables=variables)

        script = f"#!/bin/sh\n# {MARK}.\n{launch.hook_command}\n"
        free = [file for file, text in _hook_files(machine).items() if text is None or MARK in text]

        # Cline's hub starts the servers of all projects in the folder of the first one. From `/`,
        # a call goes to the project of the task that announced it, and never to another.
        server = launch.server("--folder", "/")
        shared = machine.path_in("CLINE_MCP_SETTINGS_PATH", self._data(machine) / _SERVERS)
        before_4_0 = machine.app_data / "Code/User/globalStorage" / _EXTENSION / _SERVERS
        settings = [shared, before_4_0] if before_4_0.is_file() else [shared]

        return [
            plugin_file(self.name, self.folder(machine) / "plugins", launch),
            *(OwnFile(file, script, executable=True) for file in free),
            *(Server(file, ("mcpServers", "bethink"), server) for file in settings),
        ]

    def transcripts(self, machine: "Machine") -> "Path":
        return machine.path_in("CLINE_SESSION_DATA_DIR", self._data(machine) / "sessions")

    def is_installed(self, machine: "Machine") -> bool:
        return super().is_installed(machine) or _has_the_extension(machine)

    def left_out(self, machine: "Machine") -> "Iterable[Problem]":
        for file, text in _hook_files(machine).items():
            if text is not None and "bethink-hook" not in text:
                problem = f"{file} is your own hook, so Bethink misses that event in VS Code"
                yield problem, "Have it pass its input to `bethink-hook --agent cline` too"

    def blockers(
        self, machine: "Machine", cwd: "Path", hooks: "list[RegisteredHook]"
    ) -> "Iterable[Problem]":
        return self.left_out(machine) if _has_the_extension(machine) else ()

    def sample_start(self, session: str, cwd: str) -> Payload:
        return {"hookName": "TaskStart", "taskId": session, "workspaceRoots": [cwd]}

    def events(self, payload: Payload) -> "Iterable[Event | None]":
        roots, session = payload.get("workspaceRoots"), text_at(payload, "taskId")
        cwd = text_at(roots[0]) if isinstance(roots, list) and roots else ""
        report = Report(self, session, cwd, subagent=text_at(payload, "plugin", "subagent"))

        # The CLI runs the hook files too, but names its events otherwise, as in `agent_start`.
        match payload.get("hookName"):
            case "TaskStart":
                yield report.start(text_at(payload, "plugin", "source") or "startup")
            case "TaskResume":
                yield report.start("resume")
            case "UserPromptSubmit":
                typed = messages.typed_text(text_at(payload, "userPromptSubmit", "prompt"))
                yield report.prompt("" if messages.is_scheduled(_manifest(session)) else typed)
            case "PreToolUse":
                yield _memory_call(payload, report)
            case "PostToolUse":
                yield from _after_tool(payload, report)
            case "TaskComplete":
                yield report.answer(text_at(payload, "taskComplete", "taskMetadata", "result"))
            case "TaskCancel":
                yield report.end("cancelled")
            case "SessionShutdown":
                yield report.end("exit")

    def takes_context(self, payload: Payload, event: Event) -> bool:
        if isinstance(plugin := payload.get("plugin"), dict):
            return not plugin.get("late")

        numbers = text_at(payload, "clineVersion").partition("-")[0].split(".")
        version = [int(number) for number in numbers if number.isdecimal()]
        return not _WITHOUT_CONTEXT[0] <= version < _WITHOUT_CONTEXT[1]

    def output(self, payload: Payload, context: str, notices: list[str]) -> object:
        if "plugin" in payload:  # as `hook.js` reads it
            return {"hookSpecificOutput": {"additionalContext": context}}

        return {"cancel": False, **({"contextModification": context} if context else {})}

    def _data(self, machine: "Machine") -> "Path":
        return machine.path_in("CLINE_DATA_DIR", self.folder(machine) / "data")


def _has_the_extension(machine: "Machine") -> bool:
    return any(machine.home.glob(f".*/extensions/{_EXTENSION}-*"))


def _hook_files(machine: "Machine") -> "dict[Path, str | None]":
    """Each with its text. Cline takes one file for an event, and that may be the user's own."""
    import subprocess

    folders = [machine.home / "Documents/Cline/Hooks"]
    # The extension asks a Linux desktop where the documents are, and makes its folder there.
    if machine.has_program("xdg-user-dir") and not machine.is_mac:
        told = subprocess.run(["xdg-user-dir", "DOCUMENTS"], capture_output=True).stdout.strip()
        other = machine.home / os.fsdecode(told) / "Cline/Hooks"
        folders = list(filter(os.path.isdir, [*folders, other])) or folders

    return {file: _text_of(file) for file in (f / name for f in folders for name in _HOOKS.split())}


def _text_of(file: "Path") -> str | None:
    try:
        return file.read_text("utf-8", "replace")
    except OSError:
        return "" if os.path.lexists(file) else None


def _manifest(session: str) -> object:
    """None for a task of the extension, whose id is not that of its session."""
    folder = os.path.expanduser("~/.cline")
    for variable, name in ("DIR", "data"), ("DATA_DIR", "sessions"), ("SESSION_DATA_DIR", session):
        folder = os.path.join(os.environ.get(f"CLINE_{variable}") or folder, name)

    try:
        with open(os.path.join(folder, f"{session}.json"), "rb") as file:
            return json.load(file)
    except (OSError, ValueError):
        return None


def _call_in(payload: Payload, key: str) -> tuple[str, Payload]:
    call = found if isinstance(found := payload.get(key), dict) else {}
    return text_at(call, "toolName") or text_at(call, "tool"), call


def _memory_call(payload: Payload, report: Report) -> Event | None:
    tool, call = _call_in(payload, "preToolUse")
    arguments = call.get("parameters")

    if tool == "use_mcp_tool" and isinstance(arguments, dict):  # before 4.0
        tool = f"{text_at(arguments, 'server_name')}__{text_at(arguments, 'tool_name')}"
        arguments = messages.decoded(arguments.get("arguments"))
    elif "plugin" not in payload and isinstance(arguments, dict):
        arguments = {name: messages.decoded(value) for name, value in arguments.items()}

    server, _, name = tool.partition("__")
    return report.memory_call(name, arguments) if server == "bethink" else None


def _after_tool(payload: Payload, report: Report) -> "Iterable[Event | None]":
    tool, call = _call_in(payload, "postToolUse")
    arguments, failed = call.get("parameters"), call.get("success") is False
    parts = messages.parts_of_call(tool, arguments, call.get("result"), failed)

    for standard, output, outcome in parts:
        yield report.tool(tool, standard, output=output, failed=outcome)

    if tool == messages.FINAL_TOOL and not failed:
        yield report.answer(text_at(arguments, "summary"))
    elif tool == messages.QUESTION_TOOL and not failed:
        reply = messages.typed_text(text_at(call, "result"))
        if reply and not messages.is_unattended(_manifest(text_at(payload, "taskId"))):
            options = (f"{n}. {text}" for n, text in enumerate(messages.options_of(arguments), 1))
            yield report.answer("\n".join([text_at(arguments, "question"), *options]))
            yield report.prompt(reply)


AGENT = Cline()
