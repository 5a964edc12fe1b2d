from pathlib import Path
from typing import Any

from bethink_plugins.agents.capture.transcripts.base import Row, Transcript, text_of

_TOKENS = "input_tokens cache_creation_input_tokens cache_read_input_tokens output_tokens".split()
_SKIPPED_FLAGS = ("isMeta", "isSidechain", "isApiErrorMessage")


class ClaudeCodeTranscript(Transcript):
    agent = "claude-code"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._calls: dict[str, tuple[str, Any]] = {}
        self._reply: tuple[str, str] = "", ""

    def recognises(self, row: Row) -> bool:
        self.session, self.folder = row.get("sessionId", ""), row.get("cwd")
        return bool(self.session) and row.get("type") in ("user", "assistant") and "message" in row

    def read(self, row: Row) -> None:
        if row.get("type") not in ("user", "assistant") or any(map(row.get, _SKIPPED_FLAGS)):
            return

        message = row["message"]
        blocks = [] if isinstance(message["content"], str) else message["content"]

        if row["type"] == "assistant":
            self._read_reply(message, blocks)
        elif results := [block for block in blocks if block["type"] == "tool_result"]:
            for result in results:
                self._read_result(result)
        elif text_of(message["content"]).startswith("[Request interrupted by user"):
            self.set_answer("")
        # A compaction may fall in the middle of a turn.
        elif not row.get("isCompactSummary") and (prompt := text_of(message["content"])):
            self.start_turn(str(row.get("uuid") or self.offset), prompt)

    def _read_reply(self, message: Row, blocks: list[Row]) -> None:
        id, usage = str(message.get("id") or self.offset), message.get("usage") or {}
        self.add_tokens(id, sum(usage.get(kind) or 0 for kind in _TOKENS))

        if uses := [block for block in blocks if block["type"] == "tool_use"]:
            self._calls.update({use["id"]: (use["name"], use["input"]) for use in uses})
            self.set_answer("")
        elif text := text_of(message["content"]):
            # Each block of a message has a row of its own.
            self._reply = id, f"{self._reply[1]}\n{text}" if id == self._reply[0] else text
            self.set_answer(self._reply[1])

    def _read_result(self, result: Row) -> None:
        id, output = result["tool_use_id"], text_of(result.get("content"))
        failed = bool(result.get("is_error"))

        # Any other error means that the call was refused or interrupted.
        if (call := self._calls.pop(id, None)) and (not failed or output.startswith("Exit code")):
            self.add_call(id, *call, output.partition("\n")[2] if failed else "", failed)
