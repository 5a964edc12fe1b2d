from bethink_support.agents.contract import Agent, Registration, Server

TYPE_CHECKING = False

if TYPE_CHECKING:
    from pathlib import Path

    from bethink_support.agents.machine import Launch, Machine


class VsCode(Agent):
    name, title, programs = "vscode", "VS Code", ("code",)

    def folder(self, machine: "Machine") -> "Path":
        usual = machine.path_in("VSCODE_APPDATA", machine.app_data) / "Code"
        portable = machine.path_in("VSCODE_PORTABLE", usual)
        return usual if portable == usual else portable / "user-data"

    def registrations(self, machine: "Machine", launch: "Launch") -> list[Registration]:
        # Its roots name the folder. ${workspaceFolder} would be an error in a window without one.
        server = {"type": "stdio", **launch.server()}
        return [Server(self.folder(machine) / "User/mcp.json", ("servers", "bethink"), server)]


AGENT = VsCode()
