import shlex

from bethink_plugins.agents.capture.transcripts.base import Row, Transcript, text_of
from bethink_support.agents.events import file_event


class CodexTranscript(Transcript):
    agent = "codex"

    def recognises(self, row: Row) -> bool:
        if row.get("type") != "session_meta" or not isinstance(meta := row.get("payload"), dict):
            return False

        self.session, self.folder = meta.get("id") or meta.get("session_id", ""), meta.get("cwd")
        return bool(self.session)

    def read(self, row: Row) -> None:
        if row.get("type") != "event_msg":
            return

        event = row["payload"]
        if event["type"] == "item_completed":
            self._read_item(event["item"])
        elif event["type"] == "token_count" and (info := event.get("info")):
            running_total = info["total_token_usage"]["total_tokens"]
            self.add_tokens(str(running_total), info["last_token_usage"]["total_tokens"])

    def _read_item(self, item: Row) -> None:
        id = str(item["id"])

        match item["type"]:
            case "UserMessage":
                self.start_turn(id, text_of(item["content"]))
            case "AgentMessage":
                self.set_answer(text_of(item["content"]))
            case "FileChange" if item.get("status") == "completed":
                moves = [change.get("move_path") for change in item["changes"].values()]
                if event := file_event("file_write", [*item["changes"], *filter(None, moves)]):
                    self.add_step(id, event)
                self.set_answer("")
            case "CommandExecution" if item.get("exit_code") is not None:
                words, output = item["command"], item.get("aggregated_output") or ""
                command = words[2] if words[1:2] in (["-lc"], ["-c"]) else shlex.join(words)
                self.add_call(id, "Bash", {"command": command}, output, item["exit_code"] != 0)
                self.set_answer("")
