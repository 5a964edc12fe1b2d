from bethink_support.agents.contract import Agent, Registration, Server

TYPE_CHECKING = False

if TYPE_CHECKING:
    from pathlib import Path

    from bethink_support.agents.machine import Launch, Machine


class ClaudeDesktop(Agent):
    name, title, programs = "claude-desktop", "Claude Desktop", ("claude-desktop",)

    def folder(self, machine: "Machine") -> "Path":
        return machine.app_data / "Claude"

    def registrations(self, machine: "Machine", launch: "Launch") -> list[Registration]:
        file = self.folder(machine) / "claude_desktop_config.json"
        # One server answers all of its chats, so the folder that it starts in means nothing.
        return [Server(file, ("mcpServers", "bethink"), launch.server("--folder", "~"))]


AGENT = ClaudeDesktop()
