import os
import re

from bethink_support.agents.contract import Event, Payload, Registration, Server, text_at
from bethink_support.agents.javascript.base import JavaScriptAgent
from bethink_support.agents.prompts import worded_question
from bethink_support.agents.report import Report

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path

    from bethink_support.agents.machine import Launch, Machine, Problem, RegisteredHook

# Where opencode 1 and 2 keep an MCP server. The first reads both.
_FLAT, _NESTED = ("mcp", "bethink"), ("mcp", "servers", "bethink")


class Opencode(JavaScriptAgent):
    name = title = "opencode"
    programs = ("opencode",)
    tools = {"bash": "Bash", "read": "Read", "write": "Write", "edit": "Edit"}
    arguments = {
        "filePath": "file_path",
        "oldString": "old_string",
        "newString": "new_string",
        "patchText": "command",
    }

    def folder(self, machine: "Machine") -> "Path":
        return machine.path_in("OPENCODE_CONFIG_DIR", machine.config / "opencode")

    def registrations(self, machine: "Machine", launch: "Launch") -> list[Registration]:
        entry: dict[str, object] = {"type": "local", "command": [launch.bethink, "mcp"]}
        if launch.variables:
            entry["environment"] = launch.variables

        servers = [Server(file, keys, entry) for file, keys in self._server_places(machine)]
        return [self.plugin(self.folder(machine) / "plugins", launch), *servers]

    def _server_places(self, machine: "Machine") -> "list[tuple[Path, tuple[str, ...]]]":
        """Where our entry is already, or else its place in the file that overrides the other."""
        plain, commented = (self.folder(machine) / f"opencode.{end}" for end in ("json", "jsonc"))
        places = [(file, keys) for file in (plain, commented) for keys in (_FLAT, _NESTED)]
        if taken := [(file, keys) for file, keys in places if machine.value(file, *keys)]:
            return taken[-1:]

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
        """`opencode run` puts quotes around its argument, and adds its input on the next line."""
        prompt = text_at(payload, "prompt")
        quoted = re.match(r'"((?:\\"|[^"])*)"(?=\n|$)', prompt)
        return quoted[1].replace('\\"', '"') + prompt[quoted.end() :] if quoted else prompt

    def outcome(self, payload: Payload) -> tuple[str, bool | None]:
        """A tool that fails is not reported at all, but a command is. A timeout has no code."""
        response = payload.get("tool_response")
        failed = isinstance(response, dict) and response.get("exit", 0) != 0
        output = text_at(response, "output").removeprefix("(no output)")
        return re.sub(r"</?shell_metadata>", "", output), failed

    def after_tool(self, payload: Payload, report: Report) -> Event | None:
        output = text_at(payload, "tool_response", "output")
        is_a_folder = output.partition("\n")[2].startswith("<type>directory</type>")
        was_stopped = output.endswith("User aborted the command\n</shell_metadata>")
        return None if is_a_folder or was_stopped else super().after_tool(payload, report)


def _replies(payload: Payload, report: Report) -> "Iterable[Event | None]":
    """Each of the agent's questions ends a turn, and the user's reply starts the next."""
    match payload:
        case {"tool_input": {"questions": list(asked)}, "tool_response": {"answers": list(said)}}:
            for question, choices in zip(asked, said, strict=False):
                if reply := ", ".join(choices).replace(" (Recommended)", ""):
                    yield report.answer(worded_question(question))
                    yield report.prompt(reply)


AGENT = Opencode()
