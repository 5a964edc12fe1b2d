import os

from bethink_support.agents import qwen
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
from bethink_support.agents.report import Report

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path

    from bethink_support.agents.machine import Launch, Machine, Problem, RegisteredHook


class QwenCode(ClaudeStyleAgent):
    name, title, programs = "qwen-code", "Qwen Code", ("qwen",)
    instructions = Instructions(
        "QWEN.md", "AGENTS.md", ".qwen/QWEN.local.md", ".qwen/rules/", imports=True
    )
    hooks = {
        "SessionStart": "",
        "UserPromptSubmit": "",
        "PreToolUse": "^mcp__bethink__",
        "PostToolUse": "^(read_file|write_file|edit|notebook_edit|run_shell_command)$",
        "PostToolUseFailure": "^run_shell_command$",
        "Stop": "",
        "SessionEnd": "",
    }
    tools = qwen.TOOLS
    notices_at_answers = True
    # Older versions know only milliseconds, and newer ones take 1000 or more for those.
    timeout_units_per_second = 1000

    def folder(self, machine: "Machine") -> "Path":
        return machine.path_in("QWEN_HOME", machine.home / ".qwen")

    def registrations(self, machine: "Machine", launch: "Launch") -> list[Registration]:
        settings = self.folder(machine) / "settings.json"

        return [
            Hooks(settings, self.hook_groups(launch.hook_command)),
            Server(settings, ("mcpServers", "bethink"), launch.server()),
        ]

    def transcripts(self, machine: "Machine") -> "Path":
        return machine.path_in("QWEN_RUNTIME_DIR", self.folder(machine)) / "projects"

    def events(self, payload: Payload) -> "Iterable[Event | None]":
        report, name = self.report(payload), payload.get("hook_event_name")

        if name == "SessionStart":
            # It keeps the brief in the system prompt, which a resumed session makes anew.
            source = text_at(payload, "source")
            yield report.start(source, has_lost_context=source == "resume")
        elif name == "UserPromptSubmit":
            yield self._prompt(payload, report)
        else:
            # Its built-in subagents drop what SubagentStart gives, but not what a tool's hook does.
            if payload.get("agent_id") and name in ("PostToolUse", "PostToolUseFailure"):
                yield report.unannounced_start(text_at(payload, "agent_id"))
            yield from super().events(payload)

    def takes_notices(self, payload: Payload) -> bool:
        return payload.get("hook_event_name") == "Stop"

    def before_tool(self, payload: Payload, report: Report) -> Event | None:
        """It sends no id with the call itself."""
        return super().before_tool({**payload, "tool_use_id": ""}, report)

    def after_tool(self, payload: Payload, report: Report) -> Event | None:
        tool, failed = text_at(payload, "tool_name"), "error" in payload
        output = qwen.shell_output(
            text_at(payload, "error") or text_at(payload, "tool_response", "llmContent")
        )
        if tool == qwen.SHELL and failed and output is None:
            return None

        return report.tool(
            tool,
            payload.get("tool_input"),
            id=text_at(payload, "tool_call_id") or text_at(payload, "tool_use_id"),
            output=output or "",
            failed=failed,
            original=text_at(payload, "tool_response", "returnDisplay", "originalContent") or None,
        )

    def blockers(
        self, machine: "Machine", cwd: "Path", hooks: "list[RegisteredHook]"
    ) -> "Iterable[Problem]":
        system = machine.system(self.name, "QwenCode") / "settings.json"
        managed = machine.path_in("QWEN_CODE_SYSTEM_SETTINGS_PATH", system)
        defaults = managed.with_name("system-defaults.json")
        defaults = machine.path_in("QWEN_CODE_SYSTEM_DEFAULTS_PATH", defaults)
        own = [folder / "settings.json" for folder in (self.folder(machine), cwd / ".qwen")]

        file, value = machine.in_force([defaults, *own, managed], "disableAllHooks")
        if value is True:
            yield machine.blocked(self.name, "disableAllHooks", file)

        yield from machine.server_filters(self.name, [defaults, *own, managed])

        for name in ("QWEN_CODE_SIMPLE", "QWEN_CODE_SAFE_MODE"):
            if os.environ.get(name, "").lower() in ("1", "true", "yes", "on"):
                yield machine.blocked(self.name, name, None)

    def _prompt(self, payload: Payload, report: Report) -> Event | None:
        """The event also comes with tool results, and when the client urges the model on."""
        submitted = text_at(payload, "submitted_prompt")
        text = qwen.typed_text(text_at(payload, "prompt"), submitted)

        # Vim mode and editors do not say what was submitted.
        return report.prompt(text, is_certain=bool(submitted)) if text.strip() else None


AGENT = QwenCode()
