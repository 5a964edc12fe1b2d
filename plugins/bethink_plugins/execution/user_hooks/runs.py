"""The runs of hooks: those that wait, and the record of the last."""

import json
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from bethink import Clock, Migration, Record, Storage
from bethink.clock import from_micros, to_micros
from bethink.operations import Time

# Each home has its own config, and so its own hooks. `context`, `causes` and `result` are JSON.
MIGRATION = Migration(
    "create_runs",
    """
    CREATE TABLE hook_runs (
        number INTEGER PRIMARY KEY,
        home TEXT NOT NULL,
        hook TEXT NOT NULL,
        status TEXT NOT NULL,
        changed_at INTEGER NOT NULL,
        context TEXT NOT NULL,
        causes TEXT NOT NULL,
        result TEXT NOT NULL
    );
    CREATE INDEX hook_runs_by_status ON hook_runs (home, hook, status, number);

    CREATE TABLE hook_breakers (
        home TEXT NOT NULL,
        hook TEXT NOT NULL,
        failures INTEGER NOT NULL,
        opened_at INTEGER,
        passed INTEGER NOT NULL,
        PRIMARY KEY (home, hook)
    );
    """,
)

Status = Literal["queued", "running", "succeeded", "failed", "skipped"]

_ENDED = ["succeeded", "failed", "skipped"]

MOST_WAITING = 1000
# For each hook and status, so that skipped runs never push out the failures that explain them.
_KEPT = 100


class HookRun(Record, kw_only=True):
    hook: str
    event: str
    status: Status
    at: Time
    reason: str | None = None
    exit_code: int | None = None
    stdout: str = ""
    stderr: str = ""
    truncated: bool = False
    seconds: float | None = None


class QueuedRun(NamedTuple):
    number: int
    context: dict[str, Any]
    causes: list[str]


@dataclass(eq=False)
class HookRuns:
    storage: Storage
    clock: Clock
    home_id: str

    def add(
        self, hook: str, context: dict[str, Any], causes: tuple[str, ...], refusal: str | None
    ) -> None:
        with self.storage.transaction():
            [(last,)] = self.storage.query("SELECT coalesce(max(number), 0) FROM hook_runs")
            if self.count_waiting(hook) >= MOST_WAITING:
                refusal = refusal or f"{MOST_WAITING} runs are waiting"

            self.storage.execute(
                "INSERT INTO hook_runs VALUES (?, ?, ?, 'queued', ?, ?, ?, '{}')",
                [last + 1, self.home_id, hook, self._now(), *map(json.dumps, (context, causes))],
            )
            if refusal:
                self.finish(hook, last + 1, "skipped", reason=refusal)

    def claim(self, hook: str) -> QueuedRun | None:
        if not self.count_waiting(hook):
            return None

        rows = self.storage.claim(
            """
            UPDATE hook_runs SET status = 'running', changed_at = ?
            WHERE status = 'queued' AND number = (
                SELECT number FROM hook_runs WHERE home = ? AND hook = ? AND status = 'queued'
                ORDER BY number LIMIT 1 FOR UPDATE SKIP LOCKED
            )
            RETURNING number, context, causes
            """,
            [self._now(), self.home_id, hook],
        )
        return QueuedRun(rows[0][0], *map(json.loads, rows[0][1:])) if rows else None

    def finish(self, hook: str, number: int, status: Status, **result: object) -> None:
        alike = "FROM hook_runs WHERE home = ? AND hook = ? AND status = ?"
        key = [self.home_id, hook, status]

        with self.storage.transaction():
            update = "UPDATE hook_runs SET status = ?, changed_at = ?, result = ? WHERE number = ?"
            row = [status, self._now(), json.dumps(result), number]
            for (context,) in self.storage.execute(f"{update} RETURNING context", row):
                self._keep_only_the_event(number, context)

            oldest_kept = f"SELECT number {alike} ORDER BY number DESC LIMIT 1 OFFSET {_KEPT - 1}"
            self.storage.execute(f"DELETE {alike} AND number < ({oldest_kept})", key + key)

    def forget_texts(self) -> None:
        """Of the runs that have ended, since any of them may repeat what is being purged."""
        select = "SELECT number, context, result FROM hook_runs WHERE status IN ?"

        with self.storage.transaction():
            for number, context, result in self.storage.query(select, [_ENDED]):
                self._keep_only_the_event(number, context)
                silent = json.dumps(json.loads(result) | {"stdout": "", "stderr": ""})
                self.storage.execute(
                    "UPDATE hook_runs SET result = ? WHERE number = ?", [silent, number]
                )

    def _keep_only_the_event(self, number: int, context: str) -> None:
        name = json.dumps({"event": json.loads(context)["event"]})
        self.storage.execute("UPDATE hook_runs SET context = ? WHERE number = ?", [name, number])

    def expire_stale(self, limits: dict[str, float]) -> None:
        """End the runs whose process has died or whose hook is gone, given the time limits."""
        for number, hook, status, at in self.storage.query(
            "SELECT number, hook, status, changed_at FROM hook_runs"
            " WHERE home = ? AND status IN ('queued', 'running')",
            [self.home_id],
        ):
            age = (self._now() - at) / 1e6
            if status == "running" and age > limits.get(hook, 0) + 60:
                self.finish(hook, number, "failed", reason="Bethink was killed while it ran")
            elif status == "queued" and hook not in limits and age > 3600:
                self.finish(hook, number, "skipped", reason="The hook is no longer configured")

    def latest(self, hook: str | None, limit: int, before: int = 2**62) -> dict[int, HookRun]:
        rows = self.storage.query(
            "SELECT number, hook, status, changed_at, context, result FROM hook_runs"
            " WHERE home = ? AND ? IN (hook, '') AND number < ? ORDER BY number DESC LIMIT ?",
            [self.home_id, hook or "", before, limit],
        )
        return {
            number: HookRun(
                hook=name,
                event=json.loads(context)["event"],
                status=status,
                at=from_micros(at),
                **json.loads(result),
            )
            for number, name, status, at, context, result in rows
        }

    def count_waiting(self, hook: str) -> int:
        select = "SELECT count(*) FROM hook_runs WHERE home = ? AND hook = ? AND status = 'queued'"
        return int(self.storage.query(select, [self.home_id, hook])[0][0])

    def _now(self) -> int:
        return to_micros(self.clock.now())
