"""When each policy last ran and how that went, kept in the store for all processes."""

from dataclasses import dataclass
from datetime import timedelta

import msgspec

from bethink import Clock, Migration, Policy, Record, Storage, Timekeeper
from bethink.clock import from_micros, to_micros
from bethink.contracts.ages import Ages
from bethink.operations import Time

MIGRATION = Migration(
    "create_runs",
    """
    CREATE TABLE policy_runs (
        name TEXT PRIMARY KEY,
        known_since INTEGER NOT NULL,
        held_until INTEGER NOT NULL DEFAULT 0,
        last_run TEXT
    )
    """,
)

# A process that dies while it runs a policy holds it up for so long.
LEASE = timedelta(minutes=2)

_FIRST_RUN_AFTER = timedelta(minutes=1)
_RETRY_AFTER = timedelta(hours=1)
_ROUNDING = timedelta(seconds=1)


class Run(Record, kw_only=True):
    started_at: Time
    seconds: float
    counts: dict[str, int]
    error: str | None = None


class ScheduledPolicy(Record, kw_only=True):
    name: str
    summary: str
    every_seconds: float
    last_run: Run | None
    next_run_at: Time


@dataclass(frozen=True)
class RunLog:
    storage: Storage
    clock: Clock
    timekeeper: Timekeeper

    def schedule(self, policies: list[Policy]) -> list[ScheduledPolicy]:
        ages, now = self.timekeeper.ages(provisional=True), self.clock.now()
        rows = self.storage.query("SELECT name, known_since, last_run FROM policy_runs")
        known = {name: (from_micros(since), last) for name, since, last in rows}

        if new := [policy.name for policy in policies if policy.name not in known]:
            self.storage.execute_many(
                "INSERT INTO policy_runs (name, known_since) VALUES (?, ?) ON CONFLICT DO NOTHING",
                [(name, to_micros(now)) for name in new],
            )

        return [
            _scheduled(policy, *known.get(policy.name, (now, None)), now, ages)
            for policy in policies
        ]

    def errors(self) -> dict[str, str]:
        """Of the policies whose last run failed."""
        rows = self.storage.query(
            "SELECT name, last_run FROM policy_runs WHERE last_run IS NOT NULL"
        )
        runs = {name: msgspec.json.decode(last, type=Run) for name, last in rows}
        return {name: run.error for name, run in runs.items() if run.error}

    def claim(self, policy: Policy) -> bool:
        """Of all the processes that find it due, one gets it."""
        with self.storage.transaction():
            now = self.clock.now()
            select = "SELECT 1 FROM policy_runs WHERE name = ? AND held_until BETWEEN ? AND ?"
            # A lease that ends too far ahead was taken by a wrong clock.
            window = [to_micros(now), to_micros(now + 2 * LEASE)]

            if self.storage.query(select, [policy.name, *window]):
                return False
            if self.schedule([policy])[0].next_run_at > now:
                return False

            self.hold(policy)
            return True

    def hold(self, policy: Policy) -> None:
        update = "UPDATE policy_runs SET held_until = ? WHERE name = ?"
        self.storage.execute(update, [to_micros(self.clock.now() + LEASE), policy.name])

    def record(self, policy: Policy, run: Run) -> None:
        self.storage.execute(
            "INSERT INTO policy_runs VALUES (?, ?, 0, ?) ON CONFLICT (name)"
            " DO UPDATE SET held_until = 0, last_run = excluded.last_run",
            [policy.name, to_micros(run.started_at), msgspec.json.encode(run).decode()],
        )


def _scheduled(
    policy: Policy, known_since: Time, last: str | None, now: Time, ages: Ages
) -> ScheduledPolicy:
    run = msgspec.json.decode(last, type=Run) if last else None
    period = timedelta(seconds=policy.every_seconds)

    if run is None:
        since, pause = known_since, min(period, _FIRST_RUN_AFTER)
    else:
        since, pause = run.started_at, min(period, _RETRY_AFTER) if run.error else period

    # A jump must not bring a run forward, as each backup pushes out an older one.
    age = ages.of(to_micros(since))
    if abs(now - since - age) < _ROUNDING:
        next_run_at = since + pause
    elif ages.was_shown(to_micros(since)) or since < now + pause:
        next_run_at = now - age + pause
    else:  # far ahead, by a clock that was wrong before its history began
        next_run_at = now - pause

    return ScheduledPolicy(
        name=policy.name,
        summary=policy.summary,
        every_seconds=policy.every_seconds,
        last_run=run,
        next_run_at=next_run_at,
    )
