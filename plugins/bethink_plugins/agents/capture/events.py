"""What capture works on: the events of hooks, and the turns that they add up to."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from bethink import Record, Request
from bethink.contracts.code import EditedLine
from bethink.contracts.session import Injection
from bethink.operations import Name, Time

StepKind = Literal["file_read", "file_write", "command_run"]

# Keeps in order what is dated alike.
TICK = timedelta(microseconds=1)


class Edit(Record, kw_only=True):
    path: str
    lines: list[EditedLine]


class HookEvent(Request, kw_only=True, forbid_unknown_fields=False):
    """A file of the spool. A newer hook may have written it, so unknown fields are let through."""

    verbatim: ClassVar[frozenset[str]] = frozenset({"id", "session", "folder", "cwd", "transcript"})

    id: Name
    agent: Name
    session: Name
    kind: (
        Literal["start", "prompt", "memory_call", "other_tool", "answer", "end", "withheld"]
        | StepKind
    )
    # In seconds since 1970.
    at: Annotated[float, Meta(ge=0, le=1e11)]
    # Where the agent was started, and where it is now.
    folder: str
    cwd: str
    text: str = ""
    uncut: str = ""
    paths: list[str] = []
    edits: list[Edit] = []
    failed: bool = False
    error: str = ""
    # These three are for user hooks.
    tool: str = ""
    input: dict[str, str | int | bool] = {}
    causes: list[str] = []
    subagent: Name | None = None
    transcript: str | None = None
    # How long the transcript was, as it may have grown by the time that it is read.
    transcript_size: int = 0
    # A start at which the agent no longer has what it was given.
    has_lost_context: bool = False
    # It asks for context later than it happened. A prompt's text is then that of the open turn.
    postponed: bool = False
    # A prompt that may not be the user's. If it is, the transcript has it when the turn ends.
    uncertain: bool = False

    @property
    def time(self) -> datetime:
        return datetime.fromtimestamp(self.at, UTC)


class SpooledInjection(Record, kw_only=True):
    """A file of the spool too, so that no hook waits for it to be stored."""

    kind: Literal["injection"] = "injection"
    user: str
    injection: Injection


class Step(Record, kw_only=True, omit_defaults=True):
    id: str
    kind: StepKind
    at: Time
    text: str = ""
    # All of a command that `text` has cut short. It is checked for excluded paths, and not stored.
    uncut: str = ""
    paths: list[str] = []
    failed: bool = False
    error: str = ""
    edits: list[Edit] = []


class Turn(Record, kw_only=True):
    id: str
    started_at: Time
    ended_at: Time
    # None for the rest of a turn whose start was not seen.
    prompt: str | None
    steps: list[Step] = []
    answer: str = ""
    tokens: int = 0
    # The checkout in which it was asked or last edited, and its workspace's or project's id.
    folder: str | None = None
    place: str | None = None
    # It began while capture was paused or in an excluded project, so it makes no memory.
    withheld: bool = False
    # The user said this while the agent was at work, so no hook may have seen it.
    interjected: bool = False
    # The steps since the agent began that work. A failure among them may be fixed in this turn.
    lead_up: list[Step] = []
    # Its answer is a question that the user went on to answer.
    asks: bool = False
    # What a machine sent in place of the prompt, if there was one. It is never stored.
    relayed: str = ""
