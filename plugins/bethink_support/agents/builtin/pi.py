from bethink_support.agents import pi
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
from bethink_support.agents.report import Report

TYPE_CHECKING = False

if TYPE_CHECKING:
    from pathlib import Path

    from bethink_support.agents.machine import Launch, Machine


class Pi(ClaudeStyleAgent):
    name = title = "pi"
    instructions = Instructions(
        *("AGENTS.override.md", "AGENTS.md", "CLAUDE.md"),
        unless={
            "AGENTS.md": ("AGENTS.override.md",),
            "CLAUDE.md": ("AGENTS.override.md", "AGENTS.md"),
        },
    )
    tools, arguments = pi.TOOLS, {"oldText": "old_string", "newText": "new_string"}
    # No `programs`, as other programs are called pi too.

    def folder(self, machine: "Machine") -> "Path":
        return machine.path_in("PI_CODING_AGENT_DIR", machine.home / ".pi/agent")

    def registrations(self, machine: "Machine", launch: "Launch") -> list[Registration]:
        file, keys = self.folder(machine) / "mcp.json", ("mcpServers", "bethink")
        entry = launch.server()

        # By default, pi does not tell the model of a server's tools.
        entry["exposure"] = machine.value(file, *keys, "exposure") or "direct"
        plugin = plugin_file(self.name, self.folder(machine) / "extensions", launch)
        return [plugin, Server(file, keys, entry)]

    def transcripts(self, machine: "Machine") -> "Path":
        return machine.path_in("PI_CODING_AGENT_SESSION_DIR", self.folder(machine) / "sessions")

    def takes_notices(self, payload: Payload) -> bool:
        return payload.get("has_ui") is True

    def typed_text(self, payload: Payload) -> str:
        return pi.typed_text(text_at(payload, "prompt"))

    def before_tool(self, payload: Payload, report: Report) -> Event | None:
        tool = text_at(payload, "tool_name").removeprefix("mcp__bethink__").replace("_", "-")
        return report.memory_call(tool, payload.get("tool_input"))

    def after_tool(self, payload: Payload, report: Report) -> Event | None:
        response, text = payload.get("tool_response"), text_at(payload, "tool_response", "output")
        failed = isinstance(response, dict) and bool(response.get("isError"))
        if (output := pi.failed_output(text) if failed else text) is None:
            return None

        arguments = pi.standard_arguments(payload.get("tool_input"))
        return report.tool(text_at(payload, "tool_name"), arguments, output=output, failed=failed)


AGENT = Pi()
