"""Executions: code that runs from a durable queue, under limits."""

from typing import Annotated, Literal, Protocol

from msgspec import Meta

from bethink.contracts.memory import InProject
from bethink.operations import Caller, Cursor, Limit, Name, Page, Record, Result, Time

Status = Literal["queued", "running", "completed", "failed", "cancelled", "timeout"]
Offset = Annotated[int, Meta(ge=0)]
WaitSeconds = Annotated[float, Meta(ge=0, le=3600)]


class Execution(Result, kw_only=True):
    id: str
    project: str
    owner: str
    status: Status
    # Why it did not complete.
    reason: str | None
    language: str
    # The first 100 characters of its code, and the SHA-256 of it all.
    preview: str
    code_hash: str
    priority: int
    timeout_seconds: float
    sandbox: bool
    session_id: str | None
    parent: str | None
    tags: list[str]
    # How often it has been started.
    attempts: int
    queued_at: Time
    started_at: Time | None
    finished_at: Time | None
    worker: str | None
    pid: int | None
    # Negative for a signal.
    exit_code: int | None
    peak_memory_bytes: int | None
    cpu_seconds: float | None
    wall_seconds: float | None


class Artifact(Record, kw_only=True):
    # Its path in the artifact folder.
    name: str
    size: int
    mime_type: str


class FetchedArtifact(Artifact, kw_only=True):
    # In JSON, base64.
    data: bytes


class Output(Result, kw_only=True):
    status: Status
    reason: str | None
    exit_code: int | None
    attempts: int
    stdout: str
    stderr: str
    truncated: bool
    artifacts: list[Artifact]


class Queue(InProject, kw_only=True):
    code: Annotated[str, Meta(min_length=1, max_length=1_000_000)]
    language: Name = "python"
    timeout_seconds: Annotated[float, Meta(gt=0, le=7 * 86_400)] | None = None
    priority: Annotated[int, Meta(ge=1, le=10)] | None = None
    sandbox: bool = False
    session_id: Name | None = None
    parent: Name | None = None
    tags: Annotated[list[Name], Meta(max_length=32)] = []


class ExecutionRef(InProject, kw_only=True):
    id: Name


class Wait(ExecutionRef, kw_only=True):
    timeout_seconds: WaitSeconds = 30


class ReadOutput(ExecutionRef, kw_only=True):
    # How many characters the caller has already.
    stdout_from: Offset = 0
    stderr_from: Offset = 0
    # First wait this long for it to end.
    wait_seconds: WaitSeconds = 0


class FetchArtifact(ExecutionRef, kw_only=True):
    name: Name


class ListExecutions(InProject, kw_only=True):
    status: Status | None = None
    session_id: Name | None = None
    limit: Limit = 20
    cursor: Cursor | None = None


class Executions(Protocol):
    def queue(self, request: Queue, caller: Caller) -> Execution: ...

    def status(self, request: ExecutionRef, caller: Caller) -> Execution: ...

    def wait(self, request: Wait, caller: Caller) -> Execution:
        """Returns when it has ended, or else as it is when the time is up."""

    def output(self, request: ReadOutput, caller: Caller) -> Output: ...

    def artifact(self, request: FetchArtifact, caller: Caller) -> FetchedArtifact: ...

    def cancel(self, request: ExecutionRef, caller: Caller) -> Execution: ...

    def listing(self, request: ListExecutions, caller: Caller) -> Page[Execution]:
        """The latest first."""
