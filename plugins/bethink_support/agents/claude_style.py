"""The base of the agents whose hooks are configured, fed and answered as Claude Code's are."""

from bethink_support.agents.contract import Agent, Event, Payload, text_at
from bethink_support.agents.report import Report

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

# A second more than the hook allows itself.
TIMEOUT_SECONDS = 3
START_TIMEOUT_SECONDS = 5


class ClaudeStyleAgent(Agent):
    # Each event to register, with the tools that it is limited to.
    hooks: "Mapping[str, str]" = {}
    # Claude Code's names for the events that this agent names otherwise.
    event_names: "Mapping[str, str]" = {}
    timeout_units_per_second = 1

    def hook_groups(self, command: str) -> dict[str, dict[str, object]]:
        groups: dict[str, dict[str, object]] = {}

        for event, matcher in self.hooks.items():
            seconds = START_TIMEOUT_SECONDS if event == "SessionStart" else TIMEOUT_SECONDS
            timeout = seconds * self.timeout_units_per_second
            hook = {"type": "command", "command": command, "timeout": timeout}
            groups[event] = {**({"matcher": matcher} if matcher else {}), "hooks": [hook]}

        return groups

    def sample_start(self, session: str, cwd: str) -> Payload | None:
        return {"hook_event_name": "SessionStart", "session_id": session, "cwd": cwd}

    def events(self, payload: Payload) -> "Iterable[Event | None]":
        report, name = self.report(payload), text_at(payload, "hook_event_name")

        match self.event_names.get(name, name):
            case "SessionStart":
                yield report.start(text_at(payload, "source"))
            case "SubagentStart" if text_at(payload, "agent_id"):
                yield report.start()
            case "UserPromptSubmit":
                yield report.prompt(self.typed_text(payload))
            case "PreToolUse":
                yield self.before_tool(payload, report)
            case "PostToolUse" | "PostToolUseFailure" if not payload.get("is_interrupt"):
                yield self.after_tool(payload, report)
            case "Stop":
                yield report.answer(self.answer_text(payload))
            case "SessionEnd":
                yield report.end(text_at(payload, "reason"))

    def takes_notices(self, payload: Payload) -> bool:
        return True

    def output(self, payload: Payload, context: str, notices: list[str]) -> object:
        output: dict[str, object] = {}

        if context:
            event = payload["hook_event_name"]
            output["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": context}
        if notices:  # the agent shows this to the user, and not to the model
            output["systemMessage"] = "\n".join(notices)

        return output or None

    def report(self, payload: Payload) -> Report:
        return Report(
            self,
            text_at(payload, "session_id"),
            text_at(payload, "cwd"),
            folder=self.launch_folder(payload),
            turn=text_at(payload, "prompt_id") or text_at(payload, "turn_id"),
            subagent=text_at(payload, "agent_id"),
            transcript=text_at(payload, "transcript_path"),
        )

    def launch_folder(self, payload: Payload) -> str:
        """Where it was started, if the payload's `cwd` follows its `cd`."""
        return ""

    def typed_text(self, payload: Payload) -> str:
        return text_at(payload, "prompt")

    def answer_text(self, payload: Payload) -> str:
        return text_at(payload, "last_assistant_message")

    def outcome(self, payload: Payload) -> tuple[str, bool | None]:
        """A tool's output, and whether it failed."""
        if payload["hook_event_name"] == "PostToolUseFailure":
            error = text_at(payload, "error")
            return error.partition("\n")[2] if error.startswith("Exit code") else error, True

        # A pipe may hide a failure, which then shows only in the output.
        streams = (text_at(payload, "tool_response", name) for name in ("stdout", "stderr"))
        return "\n".join(streams), False

    def before_tool(self, payload: Payload, report: Report) -> Event | None:
        _, ours, tool = text_at(payload, "tool_name").rpartition("bethink_")
        arguments, id = payload.get("tool_input"), text_at(payload, "tool_use_id")
        return report.memory_call(tool.lstrip("_"), arguments, id=id) if ours else None

    def after_tool(self, payload: Payload, report: Report) -> Event | None:
        response, (output, failed) = payload.get("tool_response"), self.outcome(payload)

        return report.tool(
            text_at(payload, "tool_name"),
            payload.get("tool_input"),
            id=text_at(payload, "tool_use_id"),
            output=output,
            failed=failed,
            original=response.get("originalFile") if isinstance(response, dict) else None,
        )
