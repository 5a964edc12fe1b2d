import os

from bethink_support.agents import opencode
from bethink_support.agents.claude_style import ClaudeStyleAgent
from bethink_support.agents.contract import (
    Event,
    Instructions,
    Payload,
    Registration,
    Server,
    text_at,
)
from bethink_support.agents.javascript.plugin_file import plugin_file
from bethink_support.agents.prompts import worded_question
from bethink_support.agents.report import Report

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path

    from bethink_support.agents.machine import Launch, Machine, Problem, RegisteredHook

# Where opencode 1 and 2 keep an MCP server. The first reads both.
_FLAT, _NESTED = ("mcp", "bethink"), ("mcp", "servers", "bethink")


class Opencode(ClaudeStyleAgent):
    name = title = "opencode"
    programs = ("opencode",)
    instructions = Instructions(
        "AGENTS.md", "CLAUDE.md", unless={"CLAUDE.md": ("AGENTS.md",)}, nested=True
    )
    tools, arguments = opencode.TOOLS, opencode.ARGUMENTS

    def folder(self, machine: "Machine") -> "Path":
        return machine.path_in("OPENCODE_CONFIG_DIR", machine.config / "opencode")

    def registrations(self, machine: "Machine", launch: "Launch") -> list[Registration]:
        command = [launch.bethink, "mcp"]
        entry = {"type": "local", "command": command, "environment": launch.variables}
        plugin = plugin_file(self.name, self.folder(machine) / "plugins", launch)
        return [plugin, *(Server(*place, entry) for place in self._server_places(machine))]

    def transcripts(self, machine: "Machine") -> "Path":
        data = machine.path_in("XDG_DATA_HOME", machine.home / ".local/share") / "opencode"
        return data / (os.environ.get("OPENCODE_DB") or "opencode.db")

    def _server_places(self, machine: "Machine") -> "Iterable[tuple[Path, tuple[str, ...]]]":
        """Where our entry is already, or else its place in the file that overrides the other."""
        plain, commented = (self.folder(machine) / f"opencode.{end}" for end in ("json", "jsonc"))
        places = [(file, keys) for file in (plain, commented) for keys in (_FLAT, _NESTED)]
        if taken := [(file, keys) for file, keys in places if machine.value(file, *keys)]:
            return taken

        file = commented if commented.exists() else plain
        servers = machine.value(file, "mcp", "servers")
        # In the flat shape, this could be a server that is called "servers".
        is_nested = isinstance(servers, dict) and not text_at(servers, "type")
        return [(file, _NESTED if is_nested else _FLAT)]

    def blockers(
        self, machine: "Machine", cwd: "Path", hooks: "list[RegisteredHook]"
    ) -> "Iterable[Problem]":
        if os.environ.get("OPENCODE_PURE", "").lower() in ("1", "true"):
            yield machine.blocked(self.name, "OPENCODE_PURE", None)

    def events(self, payload: Payload) -> "Iterable[Event | None]":
        if payload.get("tool_name") == "question":
            return _replies(payload, self.report(payload))

        # A command can name a folder to run in.
        if folder := text_at(payload, "tool_input", "workdir"):
            cwd = text_at(payload, "cwd")
            payload = {**payload, "cwd": os.path.join(cwd, folder), "launch_folder": cwd}

        return super().events(payload)

    def launch_folder(self, payload: Payload) -> str:
        return text_at(payload, "launch_folder")

    def typed_text(self, payload: Payload) -> str:
        return opencode.typed_text(text_at(payload, "prompt"))

    def after_tool(self, payload: Payload, report: Report) -> Event | None:
        response = payload.get("tool_response")
        if (outcome := opencode.outcome(text_at(response, "output"), response)) is None:
            return None

        name, id = text_at(payload, "tool_name"), text_at(payload, "tool_use_id")
        arguments = payload.get("tool_input")
        return report.tool(name, arguments, id=id, output=outcome[0], failed=outcome[1])


def _replies(payload: Payload, report: Report) -> "Iterable[Event | None]":
    """Each of the agent's questions ends a turn, and the user's reply starts the next."""
    match payload:
        case {"tool_input": {"questions": list(asked)}, "tool_response": {"answers": list(said)}}:
            for question, reply in zip(asked, opencode.replies(said), strict=False):
                if reply:
                    yield report.answer(worded_question(question))
                    yield report.prompt(reply)


AGENT = Opencode()
