import os

from bethink_support.agents.claude_style import ClaudeStyleAgent
from bethink_support.agents.contract import (
    Event,
    Hooks,
    Instructions,
    Payload,
    Registration,
    Server,
    text_at,
)

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path

    from bethink_support.agents.machine import Launch, Machine, Problem, RegisteredHook


class ClaudeCode(ClaudeStyleAgent):
    name, title, programs = "claude-code", "Claude Code", ("claude",)
    # Without a CLAUDE.md it may load AGENTS.md, but not in every version or with every provider.
    instructions = Instructions(
        *("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", ".claude/rules/"),
        nested=True,
        imports=True,
    )
    next_step = "It asks once before it uses each of Bethink's tools."
    hooks = {
        "SessionStart": "",
        "UserPromptSubmit": "",
        "PreToolUse": "mcp__.*bethink__.*",
        "PostToolUse": "Read|Write|Edit|MultiEdit|NotebookEdit|Bash",
        "PostToolUseFailure": "Bash",
        "SubagentStart": "",
        "Stop": "",
        "SessionEnd": "",
    }

    def folder(self, machine: "Machine") -> "Path":
        return machine.path_in("CLAUDE_CONFIG_DIR", machine.home / ".claude")

    def registrations(self, machine: "Machine", launch: "Launch") -> list[Registration]:
        servers = _servers_file(machine)

        return [
            Hooks(self.folder(machine) / "settings.json", self.hook_groups(launch.hook_command)),
            Server(servers, ("mcpServers", "bethink"), {"type": "stdio", **launch.server()}),
        ]

    def transcripts(self, machine: "Machine") -> "Path":
        return self.folder(machine) / "projects"

    def events(self, payload: Payload) -> "Iterable[Event | None]":
        return () if _is_from_another_client(payload) else super().events(payload)

    def launch_folder(self, payload: Payload) -> str:
        return os.environ.get("CLAUDE_PROJECT_DIR", "")

    def blockers(
        self, machine: "Machine", cwd: "Path", hooks: "list[RegisteredHook]"
    ) -> "Iterable[Problem]":
        user, system = (
            self.folder(machine) / "settings.json",
            machine.system(self.name, "ClaudeCode"),
        )
        managed = [system / "managed-settings.json"]
        managed += sorted(system.glob("managed-settings.d/*.json"))
        project = [cwd / ".claude/settings.json"]
        project += [top / ".claude/settings.local.json" for top in (machine.checkout(cwd), cwd)]

        # A project cannot switch on what the user has switched off.
        for files in ([user], project, managed):
            file, value = machine.in_force(files, "disableAllHooks")
            if value is True:
                yield machine.blocked(self.name, "disableAllHooks", file)

        for key in ("allowManagedHooksOnly", "strictPluginOnlyCustomization"):
            file, value = machine.in_force(managed, key)
            if value is True or (isinstance(value, list) and "hooks" in value):
                yield machine.blocked(self.name, key, file)

        for name in ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"):
            file, value = machine.in_force([user, *managed], "env", name)
            if str(value if file else os.environ.get(name)).lower() in ("1", "true", "yes", "on"):
                yield machine.blocked(self.name, name, file)

        servers, root = _servers_file(machine), str(machine.checkout(cwd))
        if "bethink" in (machine.value(servers, "projects", root, "disabledMcpServers") or ()):
            yield machine.server_is_off(self.name, "disabledMcpServers", servers)


def _servers_file(machine: "Machine") -> "Path":
    return machine.path_in("CLAUDE_CONFIG_DIR", machine.home) / ".claude.json"


def _is_from_another_client(payload: Payload) -> bool:
    """Cursor, VS Code and Copilot CLI also run the hooks in Claude Code's settings and plugins.

    The environment does not tell, as Claude Code inherits that of an editor in which it runs.
    """
    if "cursor_version" in payload or "conversation_id" in payload:
        return True

    # The other two date every payload. Should Claude Code ever do so, its transcript still tells.
    above_the_transcript = text_at(payload, "transcript_path").split("/")[-3:-2]
    return "timestamp" in payload and above_the_transcript != ["projects"]


AGENT = ClaudeCode()
