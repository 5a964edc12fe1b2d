import json
from contextlib import suppress
from itertools import islice
from pathlib import Path

from bethink_plugins.agents.capture.transcripts.base import Call, Row, Transcript, text_of
from bethink_support.agents.events import gemini_shell_result
from bethink_support.agents.gemini_session import COMPACTION_REPLY
from bethink_support.agents.prompts import gemini_hint, gemini_typed_text
from bethink_support.files import text_files

_PLAN_REFUSED = "Plan rejected. User feedback: "


class GeminiCliTranscript(Transcript):
    """Rows repeat under one id as a message grows. Before 0.39, all is one JSON document."""

    agent = "gemini-cli"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        # The place in `_turns` at each message that stands, in their order.
        self._places: dict[str, int] = {}
        self._finished_calls: set[str] = set()
        self._is_repeating = False

    def recognises(self, row: Row) -> bool:
        if not (row.get("sessionId") and "projectHash" in row):
            return False

        self.session = row["sessionId"]
        # The transcript does not name its folder; a file beside its `chats` folder may.
        with suppress(text_files.UnreadableError):
            self.folder = text_files.read(self.path.parent.parent / ".project_root")[0].strip()

        return True

    def read(self, row: Row) -> None:
        # A compaction repeats the messages that it keeps, under new ids, up to its next update.
        self._is_repeating &= "id" in row
        if self._is_repeating:
            return

        if _ends_a_summary(row) and self.path.suffix.lower() == ".jsonl":
            self._is_repeating = True
            self.discard_turn(next(reversed(self._places), ""))
        elif "$rewindTo" in row:
            self._rewind_to(row["$rewindTo"])
        elif "id" in row:
            self._read_message(row)
        else:
            fields = row.get("$set", row)
            self.is_delegated = fields.get("kind") == "subagent"
            self._read_history(fields.get("messages") or [])

    def _read_history(self, messages: list[Row]) -> None:
        """A history that only stops earlier was rewound. Any other may have been compressed."""
        ids = [str(message["id"]) for message in messages]
        known = list(islice(self._places, len(ids) + 1))
        self.looks_back |= bool(ids)
        if 0 < len(ids) < len(known) and ids == known[: len(ids)]:
            self._rewind_to(known[len(ids)])

        for message in messages:
            self.note_time(message)
            self._read_message({**message, "tokens": None})  # they may be counted already

    def _rewind_to(self, id: str) -> None:
        self.looks_back = True

        if (place := self._places.get(id)) is not None:
            if all(turn.id != id for turn in self._turns[place : place + 1]):
                self._turns[place - 1].answer = ""  # it is in the middle of that turn
            self.rewind(place)

            while id in self._places:
                self._places.popitem()

    def _read_message(self, message: Row) -> None:
        id, kind = str(message["id"]), message.get("type")
        is_new = id not in self._places
        self._places.setdefault(id, len(self._turns))

        if kind == "user" and is_new:
            text = text_of(message["content"])
            if hint := gemini_hint(text):
                self.interject(id, hint)
            elif (prompt := gemini_typed_text(text)) and not prompt.startswith("<session_context>"):
                self.start_turn(id, prompt)
        elif kind == "gemini" and id == next(reversed(self._places)):
            self._read_reply(id, message)

    def _read_reply(self, id: str, message: Row) -> None:
        calls, text = message.get("toolCalls") or (), text_of(message["content"])
        self.add_tokens(id, (message.get("tokens") or {}).get("total", 0))
        self.set_answer("" if calls else text)

        for call in calls:
            if call.get("status") == "success" and call["id"] not in self._finished_calls:
                self._finished_calls.add(call["id"])
                self._read_call(str(call["id"]), Call(call["name"], call["args"], text), call)

    def _read_call(self, id: str, call: Call, row: Row) -> None:
        responses = [part.get("functionResponse", {}) for part in row.get("result") or ()]
        output = "".join(str(found.get("response", {}).get("output", "")) for found in responses)

        if call.tool == "ask_user" and "{" in output:
            answers = json.loads(output[output.index("{") : output.rindex("}") + 1])["answers"]
            questions = enumerate(call.arguments["questions"])
            self.add_replies(id, call, [(q, answers.get(str(n), "")) for n, q in questions])
        elif call.tool == "exit_plan_mode":
            feedback = output.partition(_PLAN_REFUSED)[2].partition("\n\nThe plan is stored at")[0]
            self.interject(f"{id}/refusal", feedback)
        else:
            shown = gemini_shell_result(output) if call.tool == "run_shell_command" else ("", False)
            self.add_call(id, call.tool, call.arguments, *shown)


def _ends_a_summary(row: Row) -> bool:
    return row.get("type") == "gemini" and row.get("content") == [{"text": COMPACTION_REPLY}]
