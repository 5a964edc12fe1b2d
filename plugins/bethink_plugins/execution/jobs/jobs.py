"""The durable queue, and each job's way through its states."""

import hashlib
import json
import logging
import secrets
from pathlib import Path
from typing import Any, NamedTuple

from bethink import BethinkError, Caller, Event, Execution, Host, Storage, causes
from bethink.clock import from_micros, to_micros
from bethink.contracts.execution import Queue, Status
from bethink.contracts.storage import Params
from bethink_plugins.execution.jobs.outputs import Outputs
from bethink_support.processes.commands import Outcome

log = logging.getLogger(__name__)

UNFINISHED = ("queued", "running")

_PREVIEW = 100
_MOST_REQUEUES = 3
# A minute of waiting counts as much as a point of priority, so that no job starves.
_MICROS_A_POINT = 60 * 10**6
_TIMES = ("queued_at", "started_at", "finished_at")
_FIELDS = [name for name in Execution.__struct_fields__ if name != "warnings"]


class Claim(NamedTuple):
    """A worker's hold on a job."""

    id: str
    attempt: str


class Work(NamedTuple):
    code: str
    # None if its caller had none.
    folder: Path | None
    causes: list[str]


class Jobs:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._storage = host.use(Storage)
        self._outputs = Outputs(host)

    def select(self, clauses: str, params: Params = ()) -> list[Execution]:
        rows = self._storage.query(f"SELECT {', '.join(_FIELDS)} FROM executions {clauses}", params)
        return [_execution(dict(zip(_FIELDS, row, strict=True))) for row in rows]

    def get(self, id: str) -> Execution:
        return self.select("WHERE id = ?", [id])[0]

    def work_of(self, id: str) -> Work:
        [row] = self._storage.query(
            "SELECT code, folder, causes FROM executions WHERE id = ?", [id]
        )
        code, folder, hooks = map(json.loads, row)
        return Work(code, folder and Path(folder), hooks)

    def add(self, request: Queue, project: str, caller: Caller) -> str:
        """Inside a transaction, with the request's priority and time limit filled in."""
        now = self._now()
        [(last,)] = self._storage.query("SELECT coalesce(max(number), 0) FROM executions")

        row = {
            "id": f"exec_{now // 1000}_{secrets.token_hex(5)}",
            "number": last + 1,
            "project": project,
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
        insert = f"INSERT INTO executions ({', '.join(row)}) VALUES (?{', ?' * (len(row) - 1)})"
        self._storage.execute(insert, list(row.values()))
        return str(row["id"])

    def load(self, job: Execution, code: str) -> bool:
        """As history alone: a file must never make code run."""
        [(last,)] = self._storage.query("SELECT coalesce(max(number), 0) FROM executions")
        row = {name: getattr(job, name) for name in _FIELDS}

        row |= {name: row[name] and to_micros(row[name]) for name in _TIMES}
        row |= {
            "preview": json.dumps(job.preview),
            "tags": json.dumps(job.tags),
            "code": json.dumps(code),
        }
        row |= {
            "sandbox": int(job.sandbox),
            "number": last + 1,
            "turn": 0,
            "folder": "null",
            "causes": "[]",
        }
        if job.status in UNFINISHED:
            row |= {"status": "cancelled", "reason": "It had not ended when it was exported"}

        insert = f"INSERT INTO executions ({', '.join(row)}) VALUES (?{', ?' * (len(row) - 1)})"
        return bool(
            self._storage.execute(
                f"{insert} ON CONFLICT DO NOTHING RETURNING id", list(row.values())
            )
        )

    def has_waiting(self) -> bool:
        return bool(self._storage.query("SELECT 1 FROM executions WHERE status = 'queued' LIMIT 1"))

    def claim(self, worker: str, only: str | None = None) -> Claim | None:
        rows = self._storage.claim(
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
        return [(Claim(*row[:2]), row[2], row[3]) for row in self._storage.query(select)]

    def is_wanted(self, claim: Claim) -> bool:
        select = "SELECT 1 FROM executions WHERE id = ? AND attempt = ? AND is_cancelled = 0"
        return bool(self._storage.query(select, claim))

    def hold(self, claim: Claim, pid: int | None) -> bool:
        """Shows that the worker lives. False if the job is no longer its own."""
        return self._update(claim, seen_at=self._now(), pid=pid)

    def cancel(self, id: str) -> None:
        """A running job is ended by its worker."""
        with self._storage.transaction():
            rows = self._storage.execute(
                "UPDATE executions SET is_cancelled = 1, attempt = coalesce(attempt, '')"
                " WHERE id = ? AND status IN ? RETURNING status",
                [id, list(UNFINISHED)],
            )
            if rows == [("queued",)]:
                self.finish(Claim(id, ""), "cancelled", None)

    def give_back(self, claim: Claim) -> None:
        """Once its processes are gone. It keeps its place in the queue."""
        with self._storage.transaction():
            select = "SELECT deaths, is_cancelled FROM executions WHERE id = ? AND attempt = ?"

            for deaths, is_cancelled in self._storage.query(select, claim):
                if is_cancelled:
                    self.finish(claim, "cancelled", None)
                elif deaths >= _MOST_REQUEUES:
                    reason = f"Its worker died or was stopped {deaths + 1} times"
                    self.finish(claim, "failed", Outcome(ending="error", reason=reason))
                else:
                    cleared = dict.fromkeys(("attempt", "worker", "pid", "started_at"))
                    self._update(claim, status="queued", deaths=deaths + 1, **cleared)
                    self._outputs.delete([claim.id])

    def finish(self, claim: Claim, status: Status, outcome: Outcome | None) -> None:
        used = ("exit_code", "cpu_seconds", "wall_seconds")
        fields = {name: getattr(outcome, name) for name in used} if outcome else {}
        fields["peak_memory_bytes"] = outcome and outcome.peak_memory
        fields["reason"] = (
            "It was cancelled" if status == "cancelled" else outcome and outcome.reason
        )

        with self._storage.transaction():
            work = self.work_of(claim.id)
            # It had to be kept as written only until it had run.
            code = self._redacted(work.code)
            fields.update(
                status=status, finished_at=self._now(), attempt=None, code=json.dumps(code)
            )

            if self._update(claim, **fields):
                self._tell_of(self.get(claim.id), code, work.causes)

    def _tell_of(self, job: Execution, code: str, hooks: list[str]) -> None:
        with causes.because_of(hooks):
            if job.attempts and "memory.capture" in self._host.operations:
                self._remember(job, _memory_of(job, code, *self._outputs.texts(job.id)))

            data = {"id": job.id, "project": job.project, "status": job.status}
            self._host.announce(Event("execution.finished", data))

    def _remember(self, job: Execution, memory: dict[str, Any]) -> None:
        try:
            with self._storage.transaction():
                self._host.call("memory.capture", memory, Caller(user=job.owner))
        except BethinkError as error:  # a team's server may be away, and the result matters more
            log.error("The job %s leaves no memory: %s", job.id, error)

    def _update(self, claim: Claim, **fields: object) -> bool:
        changes = ", ".join(f"{name} = ?" for name in fields)
        update = f"UPDATE executions SET {changes} WHERE id = ? AND attempt = ? RETURNING id"
        return bool(self._storage.execute(update, [*fields.values(), *claim]))

    def _redacted(self, text: str) -> str:
        return self._host.filter_text(text).text

    def _now(self) -> int:
        return to_micros(self._host.clock.now())


def _execution(fields: dict[str, Any]) -> Execution:
    for name in _TIMES:
        fields[name] = fields[name] and from_micros(fields[name])

    fields.update(preview=json.loads(fields["preview"]), tags=json.loads(fields["tags"]))
    fields.update(sandbox=bool(fields["sandbox"]))
    return Execution(**fields)


def _memory_of(job: Execution, code: str, stdout: str, stderr: str) -> dict[str, Any]:
    lines = [f"Ran {job.language} code ({job.reason or job.status}):", code[:1000].strip()]
    lines += [f"Output: {stdout[:400].strip()}"] * bool(stdout.strip())
    lines += [f"Errors: {stderr[-400:].strip()}"] * bool(stderr.strip())

    return {
        "eventType": "command_run",
        "content": "\n".join(lines),
        "project": job.project,
        "sessionId": job.session_id,
        "tags": job.tags,
        "source": "execution",
        "origin": "hook",
        "metadata": {"execution": job.id, "status": job.status, "exitCode": job.exit_code},
    }
