"""The durable queue, and each job's way through its states."""

import hashlib
import json
import logging
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from bethink import BethinkError, Caller, Capture, Event, Exported, Memories, Storage, causes
from bethink.clock import Clock, from_micros, to_micros
from bethink.contracts.execution import Execution, Queue, Status
from bethink.contracts.host import Announce, FilterText
from bethink.contracts.project import Place
from bethink.contracts.storage import Params
from bethink_plugins.execution.jobs.outputs import JobOutput, Outputs
from bethink_plugins.execution.jobs.schema import JOBS
from bethink_support.processes.commands import Outcome
from bethink_support.sql.statements import insert_into

log = logging.getLogger(__name__)

UNFINISHED = ("queued", "running")

_PREVIEW = 100
_EXPORT_PAGE = 100
_MOST_REQUEUES = 3
# A minute of waiting counts as much as a point of priority, so that no job starves.
_MICROS_A_POINT = 60 * 10**6
_TIMES = ("queued_at", "started_at", "finished_at")
_FIELDS = [name for name in Execution.__struct_fields__ if name != "warnings"]


class ExportedExecution(Execution, kw_only=True):
    code: str


class Claim(NamedTuple):
    """A worker's hold on a job."""

    id: str
    attempt: str


class JobInput(NamedTuple):
    code: str
    # None if its caller had none.
    folder: Path | None
    causes: list[str]


