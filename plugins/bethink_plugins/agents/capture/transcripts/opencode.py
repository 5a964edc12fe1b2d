"""opencode keeps all of its sessions in one SQLite database, as messages that have parts."""

from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any

import apsw

from bethink import InvalidInputError
from bethink_plugins.agents.capture.transcripts.base import Call, Row, Transcript, parse_row
from bethink_support.agents import opencode

# A fork begins with copies of older messages, and those from `revert` on have been undone.
_OWN_MESSAGES = """
    message.session_id = session.id AND message.time_created >= session.time_created
    AND coalesce(message.id < session.revert ->> 'messageID', TRUE)
"""
# A subagent's session has a parent.
_SESSIONS = f"""
    SELECT id FROM session
    WHERE parent_id IS NULL AND EXISTS (SELECT 1 FROM message WHERE {_OWN_MESSAGES})
    ORDER BY time_created, id
"""
_PARTS = f"""
    SELECT message.id, message.time_created, CAST(message.data AS BLOB), CAST(part.data AS BLOB)
    FROM session JOIN message ON {_OWN_MESSAGES} JOIN part ON part.message_id = message.id
    WHERE session.id = ? ORDER BY message.time_created, message.id, part.id
"""
# How the template of the built-in /init begins, now and in older versions.
_INIT = ("Create or update `AGENTS.md`", "Please analyze this codebase and create an AGENTS.md")


def is_database(path: Path) -> bool:
    """By its name, as a look inside would leave files beside another program's database."""
    return path.match("opencode*.db") and path.is_file()


def sessions_in(path: Path) -> list[str]:
    return [id for (id,) in _query(path, _SESSIONS)]


class OpencodeTranscript(Transcript):
    agent = "opencode"

    def __init__(self, path: Path, session: str) -> None:
        super().__init__(path)
        sql = "SELECT directory, parent_id FROM session WHERE id = ?"
        if not (found := list(_query(path, sql, session))):
            raise InvalidInputError(f"session: name one of the sessions in {path}")

        [(self.folder, parent)] = found
        self.session, self.is_delegated = session, bool(parent)

    def recognises(self, row: Row) -> bool:
        return False  # it has no lines to look at

    def rows(self, stop: int | None = None, *, strict: bool = True) -> Iterator[Row]:
        """One for each message, with its parts."""
        found = _query(self.path, _PARTS, self.session)

        for (id, milliseconds, data), group in groupby(found, key=lambda row: row[:3]):
            parts = [parse_row(row[3], strict) for row in group]
            at = datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat()
            yield {**(parse_row(data, strict) or {}), "id": id, "timestamp": at, "parts": parts}

    def read(self, row: Row) -> None:
        texts = [part for part in row["parts"] if part["type"] == "text"]

        if row["role"] == "user" and all(part["type"] != "compaction" for part in row["parts"]):
            self._read_prompt(row["id"], texts)
        elif row["role"] == "assistant" and not row.get("summary"):
            self._read_reply(row, "\n\n".join(part["text"] for part in texts))

    def _read_prompt(self, id: str, texts: list[Row]) -> None:
        # Our plugin notes a command, as the message holds only its template.
        commands = (part.get("metadata", {}).get("bethinkTyped") for part in texts)
        own = (part["text"] for part in texts if not (part.get("synthetic") or part.get("ignored")))
        typed = next(filter(None, commands), None) or "\n\n".join(own)

        if typed:
            self.start_turn(id, "/init" if typed.startswith(_INIT) else opencode.typed_text(typed))
        else:
            self.relay(id, "")

    def _read_reply(self, message: Row, text: str) -> None:
        self.add_tokens(message["id"], message.get("tokens", {}).get("total", 0))
        is_final = message.get("finish") not in (None, "tool-calls") and not message.get("error")

        for number, part in enumerate(message["parts"]):
            if part["type"] == "tool" and part["state"]["status"] == "completed":
                self._read_call(f"{message['id']}/{number}", part["tool"], part["state"])

        self.set_answer(text if is_final else "")

    def _read_call(self, id: str, tool: str, state: Row) -> None:
        given, metadata = state["input"], state.get("metadata")

        if tool == "question" and metadata:
            replies = zip(given["questions"], opencode.replies(metadata["answers"]), strict=False)
            self.add_replies(id, Call(tool, given), list(replies))
        elif tool in opencode.TOOLS and (outcome := opencode.outcome(state["output"], metadata)):
            arguments = {opencode.ARGUMENTS.get(name, name): given[name] for name in given}
            self.add_call(id, opencode.TOOLS[tool], arguments, *outcome)


def _query(path: Path, sql: str, *parameters: str) -> Iterator[tuple[Any, ...]]:
    try:
        with closing(apsw.Connection(str(path), apsw.SQLITE_OPEN_READONLY)) as connection:
            connection.set_busy_timeout(5000)
            yield from connection.execute(sql, parameters)
    except (apsw.Error, UnicodeDecodeError) as error:
        raise InvalidInputError(f"{path}: reading it as opencode's failed: {error}") from error
