"""Runs policies a batch at a time: those that are due, or one that is asked for."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import cached_property

from bethink import Caller, Clock, Page, Policy, Request, Result
from bethink.errors import BethinkError, NotFoundError, PluginError, suggest
from bethink.operations import Name
from bethink_plugins.maintenance.policies.runner.runs import LEASE, Run, RunLog, ScheduledPolicy

log = logging.getLogger(__name__)

# The requests for which a server was started go first.
_AFTER_START = timedelta(seconds=5)
_LONGEST_REST_SECONDS = 0.2


class RunPolicy(Request, kw_only=True):
    name: Name
    dry_run: bool = False


class PolicyResult(Result, kw_only=True):
    name: str
    dry_run: bool
    counts: dict[str, int]
    seconds: float


class PolicyRunner:
    def __init__(self, runs: RunLog, clock: Clock, declared: Callable[[], list[Policy]]) -> None:
        self._runs = runs
        self._clock = clock
        self._declared = declared
        self._started = clock.now()
        self._under_way: Iterator[None] | None = None

    @cached_property
    def policies(self) -> dict[str, Policy]:
        policies: dict[str, Policy] = {}

        for policy in self._declared():
            if policies.setdefault(policy.name, policy) is not policy:
                raise PluginError(f"Two plugins declare the policy {policy.name}")

        return policies

    def schedule(self) -> list[ScheduledPolicy]:
        return self._runs.schedule(list(self.policies.values()))

    def errors(self) -> dict[str, str]:
        """Of the active policies whose last run failed."""
        return {name: error for name, error in self._runs.errors().items() if name in self.policies}

    def listing(self, request: Request, caller: Caller) -> Page[ScheduledPolicy]:
        return Page(items=self.schedule())

    def run_now(self, request: RunPolicy, caller: Caller) -> PolicyResult:
        if (policy := self.policies.get(request.name)) is None:
            raise NotFoundError(
                f"No policy is named {request.name}{suggest(request.name, self.policies)}"
            )

        run = Run(started_at=self._clock.now(), seconds=0, counts={})
        for _ in self._batches(policy, run, dry_run=request.dry_run):
            pass

        return PolicyResult(
            name=policy.name, dry_run=request.dry_run, counts=run.counts, seconds=run.seconds
        )

    def due(self) -> list[Policy]:
        now = self._clock.now()
        return [self.policies[item.name] for item in self.schedule() if item.next_run_at <= now]

    def step(self) -> bool:
        """One batch. True while there may be more."""
        if self._under_way is None:
            if abs(self._clock.now() - self._started) < _AFTER_START:
                return False
            if not (policy := next(filter(self._runs.claim, self.due()), None)):
                return False

            run = Run(started_at=self._clock.now(), seconds=0, counts={})
            self._under_way = self._batches(policy, run, dry_run=False)

        try:
            next(self._under_way)
        except StopIteration:
            self._under_way = None
        except BethinkError as error:  # its last run has the reason too, and status shows that
            log.error("Maintenance failed: %s", error)
            self._under_way = None

        return True

    def _batches(self, policy: Policy, run: Run, *, dry_run: bool) -> Iterator[None]:
        """Fills in `run`, and records it unless it is dry."""
        counts: Counter[str] = Counter()
        failure: BethinkError | None = None
        began = held = resumed = time.monotonic()

        try:
            for batch in policy.run(dry_run):
                counts.update(batch)
                # As long as the batch took, so that searches and other processes' writes get in.
                time.sleep(min(time.monotonic() - resumed, _LONGEST_REST_SECONDS))
                yield

                resumed = time.monotonic()
                if not dry_run and resumed - held > LEASE.total_seconds() / 4:
                    self._runs.hold(policy)
                    held = resumed
        except Exception as error:
            failure = _as_bethink_error(policy, error)
            run.error = str(failure)

        run.counts, run.seconds = dict(+counts), round(time.monotonic() - began, 3)
        if not dry_run:
            self._runs.record(policy, run)
        if failure:
            raise failure


def _as_bethink_error(policy: Policy, error: Exception) -> BethinkError:
    if isinstance(error, BethinkError):
        return error

    log.error("The policy %s failed", policy.name, exc_info=error)
    return PluginError(f"The policy {policy.name} failed: {type(error).__name__}: {error}")
