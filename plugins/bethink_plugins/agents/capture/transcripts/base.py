"""What the transcripts have in common: JSON Lines, which are gathered into turns."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from bethink import InvalidInputError
from bethink_plugins.agents.capture.events import Agent, Step, Turn
from bethink_support.agents.events import clean_message, tool_event
from bethink_support.files import text_files
from bethink_support.phrases import is_go_ahead

Row = dict[str, Any]

# Rows are read by their usual shape, and one of another shape fails in one of these ways.
_UNEXPECTED_SHAPE = (AttributeError, LookupError, TypeError, ValueError, RecursionError)


class Transcript(ABC):
    agent: Agent

    def __init__(self, path: Path) -> None:
        self.path = path
        self.session = ""
        self.folder: str | None = None
        # Up to where it has been read, and how many of those rows made no sense.
        self.offset = 0
        self.unreadable = 0
        # Agents repeat a message's token count on each of its rows.
        self.last_counted = ""

        self._now = datetime.fromtimestamp(0, UTC)
        self._turn = Turn(id="", started_at=self._now, ended_at=self._now, prompt=None)
        self._steps: dict[str, Step] = {}
        self._finished: list[Turn] = []

    @abstractmethod
    def recognises(self, row: Row) -> bool:
        """If this row shows that the transcript is this agent's, note the session and folder."""

    @abstractmethod
    def read(self, row: Row) -> None:
        """Pass what the row holds to `start_turn`, `add_call`, `set_answer` and `add_tokens`."""

    def rows(self, stop: int | None = None, *, strict: bool = True) -> Iterator[Row]:
        """Unless `strict`, a row may hold replacement characters, and must not be stored."""
        try:
            if not self.path.is_file():
                raise InvalidInputError(f"{self.path} is not a file")

            with self.path.open("rb") as file:
                file.seek(self.offset)

                for line in file:
                    if stop is not None and self.offset >= stop:
                        return

                    row = _parse_row(line, strict)
                    if row is None and not line.endswith(b"\n"):
                        return  # it is still being written

                    self.offset += len(line)
                    self.unreadable += row is None and bool(line.strip())
                    yield row or {}
        except OSError as error:
            raise InvalidInputError(f"Cannot read {self.path}: {error.strerror}") from error
        except text_files.UnreadableError as error:
            raise InvalidInputError(f"{self.path}: {error}") from error

    def turns(self, stop: int | None = None) -> Iterator[Turn]:
        for row in self.rows(stop):
            with suppress(*_UNEXPECTED_SHAPE):
                moment = datetime.fromisoformat(row["timestamp"])
                self._now = moment.replace(tzinfo=moment.tzinfo or UTC)

            try:
                self.read(row)
            except _UNEXPECTED_SHAPE:
                self.unreadable += 1

            while self._finished:
                yield self._finished.pop(0)

        self._finish()
        yield from self._finished

    def start_turn(self, id: str, prompt: str) -> None:
        resumes = self._turn.prompt and not self._turn.answer and is_go_ahead(prompt)

        if id != self._turn.id and not resumes:
            self._finish()
            text = clean_message(prompt)
            self._turn = Turn(id=id, started_at=self._now, ended_at=self._now, prompt=text)

    def add_call(self, id: str, tool: str, arguments: object, output: str, failed: bool) -> None:
        if event := tool_event(tool, arguments, output, failed):
            self.add_step(id, event)

    def add_step(self, id: str, event: dict[str, object]) -> None:
        self._steps[id] = msgspec.convert({**event, "id": id, "at": self._now}, Step)
        self._turn.ended_at = self._now

    def set_answer(self, answer: str) -> None:
        """Empty when the agent goes on to a tool, as what it said so far is then no conclusion."""
        self._turn.answer, self._turn.ended_at = clean_message(answer), self._now

    def add_tokens(self, message: str, tokens: int) -> None:
        if message != self.last_counted and 0 < tokens < 2**40:
            self._turn.tokens += int(tokens)
            self.last_counted = message

    def _finish(self) -> None:
        self._turn.steps, self._steps = list(self._steps.values()), {}
        self._finished.append(self._turn)


def text_of(content: Any) -> str:
    """Of a string, or of a list of blocks."""
    if isinstance(content, str):
        return content

    return "\n".join(b["text"] for b in content or () if "text" in b and not b.get("thought"))


def _parse_row(line: bytes, strict: bool) -> Row | None:
    """None for a damaged line. A well-formed row that is not Unicode raises UnreadableError."""
    try:
        row = json.loads(text_files.decode(line, "strict" if strict else "replace")[0])
    except text_files.UnreadableError:
        if _parse_row(line, strict=False) is None:
            return None
        raise
    except (ValueError, RecursionError):
        return None

    return row if isinstance(row, dict) else None
