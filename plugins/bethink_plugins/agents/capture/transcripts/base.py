"""What the transcripts have in common: JSON Lines, which are gathered into turns."""

import json
from abc import ABC, abstractmethod
from bisect import bisect_left, insort
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from bethink import InvalidInputError
from bethink_plugins.agents.capture.events import TICK, Step, Turn
from bethink_plugins.agents.capture.summary import takes_up
from bethink_support.agents.events import clean_message, tool_event
from bethink_support.agents.inserted import strip_inserted
from bethink_support.agents.prompts import worded_question
from bethink_support.files import text_files

Row = dict[str, Any]

# Rows are read by their usual shape, and one of another shape fails in one of these ways.
UNEXPECTED_SHAPE = (AttributeError, LookupError, TypeError, ValueError, RecursionError)


class Call(NamedTuple):
    tool: str
    arguments: Any
    # What the agent wrote just before it.
    preamble: str = ""


class Transcript(ABC):
    agent: str

    def __init__(self, path: Path) -> None:
        self.path = path
        self.session = ""
        self.folder: str | None = None
        # Up to where it has been read, and how many of those rows made no sense.
        self.offset = 0
        self.unreadable = 0
        # Agents repeat a message's token count on each of its rows.
        self.last_counted = ""
        # It is a subagent's, so that none of its prompts is the user's.
        self.is_delegated = False
        # The sessions from which it was forked, and whose turns it repeats.
        self.ancestors: set[str] = set()
        # A row went back to something that was not read, as reading began further on.
        self.looks_back = False

        self._now = datetime.fromtimestamp(0, UTC)
        self._turns = [Turn(id="", started_at=self._now, ended_at=self._now, prompt=None)]
        self._steps: dict[str, Step] = {}
        self._calls: dict[str, Call] = {}
        # Places in `_turns`: of those that stand, in order, and of the others.
        self._standing = [0]
        self._rewound: set[int] = set()

    @abstractmethod
    def recognises(self, row: Row) -> bool:
        """If this row shows that the transcript is this agent's, note the session and folder."""

    @abstractmethod
    def read(self, row: Row) -> None:
        """Pass what the row holds to `start_turn` and the methods after it."""

    def rows(self, stop: int | None = None, *, strict: bool = True) -> Iterator[Row]:
        """Unless `strict`, a row may hold replacement characters, and must not be stored."""
        if self.path.suffix.lower() == ".json":
            yield from self._rows_of_a_document()
            return

        try:
            if not self.path.is_file():
                raise InvalidInputError(f"{self.path} is not a file")

            with self.path.open("rb") as file:
                file.seek(self.offset)

                for line in file:
                    if stop is not None and self.offset >= stop:
                        return

                    row = parse_row(line, strict)
                    if row is None and not line.endswith(b"\n"):
                        return  # it is still being written

                    self.offset += len(line)
                    self.unreadable += row is None and bool(line.strip())
                    yield row or {}
        except OSError as error:
            raise InvalidInputError(f"Cannot read {self.path}: {error.strerror}") from error
        except text_files.UnreadableError as error:
            raise InvalidInputError(f"{self.path}: {error}") from error

    def turns(self, stop: int | None = None) -> list[Turn]:
        """Those that still stand. The first has no prompt: it is the rest of what came before."""
        for row in self.rows(stop):
            try:
                self.note_time(row)
                self.read(row)
            except UNEXPECTED_SHAPE:
                self.unreadable += 1

            if self.is_delegated:
                return []

        self._turn.steps = list(self._steps.values())
        return [self._turns[place] for place in self._standing]

    def rewound(self) -> list[Turn]:
        """The turns that the user took back, once `turns` has read them."""
        return [self._turns[place] for place in sorted(self._rewound)]

    def note_time(self, row: Row) -> None:
        with suppress(*UNEXPECTED_SHAPE):
            moment = datetime.fromisoformat(row["timestamp"])
            self._now = moment.replace(tzinfo=moment.tzinfo or UTC)

    def start_turn(self, id: str, prompt: str) -> None:
        if not takes_up(self._turn, text := clean_message(prompt)):
            self._begin(id, text)

    def relay(self, id: str, message: str) -> None:
        """A machine has set the agent to work."""
        if not takes_up(self._turn, ""):
            self._begin(id, "").relayed = clean_message(message)

    def interject(self, id: str, words: str) -> None:
        """The user has spoken while the agent was at work."""
        if strip_inserted(text := clean_message(words)):
            self._begin(id, text).interjected = True

    def add_replies(self, id: str, call: Call, replies: list[tuple[Row, str]]) -> None:
        """Each of the agent's questions ends a turn, and the user's reply starts the next."""
        answered = [(question, reply) for question, reply in replies if reply.strip()]

        for number, (question, reply) in enumerate(answered):
            preamble = "" if number else call.preamble
            self.set_answer(f"{preamble}\n\n{worded_question(question)}")
            self._turn.asks = True
            self.interject(f"{id}/reply/{number}", reply.replace(" (Recommended)", ""))

    def begin_call(self, id: str, tool: str, arguments: object) -> None:
        self._calls[id] = Call(tool, arguments, self._turn.answer)
        self.set_answer("")

    def add_call(self, id: str, tool: str, arguments: object, output: str, failed: bool) -> None:
        if event := tool_event(tool, arguments, output, failed):
            self.add_step(id, event)

    def add_step(self, id: str, event: dict[str, object]) -> None:
        self._steps[id] = msgspec.convert({**event, "id": id, "at": self._advance()}, Step)

    def set_answer(self, answer: str) -> None:
        """Empty when the agent goes on to a tool, as what it said so far is then no conclusion."""
        self._turn.answer = clean_message(answer)
        self._advance()

    def add_tokens(self, message: str, tokens: int) -> None:
        if message != self.last_counted and 0 < tokens < 2**40:
            self._turn.tokens += int(tokens)
            self.last_counted = message

    def rewind(self, place: int) -> None:
        """Take back the turns from the first prompt at or after this place in `_turns`."""
        prompts = (n for n in range(place, len(self._turns)) if not self._turns[n].interjected)

        if (first := next(prompts, None)) is not None:
            cut = bisect_left(self._standing, first)
            self._rewound.update(self._standing[cut:])
            del self._standing[cut:]
            self._begin("", None)

    def discard_turn(self, id: str) -> None:
        """If the latest turn has this id, its prompt was none, and the turn before goes on."""
        if id and self._turn.id == id:
            del self._turns[-1], self._standing[-1]
            self._steps = {step.id: step for step in self._turn.steps}

    def reinstate(self, place: int) -> None:
        """A turn that was taken back stands after all."""
        self._rewound.remove(place)
        insort(self._standing, place)

    @property
    def _turn(self) -> Turn:
        return self._turns[-1]

    def _rows_of_a_document(self) -> list[Row]:
        """A header, and then each message. Here `offset` counts rows."""
        try:
            document = json.loads(text_files.read(self.path)[0])
            rows = [{**document, "messages": []}, *document["messages"]]
        except (text_files.UnreadableError, *UNEXPECTED_SHAPE) as error:
            raise InvalidInputError(f"{self.path}: it is no whole transcript: {error}") from error

        unread, self.offset = rows[self.offset :], len(rows)
        return unread

    def _begin(self, id: str, prompt: str | None) -> Turn:
        self._turn.steps, self._steps = list(self._steps.values()), {}
        # Rows are not always dated in their order, or at all.
        at = max(self._now, self._turn.ended_at + TICK)
        self._standing.append(len(self._turns))
        self._turns.append(Turn(id=id, started_at=at, ended_at=at, prompt=prompt))
        return self._turn

    def _advance(self) -> datetime:
        self._turn.ended_at = max(self._now, self._turn.ended_at)
        return self._turn.ended_at


def text_of(content: Any) -> str:
    """Of a string, or of a list of blocks."""
    if isinstance(content, str):
        return content

    blocks = [{"text": block} if isinstance(block, str) else block for block in content or ()]
    return "\n".join(b["text"] for b in blocks if "text" in b and not b.get("thought"))


def parse_row(line: bytes, strict: bool) -> Row | None:
    """None for a damaged line. A well-formed row that is not Unicode raises UnreadableError."""
    try:
        row = json.loads(text_files.decode(line, "strict" if strict else "replace")[0])
    except text_files.UnreadableError:
        if parse_row(line, strict=False) is None:
            return None
        raise
    except (ValueError, RecursionError):
        return None

    return row if isinstance(row, dict) else None
