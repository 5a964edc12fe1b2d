from pathlib import Path

from bethink_plugins.agents.capture.transcripts.base import Row, Transcript, text_of
from bethink_support.agents import pi


class PiTranscript(Transcript):
    """The rows form a tree. Every branch counts, as the user can go back to any of them."""

    agent = "pi"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        # What our extension says that the user typed for the next message.
        self._typed: str | None = None
        # A fork begins with copies of older rows.
        self._began = ""

    def recognises(self, row: Row) -> bool:
        self.session, self.folder = row.get("id", ""), row.get("cwd")
        return row.get("type") == "session" and bool(self.session and self.folder)

    def read(self, row: Row) -> None:
        id, message = f"pi-{row.get('id') or self.offset}", row.get("message") or {}

        if row.get("type") == "session" and (parent := row.get("parentSession")):
            self.ancestors.add(Path(parent).stem.partition("_")[2])
            self._began = row["timestamp"]
        elif row.get("customType") == "bethink-subagent":
            self.is_delegated = True
        elif row.get("customType") == "bethink-typed":
            self._typed = row["data"]["text"]
        elif message.get("role") == "user":
            self._read_prompt(id, message["content"])
        elif message.get("role") == "assistant":
            self._read_reply(id, message, is_a_copy=row.get("timestamp", "") < self._began)
        elif message.get("role") == "toolResult":
            self._read_result(id, message)

    def _read_prompt(self, id: str, content: str | list[Row]) -> None:
        # Any later block is an image, or context that was added to a queued prompt.
        text = text_of(content if isinstance(content, str) else content[:1])
        typed, self._typed = self._typed, None

        if typed == "":
            self.relay(id, text)
        else:
            self.start_turn(id, pi.typed_text(typed or text))

    def _read_reply(self, id: str, message: Row, *, is_a_copy: bool) -> None:
        if not is_a_copy:
            self.add_tokens(id, (message.get("usage") or {}).get("totalTokens", 0))
        if message.get("stopReason") == "stop":
            self.set_answer(text_of(message["content"]))

        for block in message["content"]:
            if block["type"] == "toolCall":
                self.begin_call(block["id"], block["name"], block["arguments"])

    def _read_result(self, id: str, result: Row) -> None:
        call, failed = self._calls.pop(result["toolCallId"], None), bool(result.get("isError"))
        text = text_of(result["content"])
        output = pi.failed_output(text) if failed else text

        if call and call.tool in pi.TOOLS and output is not None:
            arguments = pi.standard_arguments(call.arguments)
            self.add_call(id, pi.TOOLS[call.tool], arguments, output, failed)
