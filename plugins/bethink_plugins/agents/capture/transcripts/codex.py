import json
import re
import shlex
from itertools import islice
from pathlib import Path
from typing import Any

from bethink_plugins.agents.capture.events import Turn
from bethink_plugins.agents.capture.transcripts.base import Call, Row, Transcript, text_of
from bethink_support.agents.events import file_event
from bethink_support.agents.inserted import strip_inserted
from bethink_support.agents.prompts import codex_typed_text

_SHELLS = ("shell", "shell_command", "exec_command", "container.exec", "local_shell")
_FOLDER = re.compile(r"(?:<cwd>|working directory: )([^<\\]+)")
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d+)", re.MULTILINE)
_PROCESS = re.compile(r"^Process running with session ID (\d+)", re.MULTILINE)


class CodexTranscript(Transcript):
    """Reads three generations of the format.

    From about 0.148, everything is an `item_completed` event. Before, messages are events and tool
    calls are the model's own items. The oldest files hold nothing but such items.
    """

    agent = "codex"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._has_events = True
        # The place in `_turns` at each prompt.
        self._places: list[int] = []
        # By process id: the call that started it, and its output so far.
        self._running: dict[str, tuple[Call, str]] = {}

    def recognises(self, row: Row) -> bool:
        if row.get("type") == "session_meta" and isinstance(meta := row.get("payload"), dict):
            self.session = meta.get("id") or meta.get("session_id", "")
            self.folder = meta.get("cwd")
        elif row.keys() >= {"id", "timestamp", "instructions"} and "type" not in row:
            opening = list(islice(CodexTranscript(self.path).rows(strict=False), 10))
            rows = json.dumps(opening, ensure_ascii=False)
            found = _FOLDER.search(rows.partition("<environment_context>")[2])
            self.session, self.folder = row["id"], found[1] if found else None

        return bool(self.session)

    def turns(self, stop: int | None = None) -> list[Turn]:
        is_whole, turns = self.offset == 0, super().turns(stop)
        if self._places or self.is_delegated or not (is_whole and self._has_events):
            return turns

        # Items mix the user's words with the client's, so they serve only if there are no events.
        again = CodexTranscript(self.path)
        again._has_events = False
        return again.turns(stop)

    def read(self, row: Row) -> None:
        match row.get("type"):
            case "session_meta":
                self._read_meta(row["payload"])
            case "event_msg":
                self._read_event(row["payload"])
            case "response_item":
                self._read_model_item(row["payload"])
            case str():
                self._read_model_item(row)

    def _read_meta(self, meta: Row) -> None:
        source = meta.get("source")
        self.is_delegated = meta.get("thread_source") == "subagent" or (
            isinstance(source, dict) and not source.keys().isdisjoint(["subagent", "internal"])
        )
        if parent := meta.get("forked_from_id"):
            self.ancestors.add(str(parent))

    def _read_event(self, event: Row) -> None:
        match event["type"]:
            case "item_completed":
                self._read_item(event["item"])
            case "user_message" if event.get("kind") in (None, "plain"):
                self._read_prompt(f"row-{self.offset}", event["message"])
            case "agent_message":
                self.set_answer(event["message"])
            case "patch_apply_end" if event.get("success") and "changes" in event:
                self._read_changes(event["call_id"], event["changes"])
            case "exec_command_end" if "command" in event:
                self._read_item({**event, "type": "CommandExecution", "id": event["call_id"]})
            case "turn_aborted":
                self.set_answer("")
            case "thread_rolled_back" if (count := event["num_turns"]) > 0:
                self.looks_back = True
                self.rewind(min(self._places[-count:], default=len(self._turns)))
                del self._places[-count:]
            case "token_count" if info := event.get("info"):
                running_total = info["total_token_usage"]["total_tokens"]
                self.add_tokens(str(running_total), info["last_token_usage"]["total_tokens"])

    def _read_item(self, item: Row) -> None:
        id = str(item["id"])

        match item["type"]:
            case "UserMessage":
                self._read_prompt(id, text_of(item["content"]))
            case "AgentMessage":
                self.set_answer(text_of(item["content"]))
            case "Plan":
                self.set_answer(item["text"])
            case "FileChange" if item.get("status") == "completed":
                self._read_changes(id, item["changes"])
            case "CommandExecution" if item.get("exit_code") is not None:
                command, output = _command(item["command"]), item.get("aggregated_output") or ""
                self.add_call(id, "Bash", {"command": command}, output, item["exit_code"] != 0)
                self.set_answer("")

    def _read_model_item(self, item: Row) -> None:
        match item["type"]:
            case "message" if not self._has_events:
                text = text_of(item["content"])
                if item["role"] == "assistant":
                    self.set_answer(text)
                elif item["role"] == "user" and strip_inserted(text):
                    self._read_prompt(f"row-{self.offset}", text)
            case "function_call":
                self.begin_call(item["call_id"], item["name"], _parsed(item["arguments"]))
            case "custom_tool_call":
                self.begin_call(item["call_id"], item["name"], {"input": item["input"]})
            case "local_shell_call":
                self.begin_call(item["call_id"], "local_shell", item["action"])
            case "function_call_output" | "custom_tool_call_output":
                # An event may have told of the same call already.
                id, output = item["call_id"], item["output"]
                if (call := self._calls.pop(id, None)) and id not in self._steps:
                    text = output["content"] if isinstance(output, dict) else output
                    self._read_output(id, call, text_of(text))

    def _read_prompt(self, id: str, text: str) -> None:
        turn, typed = self._turn, codex_typed_text(text)

        # Some versions write a prompt as an item and as an event.
        if turn.answer or self._steps or turn.prompt != typed.strip():
            self._places.append(len(self._turns))
            self.start_turn(id, typed)

    def _read_changes(self, id: str, changes: Row) -> None:
        moves = [change.get("move_path") for change in changes.values()]
        if event := file_event("file_write", [*changes, *filter(None, moves)]):
            self.add_step(id, event)
        self.set_answer("")

    def _read_output(self, id: str, call: Call, report: str) -> None:
        if call.tool == "request_user_input":
            self.add_replies(id, call, _replies(call, report))
            return

        before = ""
        if call.tool == "write_stdin":
            call, before = self._running.pop(str(call.arguments["session_id"]), (call, ""))

        code, output = _outcome(report)
        if code is None:  # it was refused, or is still running
            if running := _PROCESS.search(report):
                self._running[running[1]] = call, before + output
        elif call.tool == "apply_patch":
            self.add_call(id, call.tool, {"command": call.arguments["input"]}, "", code != 0)
        elif call.tool in _SHELLS:
            command = _command(call.arguments.get("cmd") or call.arguments["command"])
            tool = "apply_patch" if command.startswith(("apply_patch", "applypatch")) else "Bash"
            self.add_call(id, tool, {"command": command}, before + output, code != 0)


def _command(words: str | list[str]) -> str:
    if isinstance(words, str):
        return words

    return words[2] if words[1:2] in (["-lc"], ["-c"]) else shlex.join(words)


def _outcome(report: str) -> tuple[int | None, str]:
    """The exit code and the output of a tool."""
    if "metadata" in (parsed := _parsed(report)):
        return parsed["metadata"].get("exit_code"), parsed.get("output", "")

    heading, _, output = report.partition("Output:\n")
    code = _EXIT_CODE.search(heading)
    return int(code[1]) if code else None, output


def _replies(call: Call, report: str) -> list[tuple[Row, str]]:
    given = _parsed(report).get("answers", {})

    def reply_to(question: Row) -> str:
        parts = given.get(question["id"], {}).get("answers", ())
        return "\n".join(part.removeprefix("user_note: ") for part in parts)

    questions = call.arguments.get("questions", ())
    return [(q, reply_to(q)) for q in questions if not q.get("isSecret")]


def _parsed(text: str) -> dict[str, Any]:
    """Empty for anything but a JSON object, as when a model garbled a call or a tool refused it."""
    try:
        value = json.loads(text)
    except ValueError:
        return {}

    return value if isinstance(value, dict) else {}
