from bethink_support.agents.contract import Agent, Registration, Server

TYPE_CHECKING = False

if TYPE_CHECKING:
    from pathlib import Path

    from bethink_support.agents.machine import Launch, Machine


class Zed(Agent):
    name, title, programs = "zed", "Zed", ("zeditor",)  # `zed` is also the daemon of ZFS

    def folder(self, machine: "Machine") -> "Path":
        return (machine.home / ".config" if machine.is_mac else machine.config) / "zed"

    def registrations(self, machine: "Machine", launch: "Launch") -> list[Registration]:
        file = self.folder(machine) / "settings.json"
        return [Server(file, ("context_servers", "bethink"), launch.server())]


AGENT = Zed()
