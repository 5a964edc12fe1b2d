"""Sessions: one stretch of an agent's or a person's work, with its trail of events."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from bethink.contracts.context import OpenPrompt
from bethink.operations import Caller, Record, Result, Time

EventKind = Literal[
    "start",
    "prompt",
    "answer",
    "file_read",
    "file_write",
    "command_run",
    "memory_call",
    "injection",
    "end",
]
Status = Literal["active", "ended", "expired"]

# Captured by a hook or an import, memories of these types are a trail, and no findings.
TRAIL_TYPES = ("file_read", "file_write", "command_run")


class Counters(Record, kw_only=True):
    interactions: int = 0
    file_reads: int = 0
    file_writes: int = 0
    executions: int = 0
    memory_reads: int = 0
    memory_writes: int = 0
    # A command that failed again with the same error.
    repeated_failures: int = 0
    # From a prompt to its answer.
    mean_response_ms: float | None = None
    # None unless the agent reports them.
    tokens: int | None = None


class Session(Result, kw_only=True):
    id: str
    user: str
    project: str
    workspace: str | None = None
    agent: str | None
    status: Status
    started_at: Time
    last_active_at: Time
    expires_at: Time
    ended_at: Time | None
    end_reason: str | None
    context: dict[str, Any]
    data: dict[str, Any]
    counters: Counters


class SessionEvent(Record, kw_only=True, omit_defaults=True):
    id: str
    kind: EventKind
    at: Time
    # A preview, a path, a command or a reason. It must have been through the text filters.
    text: str = ""
    # Of a command that failed: its error, which may be empty.
    error: str | None = None
    # The memory that holds the same text. Forgetting that one blanks this.
    memory: str | None = None


class FeedItem(Record, kw_only=True):
    session: str
    agent: str | None
    event: SessionEvent


class Candidate(Record, kw_only=True):
    """A memory that an agent was given, or might have been."""

    id: str
    score: float | None = None
    evidence: list[str] = []
    # Why it was held back. Unlike the evidence, it must not quote the prompt.
    objection: str = ""
    # This is looked up for each listing, and never stored.
    excerpt: str = ""


class Injection(Record, kw_only=True):
    """One request for context, and what came of it."""

    id: str
    session_id: str
    at: Time
    # It is unknown only if no more than the timeline's ids are left.
    kind: Literal["start", "prompt", "file", "error", "unknown"]
    project: str | None = None
    subagent: str | None = None
    # The event that asked. It holds the prompt, so that `text` is stored only without one.
    event_id: str | None = None
    text: str = ""
    given: list[Candidate] = []
    # How many more were given, which have since been deleted or put out of the user's reach.
    gone: int = 0
    held_back: Candidate | None = None
    # Such as why nothing was searched for.
    note: str = ""
    # Of all that was given, in UTF-8 bytes.
    size: int | None = None


class PromptedTurn(NamedTuple):
    """The memory of a turn that began with a prompt."""

    memory: str
    session: Session
    # The id of the workspace or project that it was stored in, if that was recorded.
    place: str | None


class Sessions(Protocol):
    """Writes join the storage's open transaction."""

    def find(self, caller: Caller, id: str) -> Session | None: ...

    def ensure(
        self,
        caller: Caller,
        id: str,
        project: str,
        agent: str | None,
        at: Time,
        workspace: str | None = None,
    ) -> Session: ...

    def record(self, session: str, event: SessionEvent) -> bool:
        """Add to the trail and count it. False, and nothing changes, if its id is known."""

    def record_injection(self, caller: Caller, injection: Injection) -> None:
        """Nothing is kept if its session, or the event that it names, was not captured."""

    def attach(self, session: str, events: Sequence[str], memory: str, place: str) -> None:
        """Name the memory that was made of these events, and its workspace or project."""

    def withdraw(self, memory: str) -> None:
        """Blank the events that a memory was made of, with the rest of their turn."""

    def count(
        self, session: str, *, memory_reads: int = 0, memory_writes: int = 0, tokens: int = 0
    ) -> None:
        """Add what no event shows. An unknown session is left alone."""

    def expire_steps(self, before: Time, *, dry_run: bool) -> Iterator[int]:
        """Drop the hooks' tool events that are known to be that old. Yields each batch's count."""

    def undistilled(self, limit: int) -> list[PromptedTurn]:
        """The turns that have yet to be distilled, the latest first."""

    def count_undistilled(self) -> int: ...

    def mark_distilled(self, memory: str) -> None: ...

    def making_call(self, caller: Caller, call: str) -> str | None:
        """The session whose hook has lately announced this MCP call."""


class EventQueue(Protocol):
    """The events that agents' hooks have left for the server."""

    def drain(self, caller: Caller) -> None:
        """Store the events that are waiting, for a few seconds at most."""

    def folder_of(self, session: str) -> Path | None:
        """The checkout of the session's open turn."""

    def open_prompts(self, caller: Caller) -> list[OpenPrompt]:
        """Those that agents are working on in the caller's project."""

    def is_capturing(self, caller: Caller) -> bool:
        """False while capture is paused, and in a project that it leaves out."""

    def add_injection(self, caller: Caller, injection: Injection) -> None:
        """Have it recorded after the events that are waiting. This never waits for the store."""
