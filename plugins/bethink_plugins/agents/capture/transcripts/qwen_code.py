from pathlib import Path

from bethink_plugins.agents.capture.transcripts.base import Call, Row, Transcript, text_of
from bethink_support.agents import qwen

_HOOK_CONTEXT = "<qwen:user-prompt-submit-context>"


class QwenCodeTranscript(Transcript):
    """Its rows look like Claude Code's, but hold their messages in parts, as Gemini's API does."""

    agent = "qwen-code"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        # What the user typed, if the next prompt is an expansion of it.
        self._typed = ""
        # For each row, how many turns there were after it.
        self._places: dict[str | None, int] = {None: 1}

    def recognises(self, row: Row) -> bool:
        self.session, self.folder = row.get("sessionId", ""), row.get("cwd")
        message = row.get("message")
        return bool(self.session) and isinstance(message, dict) and "parts" in message

    def read(self, row: Row) -> None:
        id, details = str(row.get("uuid") or self.offset), row.get("systemPayload") or {}
        self.is_delegated = bool(row.get("isSidechain"))
        if fork := row.get("forkedFrom"):
            self.ancestors.add(fork["sessionId"])

        match row.get("type"), row.get("subtype"):
            case "user", kind:
                self._read_prompt(id, kind, row["message"]["parts"], details.get("displayText", ""))
            case "assistant", _:
                self._read_reply(id, row)
            case "tool_result", _:
                self._read_result(row["message"]["parts"], row.get("toolCallResult") or {})
            case "system", "slash_command" if details.get("phase") == "invocation":
                self._typed = details["rawCommand"] if details.get("sentToModel") else ""
            case "system", "at_command" if details.get("status") == "success":
                self._typed = self._typed or details.get("userText", "")
            case "system", "rewind":
                self.looks_back = True
                self.rewind(self._places.get(row["parentUuid"], len(self._turns)))

        self._places[id] = len(self._turns)

    def _read_prompt(self, id: str, kind: str | None, parts: list[Row], shown: str) -> None:
        texts = (part.get("text", "") for part in parts)
        sent = "".join(text for text in texts if not text.startswith(_HOOK_CONTEXT))
        # What it shows is the expansion itself, unless it knew what was submitted.
        typed, self._typed = qwen.typed_text(sent, self._typed or shown), ""

        if kind == "mid_turn_user_message":
            self.interject(id, typed)
        elif kind in (None, "realtime_message"):
            self.start_turn(id, typed)
        else:
            self.relay(id, sent)

    def _read_reply(self, id: str, row: Row) -> None:
        parts = row.get("message", {}).get("parts", ())
        self.add_tokens(id, (row.get("usageMetadata") or {}).get("totalTokenCount") or 0)

        if text := text_of(parts):
            self.set_answer(text)
        for call in filter(None, (part.get("functionCall") for part in parts)):
            self.begin_call(call["id"], call["name"], call.get("args"))

    def _read_result(self, parts: list[Row], details: Row) -> None:
        for result in filter(None, (part.get("functionResponse") for part in parts)):
            id, response = result["id"], result["response"]
            call, failed = self._calls.pop(id, Call("", {})), "error" in response
            output = qwen.shell_output(str(response.get("error") or response.get("output")))

            if details.get("status") == "cancelled" or (failed and output is None):
                continue
            if call.tool == "ask_user_question":
                self.add_replies(id, call, _replies(call, details.get("resultDisplay")))
            else:
                tool = qwen.TOOLS.get(call.tool, call.tool)
                self.add_call(id, tool, call.arguments, output or "", failed)


def _replies(call: Call, shown: object) -> list[tuple[Row, str]]:
    questions = {question["question"]: question for question in call.arguments["questions"]}
    answers = shown.get("answers", ()) if isinstance(shown, dict) else ()
    return [(questions.get(each["question"], each), each["answer"]) for each in answers]
