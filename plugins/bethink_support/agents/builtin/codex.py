import re

from bethink_support.agents.claude_style import ClaudeStyleAgent
from bethink_support.agents.contract import (
    Hooks,
    Instructions,
    Payload,
    Registration,
    Server,
    text_at,
)
from bethink_support.agents.prompts import codex_typed_text

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path

    from bethink_support.agents.machine import Launch, Machine, Problem, RegisteredHook

# It starts an MCP server without the user's environment.
_FORWARDED = "BETHINK_HOME BETHINK_CONFIG XDG_DATA_HOME XDG_CONFIG_HOME XDG_CACHE_HOME HF_HOME"


class Codex(ClaudeStyleAgent):
    name, title, programs = "codex", "Codex", ("codex",)
    instructions = Instructions(
        "AGENTS.override.md", "AGENTS.md", unless={"AGENTS.md": ("AGENTS.override.md",)}
    )
    next_step = "Then trust the hooks with /hooks. Until you do, it skips them in silence."
    hooks = {
        "SessionStart": "",
        "UserPromptSubmit": "",
        "PostToolUse": "Bash|apply_patch",
        "SubagentStart": "",
        "Stop": "",
        "SessionEnd": "",
    }

    def folder(self, machine: "Machine") -> "Path":
        return machine.path_in("CODEX_HOME", machine.home / ".codex")

    def registrations(self, machine: "Machine", launch: "Launch") -> list[Registration]:
        folder = self.folder(machine)
        forwarded = list(dict.fromkeys([*_FORWARDED.split(), *launch.config_variables()]))
        server = {**launch.server(), "env_vars": forwarded}

        return [
            Hooks(folder / "hooks.json", self.hook_groups(launch.hook_command)),
            Server(folder / "config.toml", ("mcp_servers", "bethink"), server),
        ]

    def transcripts(self, machine: "Machine") -> "Path":
        return self.folder(machine) / "sessions"

    def typed_text(self, payload: Payload) -> str:
        return codex_typed_text(text_at(payload, "prompt"))

    def outcome(self, payload: Payload) -> tuple[str, bool | None]:
        """It gives a command's output, but no exit code."""
        return text_at(payload, "tool_response"), None if payload.get(
            "tool_name"
        ) == "Bash" else False

    def blockers(
        self, machine: "Machine", cwd: "Path", hooks: "list[RegisteredHook]"
    ) -> "Iterable[Problem]":
        user, system = self.folder(machine) / "config.toml", machine.system(self.name)
        root, requirements = machine.checkout(cwd), system / "requirements.toml"
        folders = [each for each in (*reversed(cwd.parents), cwd) if each.is_relative_to(root)]

        levels = [machine.value(user, "projects", str(each), "trust_level") for each in folders]
        project = [folder / ".codex/config.toml" for folder in folders if "trusted" in levels]
        managed = [system / "managed_config.toml", requirements]
        files = [system / "config.toml", user, *project, *managed]

        for key in ("hooks", "codex_hooks"):  # the second is its former name
            file, value = machine.in_force(files, "features", key)
            if value is False:
                yield machine.blocked(self.name, f"features.{key} = false", file)
            if value is not None:
                break

        if machine.value(requirements, "allow_managed_hooks_only") is True:
            yield machine.blocked(self.name, "allow_managed_hooks_only", requirements)

        if skipped := ", ".join(hook.event for hook in hooks if not self._runs(machine, hook)):
            problem = f"codex skips hooks that are untrusted or switched off: {skipped}"
            yield problem, "Start Codex, and trust and enable Bethink's hooks with /hooks"

    def _runs(self, machine: "Machine", hook: "RegisteredHook") -> bool:
        user, file = self.folder(machine) / "config.toml", self.folder(machine) / "hooks.json"
        event = re.sub(r"\B([A-Z])", r"_\1", hook.event).lower()
        names = (file, file.parent.resolve() / file.name, file.resolve())
        keys = [("hooks", "state", f"{name}:{event}:{hook.group}:{hook.place}") for name in names]

        is_off = any(machine.value(user, *key, "enabled") is False for key in keys)
        return not is_off and any(machine.value(user, *key, "trusted_hash") for key in keys)


AGENT = Codex()
