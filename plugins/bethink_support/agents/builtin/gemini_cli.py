import os

from bethink_support.agents import gemini_session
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
from bethink_support.agents.events import gemini_shell_result, leaves_a_trail
from bethink_support.agents.prompts import gemini_typed_text
from bethink_support.agents.report import Report

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path

    from bethink_support.agents.machine import Launch, Machine, Problem, RegisteredHook


class GeminiCli(ClaudeStyleAgent):
    name, title, programs = "gemini-cli", "Gemini CLI", ("gemini",)
    instructions = Instructions("GEMINI.md", nested=True, imports=True)
    next_step = "Hooks and tools run only in folders that you trust."
    hooks = {
        "SessionStart": "",
        "BeforeAgent": "",
        "BeforeTool": "mcp_bethink_.*|^invoke_agent$",
        "AfterTool": "read_file|write_file|replace|run_shell_command",
        "AfterAgent": "",
        "SessionEnd": "",
    }
    event_names = {
        "BeforeAgent": "UserPromptSubmit",
        "BeforeTool": "PreToolUse",
        "AfterTool": "PostToolUse",
        "AfterAgent": "Stop",
    }
    timeout_units_per_second = 1000

    def folder(self, machine: "Machine") -> "Path":
        return machine.path_in("GEMINI_CLI_HOME", machine.home) / ".gemini"

    def registrations(self, machine: "Machine", launch: "Launch") -> list[Registration]:
        settings = self.folder(machine) / "settings.json"

        return [
            Hooks(settings, self.hook_groups(launch.hook_command)),
            Server(settings, ("mcpServers", "bethink"), launch.server()),
        ]

    def transcripts(self, machine: "Machine") -> "Path":
        return self.folder(machine) / "tmp"

    def events(self, payload: Payload) -> "Iterable[Event | None]":
        """It has no hook for the start of a subagent, nor for the end of a compaction."""
        name, transcript = payload.get("hook_event_name"), text_at(payload, "transcript_path")
        tool, arguments = text_at(payload, "tool_name"), payload.get("tool_input")

        if _delegates(payload):
            subagent = text_at(arguments, "agent_name")
            if gemini_session.is_local_subagent(subagent, text_at(payload, "cwd")):
                started = {**payload, "agent_id": f"{subagent}-{os.urandom(6).hex()}"}
                yield self.report(started).start()
            return

        if name == "AfterTool":
            subagent = gemini_session.subagent_calling(tool, arguments, transcript)
            payload = {**payload, "agent_id": subagent}

        is_heard = name in ("BeforeAgent", "AfterTool") and not payload.get("agent_id")
        if is_heard and (compaction := gemini_session.last_compaction(transcript)):
            yield self.report(payload).unannounced_start(compaction, "compact")

        yield from super().events(payload)

    def output(self, payload: Payload, context: str, notices: list[str]) -> object:
        """A subagent can only be given context as a part of its task."""
        arguments = payload.get("tool_input")
        if not (context and _delegates(payload) and isinstance(arguments, dict)):
            return super().output(payload, context, notices)

        task = {**arguments, "prompt": f"{text_at(arguments, 'prompt')}\n\n{context}"}
        return {"hookSpecificOutput": {"hookEventName": "BeforeTool", "tool_input": task}}

    def typed_text(self, payload: Payload) -> str:
        return gemini_typed_text(text_at(payload, "prompt"))

    def answer_text(self, payload: Payload) -> str:
        return text_at(payload, "prompt_response")

    def outcome(self, payload: Payload) -> tuple[str, bool | None]:
        if payload.get("tool_name") != "run_shell_command":
            return "", False

        return gemini_shell_result(text_at(payload, "tool_response", "llmContent"))

    def after_tool(self, payload: Payload, report: Report) -> Event | None:
        """An error means that the tool did not run."""
        response = payload.get("tool_response")
        has_error = isinstance(response, dict) and response.get("error")
        if has_error and leaves_a_trail(text_at(payload, "tool_name")):
            return None

        return super().after_tool(payload, report)

    def blockers(
        self, machine: "Machine", cwd: "Path", hooks: "list[RegisteredHook]"
    ) -> "Iterable[Problem]":
        def named(variable: str, default: "Path") -> "Path":
            return machine.path_in(f"GEMINI_CLI_{variable}_PATH", default)

        user, system = self.folder(machine), machine.system(self.name, "GeminiCli")
        managed = named("SYSTEM_SETTINGS", system / "settings.json")
        defaults = named("SYSTEM_DEFAULTS", managed.with_name("system-defaults.json"))
        files = [defaults, user / "settings.json", cwd / ".gemini/settings.json", managed]

        file, value = machine.in_force(files, "hooksConfig", "enabled")
        if value is False:
            yield machine.blocked(self.name, "hooksConfig.enabled = false", file)

        for file in dict.fromkeys(files):
            disabled = machine.value(file, "hooksConfig", "disabled")
            if isinstance(disabled, list) and any(hook.command in disabled for hook in hooks):
                yield machine.blocked(self.name, "an entry in hooksConfig.disabled", file)

        yield from machine.server_filters(self.name, files)

        trust_file = named("TRUSTED_FOLDERS", user / "trustedFolders.json")
        rules = (machine.value(trust_file, str(folder)) for folder in (cwd, *cwd.parents))
        asks = machine.in_force(files, "security", "folderTrust", "enabled")[1] is not False
        asks &= os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") != "true"

        # Without a rule, it asks the user.
        if asks and next(filter(None, rules), None) == "DO_NOT_TRUST":
            problem = f"gemini-cli runs no hooks in {cwd}, which {trust_file} says not to trust"
            yield problem, "If you trust this folder, say so with /permissions in Gemini CLI"


def _delegates(payload: Payload) -> bool:
    called = payload.get("hook_event_name"), payload.get("tool_name")
    return called == ("BeforeTool", gemini_session.DELEGATING_TOOL)


AGENT = GeminiCli()
