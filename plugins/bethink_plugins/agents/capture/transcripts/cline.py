import json
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from bethink_plugins.agents.capture.transcripts.base import (
    UNEXPECTED_SHAPE,
    Row,
    Transcript,
    text_of,
)
from bethink_support.agents import cline_messages
from bethink_support.files import text_files

SUFFIX = ".messages.json"

_TOKENS = ("inputTokens", "outputTokens")


class ClineTranscript(Transcript):
    """One JSON document. The session's manifest beside it names the folder."""

    agent = "cline"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._manifest: Row = {}

    def recognises(self, row: Row) -> bool:
        if not (self.path.name.endswith(SUFFIX) and row.get("sessionId")):
            return False

        self.session = row["sessionId"]
        manifest = self.path.with_name(self.path.name.removesuffix(SUFFIX) + ".json")
        # A subagent's file has no manifest of its own.
        with suppress(text_files.UnreadableError, *UNEXPECTED_SHAPE):
            self._manifest = json.loads(text_files.read(manifest)[0])
            self.folder = self._manifest["cwd"]

        return True

    def read(self, row: Row) -> None:
        if "role" not in row:
            is_a_subagent = row.get("agent", "lead") != "lead"
            self.is_delegated = is_a_subagent or cline_messages.is_scheduled(self._manifest)
        elif row["role"] == "assistant":
            self._read_reply(row)
        elif (row.get("metadata") or {}).get("displayRole") != "system":
            self._read_input(row)

    def note_time(self, row: Row) -> None:
        with suppress(*UNEXPECTED_SHAPE, OverflowError, OSError):
            self._now = datetime.fromtimestamp(row["ts"] / 1000, UTC)

    def _read_reply(self, row: Row) -> None:
        metrics = row.get("metrics") or {}
        self.add_tokens(self._id_of(row), sum(metrics.get(name, 0) for name in _TOKENS))
        self.set_answer(text_of(row["content"]))

        for block in _blocks(row, "tool_use"):
            self.begin_call(block["id"], block["name"], block["input"])

    def _read_input(self, row: Row) -> None:
        for block in _blocks(row, "tool_result"):
            self._read_result(block["tool_use_id"], block["content"], bool(block.get("is_error")))

        # What Cline itself says within a run is not wrapped like this.
        if (text := text_of(row["content"])).startswith(("<user_input", "<user_command")):
            self.start_turn(self._id_of(row), cline_messages.typed_text(text))

    def _read_result(self, id: str, result: object, failed: bool) -> None:
        call = self._calls[id]
        standard = cline_messages.TOOLS.get(call.tool, call.tool)
        parts = cline_messages.parts_of_call(call.tool, call.arguments, result, failed)

        for place, (arguments, output, outcome) in enumerate(parts):
            self.add_call(f"{id}/{place}", standard, arguments, output, bool(outcome))

        is_attended = not cline_messages.is_unattended(self._manifest)
        if call.tool == cline_messages.FINAL_TOOL and not failed:
            self.set_answer(call.arguments["summary"])
        elif call.tool == cline_messages.QUESTION_TOOL and is_attended and not failed:
            options = [{"label": text} for text in cline_messages.options_of(call.arguments)]
            question = {"question": call.arguments["question"], "options": options}
            reply = cline_messages.typed_text(text_of(result))
            self.add_replies(id, call._replace(preamble=""), [(question, reply)])

    def _id_of(self, row: Row) -> str:
        return str(row.get("id") or f"{self.session}/{len(self._turns)}/{self._now.timestamp()}")


def _blocks(row: Row, kind: str) -> list[Row]:
    blocks = row["content"] if isinstance(row["content"], list) else []
    return [block for block in blocks if block.get("type") == kind]
