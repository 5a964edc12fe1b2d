from contextlib import suppress

from bethink_plugins.agents.capture.transcripts.base import Row, Transcript, text_of
from bethink_support.agents.events import gemini_shell_result, gemini_typed_text
from bethink_support.files import text_files


class GeminiCliTranscript(Transcript):
    """Rows repeat under one id as a message grows, and the last one counts."""

    agent = "gemini-cli"

    def recognises(self, row: Row) -> bool:
        if not (row.get("sessionId") and "projectHash" in row):
            return False

        self.session = row["sessionId"]
        # The transcript does not name its folder; a file beside its `chats` folder may.
        with suppress(text_files.UnreadableError):
            self.folder = text_files.read(self.path.parent.parent / ".project_root")[0].strip()

        return True

    def read(self, row: Row) -> None:
        if row.get("type") == "user":
            prompt = gemini_typed_text(text_of(row["content"]))
            if prompt and not prompt.startswith("<session_context>"):
                self.start_turn(str(row["id"]), prompt)

        elif row.get("type") == "gemini":
            calls = row.get("toolCalls") or ()
            self.add_tokens(str(row["id"]), (row.get("tokens") or {}).get("total", 0))
            self.set_answer("" if calls else text_of(row["content"]))

            for call in calls:
                if call.get("status") == "success":
                    self._read_call(call)

    def _read_call(self, call: Row) -> None:
        responses = [part.get("functionResponse", {}) for part in call.get("result") or ()]
        output = "".join(str(found.get("response", {}).get("output", "")) for found in responses)
        shown = gemini_shell_result(output) if call["name"] == "run_shell_command" else ("", False)

        self.add_call(str(call["id"]), call["name"], call["args"], *shown)
