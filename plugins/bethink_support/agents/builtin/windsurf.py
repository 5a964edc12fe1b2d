from bethink_support.agents.contract import Agent, Registration, Server

TYPE_CHECKING = False

if TYPE_CHECKING:
    from pathlib import Path

    from bethink_support.agents.machine import Launch, Machine


class Windsurf(Agent):
    name, title, programs = "windsurf", "Windsurf", ("windsurf",)

    def folder(self, machine: "Machine") -> "Path":
        return machine.home / ".codeium/windsurf"

    def registrations(self, machine: "Machine", launch: "Launch") -> list[Registration]:
        file = self.folder(machine) / "mcp_config.json"
        # The folder that it was launched in need not be that of the window which calls.
        return [Server(file, ("mcpServers", "bethink"), launch.server("--folder", "~"))]


AGENT = Windsurf()
