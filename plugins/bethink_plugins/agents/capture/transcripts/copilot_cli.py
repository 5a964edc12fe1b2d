import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bethink_plugins.agents.capture.transcripts.base import Call, Row, Transcript
from bethink_support.agents import copilot
from bethink_support.agents.contract import text_at
from bethink_support.agents.events import call_fingerprint, clean_message, tool_event

_HOOKS_CONTEXT = re.compile(r'\n\nTool "[^"\n]+" succeeded\. Additional guidance from ')
_REPLY = re.compile(r"User (?:responded|selected):\s*(.*)", re.DOTALL)


class CopilotCliTranscript(Transcript):
    """It logs the payloads of its hooks too, which tie its rows to what the hook was told."""

    agent = "copilot-cli"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._heard = ""
        # The hook's ids for the calls that are about to end, by their fingerprints.
        self._step_ids: dict[str, str] = {}
        # The steps whose commands went on in the background, by their shells.
        self._running: dict[str, tuple[str, Row]] = {}

    def recognises(self, row: Row) -> bool:
        data = row.get("data")
        if row.get("type") != "session.start" or not isinstance(data, dict):
            return False
        if "copilotVersion" not in data or "vscodeVersion" in data:  # VS Code has this format too
            return False

        self.session = text_at(data, "sessionId")
        self.folder = text_at(data, "context", "cwd") or None
        return bool(self.session)

    def rows(self, stop: int | None = None, *, strict: bool = True) -> Iterator[Row]:
        """A rewind cuts the file short, so an earlier offset may now be inside another row."""
        with suppress(OSError), self.path.open("rb") as file:  # the base class reports it
            file.seek(max(self.offset - 1, 0))
            if file.read(1) != b"\n":
                self.offset = 0

        return super().rows(stop, strict=strict)

    def read(self, row: Row) -> None:
        data = row.get("data") or {}

        match row.get("type"):
            case "hook.start" if data["hookType"] == "postToolUse":
                id = copilot.step_id(data["input"])
                self._step_ids[id.partition("/")[2]] = id
            case "tool.execution_start":
                self._begin_call(data, is_own=not _is_a_subagents(row))
            case "tool.execution_complete":
                self._end_call(data)
            case "session.usage_record":
                usage = data["usage"]
                self.add_tokens(
                    row["id"], usage.get("inputTokens", 0) + usage.get("outputTokens", 0)
                )
            case "permission.completed":
                self.interject(row["id"], data["result"].get("feedback") or "")
            case kind if not _is_a_subagents(row):
                self._read_conversation(kind, row.get("id", ""), data)

    def _read_conversation(self, kind: object, id: str, data: Row) -> None:
        match kind:
            case "hook.start" if data["hookType"] == "userPromptSubmitted":
                self._heard = copilot.typed_text(data["input"]["prompt"])
            case "user.message":
                self._read_prompt(id, data)
            case "system.notification":
                self._read_notification(id, data)
            case "assistant.message" if data["content"]:
                self.set_answer(data["content"])
            case "session.task_complete" if data.get("summary"):
                self.set_answer(data["summary"])

    def _read_prompt(self, id: str, data: Row) -> None:
        typed = data["content"]

        if data.get("isAutopilotContinuation") or data.get("source") not in (None, "user"):
            self.relay(id, self._heard or typed)
        elif data.get("delivery") == "steering":
            self.interject(id, typed)
        else:
            self.start_turn(id, typed)
            # For a command such as /init, the hook was told the text that it stands for.
            if self._turn.id == id and self._heard not in ("", typed):
                self._turn.relayed = clean_message(self._heard)

        self._heard = ""

    def _read_notification(self, id: str, data: Row) -> None:
        self.relay(id, data["content"])
        self._heard, about = "", data.get("kind") or {}

        step, arguments = self._running.get(about.get("shellId", ""), ("", {}))
        if step in self._steps and about.get("exitCode"):
            self.add_call(step, "Bash", arguments, "", True)

    def _begin_call(self, data: Row, *, is_own: bool) -> None:
        id, tool = data["toolCallId"], data["toolName"]
        arguments = copilot.arguments_of(tool, data.get("arguments"))

        if is_own:
            self.begin_call(id, tool, arguments)
        else:  # one that works in the background leaves the answer as it is
            self._calls[id] = Call(tool, arguments)

    def _end_call(self, data: Row) -> None:
        call = self._calls.pop(data["toolCallId"], None)
        if not (call and data["success"] and isinstance(call.arguments, dict)):
            return

        id = self._step_ids.pop(call_fingerprint(call.tool, call.arguments), data["toolCallId"])
        text = _HOOKS_CONTEXT.split(text_at(data, "result", "content"))[0]
        given: Row = call.arguments
        arguments = {copilot.ARGUMENTS.get(name, name): value for name, value in given.items()}

        if call.tool == "ask_user" and (reply := _REPLY.match(text)):
            self.add_replies(id, call, [(_question(arguments), reply[1])])
        elif call.tool == "bash":
            self._add_command(id, arguments, text)
        elif call.tool == "read_bash":
            if running := self._running.get(str(arguments.get("shellId"))):
                self._add_command(*running, text)
        elif call.tool in copilot.TOOLS:
            self.add_call(id, copilot.TOOLS[call.tool], arguments, "", False)

    def _add_command(self, id: str, arguments: Row, report: str) -> None:
        output, failed = copilot.shell_result(report)
        if failed is None and (shell := re.search(r"<command [^<>]*shellId: ([^\s<>]+)", report)):
            self._running[shell[1]] = id, arguments

        if event := tool_event("Bash", arguments, output, failed):
            self.add_step(id, event)


def _is_a_subagents(row: Row) -> bool:
    return bool(row.get("agentId") or text_at(row, "data", "parentToolCallId"))


def _question(arguments: Row) -> Row:
    """A form, or in older versions one question with choices."""
    fields = (arguments.get("requestedSchema") or {}).get("properties", {}).values()
    choices = arguments.get("choices") or [name for f in fields for name in f.get("enum", ())]
    question = arguments.get("message") or arguments.get("question")
    return {"question": question, "options": [{"label": choice} for choice in choices]}