@dataclass(eq=False)
class JobQueue:
    storage: Storage
    clock: Clock
    outputs: Outputs
    memories: Memories | None
    filter_text: FilterText
    announce: Announce

    def select(self, clauses: str, params: Params = ()) -> list[Execution]:
        rows = self.storage.query(f"SELECT {', '.join(_FIELDS)} FROM executions {clauses}", params)
        return [_from_row(dict(zip(_FIELDS, row, strict=True))) for row in rows]

    def get(self, id: str) -> Execution:
        return self.select("WHERE id = ?", [id])[0]

    def input_of(self, id: str) -> JobInput:
        select = "SELECT code, folder, causes FROM executions WHERE id = ?"
        code, folder, hooks = map(json.loads, self.storage.query(select, [id])[0])
        return JobInput(code, folder and Path(folder), hooks)

    def add(self, request: Queue, place: Place, caller: Caller) -> str:
        """Call it inside a transaction, with the request's priority and time limit filled in."""
        now = self._now()

        row = {
            "id": f"exec_{now // 1000}_{secrets.token_hex(5)}",
            "project": place.project,
            "workspace": place.workspace,
            "owner": caller.user,
            "status": "queued",
            "language": request.language,
            "code": json.dumps(request.code),
            "preview": json.dumps(self._redacted(request.code)[:_PREVIEW]),
            "code_hash": hashlib.sha256(request.code.encode()).hexdigest(),
            "priority": request.priority,
            "turn": now - (request.priority or 0) * _MICROS_A_POINT,
            "timeout_seconds": request.timeout_seconds,
            "sandbox": int(request.sandbox),
            "session_id": request.session_id or caller.session_id,
            "parent": request.parent,
            "tags": json.dumps(list(map(self._redacted, request.tags))),
            "folder": json.dumps(caller.cwd and str(caller.cwd)),
            "causes": json.dumps(causes.current_causes() or []),
            "queued_at": now,
        }
        self._insert(row)
        return str(row["id"])

    def export(self) -> Iterator[Exported]:
        last = ""

        while page := self.select("WHERE id > ? ORDER BY id LIMIT ?", [last, _EXPORT_PAGE]):
            for job in page:
                fields, code = msgspec.structs.asdict(job), self.input_of(job.id).code
                yield Exported("execution", ExportedExecution(**fields, code=self._redacted(code)))

            last = page[-1].id

    def load(self, job: ExportedExecution) -> bool:
        """Store an exported job as history only: a file must never make code run."""
        row = {name: getattr(job, name) for name in (*_FIELDS, "code")}
        row |= {name: row[name] and to_micros(row[name]) for name in _TIMES}
        row |= {name: json.dumps(row[name]) for name in ("preview", "tags", "code")}
        row |= {"sandbox": int(job.sandbox), "turn": 0, "folder": "null", "causes": "[]"}
        if job.status in UNFINISHED:
            row |= {"status": "cancelled", "reason": "It had not ended when it was exported"}

        return self._insert(row, "ON CONFLICT DO NOTHING")

    def count_unfinished(self) -> dict[str, int]:
        select = "SELECT status, count(*) FROM executions WHERE status IN ? GROUP BY status"
        return dict.fromkeys(UNFINISHED, 0) | dict(self.storage.query(select, [list(UNFINISHED)]))

    def has_waiting(self) -> bool:
        return bool(self.storage.query("SELECT 1 FROM executions WHERE status = 'queued' LIMIT 1"))

    def claim(self, worker: str, only: str | None = None) -> Claim | None:
        rows = self.storage.claim(
            """
            UPDATE executions SET status = 'running', attempts = attempts + 1, attempt = ?,
                worker = ?, started_at = ?, seen_at = ?
            WHERE status = 'queued' AND id = (
                SELECT id FROM executions WHERE status = 'queued' AND ? IN (id, '')
                ORDER BY turn, number LIMIT 1 FOR UPDATE SKIP LOCKED
            )
            RETURNING id, attempt
            """,
            [secrets.token_hex(8), worker, self._now(), self._now(), only or ""],
        )
        return Claim(*rows[0]) if rows else None

    def running(self) -> list[tuple[Claim, str, int]]:
        """Each with its worker, and when that was last heard of."""
        select = "SELECT id, attempt, worker, seen_at FROM executions WHERE status = 'running'"
        return [(Claim(*row[:2]), row[2], row[3]) for row in self.storage.query(select)]

    def should_continue(self, claim: Claim) -> bool:
        select = "SELECT 1 FROM executions WHERE id = ? AND attempt = ? AND is_cancelled = 0"
        return bool(self.storage.query(select, claim))

    def heartbeat(self, claim: Claim, pid: int | None) -> bool:
        """Shows that the worker lives. False if the job is no longer its own."""
        return self._update(claim, seen_at=self._now(), pid=pid)

    def cancel(self, id: str) -> None:
        """A running job is ended by its worker."""
        with self.storage.transaction():
            rows = self.storage.execute(
                "UPDATE executions SET is_cancelled = 1, attempt = coalesce(attempt, '')"
                " WHERE id = ? AND status IN ? RETURNING status",
                [id, list(UNFINISHED)],
            )
            if rows == [("queued",)]:
                self.finish(Claim(id, ""), "cancelled", None)

    def requeue(self, claim: Claim) -> None:
        """Call it once the job's processes are gone. The job keeps its place in the queue."""
        with self.storage.transaction():
            select = "SELECT deaths, is_cancelled FROM executions WHERE id = ? AND attempt = ?"

            for deaths, is_cancelled in self.storage.query(select, claim):
                if is_cancelled:
                    self.finish(claim, "cancelled", None)
                elif deaths >= _MOST_REQUEUES:
                    reason = f"Its worker died or was stopped {deaths + 1} times"
                    self.finish(claim, "failed", Outcome(ending="error", reason=reason))
                else:
                    cleared = dict.fromkeys(("attempt", "worker", "pid", "started_at"))
                    self._update(claim, status="queued", deaths=deaths + 1, **cleared)
                    self.outputs.delete([claim.id])

    def finish(self, claim: Claim, status: Status, outcome: Outcome | None) -> None:
        used = ("exit_code", "cpu_seconds", "wall_seconds")
        fields = {name: getattr(outcome, name) for name in used} if outcome else {}
        fields["peak_memory_bytes"] = outcome and outcome.peak_memory
        reason = outcome and outcome.reason
        fields["reason"] = "It was cancelled" if status == "cancelled" else reason

        with self.storage.transaction():
            work = self.input_of(claim.id)
            # It had to be kept as written only until it had run.
            code = self._redacted(work.code)
            fields.update(status=status, finished_at=self._now(), attempt=None)

            if self._update(claim, code=json.dumps(code), **fields):
                JOBS.renew(self.storage, "WHERE id = ?", [claim.id])
                self._report_finished(self.get(claim.id), code, work.causes)

    def _report_finished(self, job: Execution, code: str, hooks: list[str]) -> None:
        with causes.because_of(hooks):
            if job.attempts and self.memories:
                memory = _memory_of(job, code, self.outputs.printed(job.id))
                try:
                    with self.storage.transaction():
                        self.memories.capture(memory, Caller(user=job.owner))
                except BethinkError as error:  # as when a team's server is away; keep the result
                    log.error("The job %s leaves no memory: %s", job.id, error)

            data = {"id": job.id, "project": job.project, "status": job.status}
            self.announce(Event("execution.finished", data))

    def _insert(self, row: dict[str, Any], on_conflict: str = "") -> bool:
        [(last,)] = self.storage.query("SELECT coalesce(max(number), 0) FROM executions")
        row = row | {"text_checksum": JOBS.checksum(row["code"], row["preview"])}
        insert = insert_into("executions", ["number", *row])
        params = [last + 1, *row.values()]
        return bool(self.storage.execute(f"{insert} {on_conflict} RETURNING id", params))

    def _update(self, claim: Claim, **fields: object) -> bool:
        changes = ", ".join(f"{name} = ?" for name in fields)
        update = f"UPDATE executions SET {changes} WHERE id = ? AND attempt = ? RETURNING id"
        return bool(self.storage.execute(update, [*fields.values(), *claim]))

    def _redacted(self, text: str) -> str:
        return self.filter_text(text).text

    def _now(self) -> int:
        return to_micros(self.clock.now())


def _from_row(fields: dict[str, Any]) -> Execution:
    for name in _TIMES:
        fields[name] = fields[name] and from_micros(fields[name])

    fields.update(preview=json.loads(fields["preview"]), tags=json.loads(fields["tags"]))
    fields.update(sandbox=bool(fields["sandbox"]))
    return Execution(**fields)


def _memory_of(job: Execution, code: str, printed: JobOutput | None) -> Capture:
    lines = [f"Ran {job.language} code ({job.reason or job.status}):", code[:1000].strip()]
    if printed and printed.stdout.strip():
        lines.append(f"Output: {printed.stdout[:400].strip()}")
    if printed and printed.stderr.strip():
        lines.append(f"Errors: {printed.stderr[-400:].strip()}")

    return Capture(
        event_type="command_run",
        content="\n".join(lines),
        project=job.project,
        session_id=job.session_id,
        tags=job.tags,
        source="execution",
        origin="hook",
        metadata={"execution": job.id, "status": job.status, "exitCode": job.exit_code},
    )
