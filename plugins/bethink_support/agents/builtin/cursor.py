from bethink_support.agents.contract import Agent, Registration, Server

TYPE_CHECKING = False

if TYPE_CHECKING:
    from pathlib import Path

    from bethink_support.agents.machine import Launch, Machine


class Cursor(Agent):
    name, title, programs = "cursor", "Cursor", ("cursor", "cursor-agent")

    def folder(self, machine: "Machine") -> "Path":
        return machine.home / ".cursor"

    def registrations(self, machine: "Machine", launch: "Launch") -> list[Registration]:
        server = launch.server("--folder", "${workspaceFolder}")  # it starts it in the home folder
        return [Server(self.folder(machine) / "mcp.json", ("mcpServers", "bethink"), server)]


AGENT = Cursor()
