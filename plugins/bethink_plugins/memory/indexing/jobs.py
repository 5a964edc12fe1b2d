"""The durable queue of indexing work. A job commits together with the record that needs it."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Literal, NamedTuple

from bethink import Clock, Storage
from bethink.clock import to_micros
from bethink_plugins.memory.schema import EMBEDDED, SEARCHABLE, bump_revision

Kind = Literal["text", "vector"]

# A job is safe to do twice, so a lease can be short: a killed process then holds nothing up.
_LEASE_MICROS = 10_000_000
# What is imported waits behind all that is newer, in whichever order it arrives.
_WRITTEN_AT = (
    "CASE WHEN origin = 'import' AND timestamp < updated_at THEN timestamp ELSE updated_at END"
)


class Stage(IntEnum):
    """Jobs are taken in this order, so neither a huge text nor a bad one blocks the rest."""

    NEW = 0
    CONTINUING = 1
    FAILED = 2


class Job(NamedTuple):
    seq: int
    # Tells this job from a later one for the same memory.
    revision: int
    ordinal: int
    resume_at: int


class JobQueue:
    def __init__(self, storage: Storage, clock: Clock, kind: Kind) -> None:
        self._storage = storage
        self._clock = clock
        self._kind = kind

    def add(self, seqs: Sequence[int]) -> None:
        """A job that is there already starts anew."""
        self._enqueue("seq IN ?", list(seqs))

    def add_all(self) -> None:
        self._storage.execute("DELETE FROM index_jobs WHERE kind = ?", [self._kind])
        self._enqueue("1 = 1")

    def cancel(self, seqs: Sequence[int]) -> None:
        sql = "DELETE FROM index_jobs WHERE kind = ? AND seq IN ?"
        self._storage.execute(sql, [self._kind, list(seqs)])

    def count(self, from_stage: Stage = Stage.NEW) -> int:
        sql = "SELECT count(*) FROM index_jobs WHERE kind = ? AND stage >= ?"
        return int(self._storage.query(sql, [self._kind, int(from_stage)])[0][0])

    def seqs(self, limit: int) -> list[int]:
        """In the order of capture."""
        sql = "SELECT seq FROM index_jobs WHERE kind = ? ORDER BY seq LIMIT ?"
        return [seq for (seq,) in self._storage.query(sql, [self._kind, limit])]

    def stages(self, limit: int) -> list[int]:
        sql = "SELECT stage FROM index_jobs WHERE kind = ? ORDER BY stage LIMIT ?"
        return [stage for (stage,) in self._storage.query(sql, [self._kind, limit])]

    def claim(self, limit: int, *, urgent: bool = False) -> list[Job]:
        """Newest first. An urgent claim takes only new jobs, even from under another's lease."""
        now = to_micros(self._clock.now())
        # A lease that ends too far ahead was taken by a wrong clock.
        free = "stage = 0" if urgent else "claimed_until NOT BETWEEN ? AND ?"
        window = [] if urgent else [now, now + 2 * _LEASE_MICROS]

        rows = self._storage.claim(
            f"""
            WITH chosen AS MATERIALIZED (
                SELECT seq FROM index_jobs WHERE kind = ? AND {free}
                ORDER BY stage, written_at DESC, seq DESC LIMIT ? FOR UPDATE SKIP LOCKED
            )
            UPDATE index_jobs SET claimed_until = ?
            WHERE kind = ? AND seq IN (SELECT seq FROM chosen)
            RETURNING stage, -written_at, -seq, seq, revision, ordinal, resume_at
            """,
            [self._kind, *window, limit, now + _LEASE_MICROS, self._kind],
        )
        return [Job(*row[3:]) for row in sorted(rows)]

    def release(self, jobs: Sequence[Job]) -> None:
        if jobs:
            self._storage.execute(
                "UPDATE index_jobs SET claimed_until = 0 WHERE kind = ? AND seq IN ?",
                [self._kind, [job.seq for job in jobs]],
            )

    def mark_failed(self, job: Job) -> bool:
        """True the first time. The job keeps its lease, which delays the next try."""
        sql = "UPDATE index_jobs SET stage = ? WHERE kind = ? AND seq = ? AND revision = ?"
        params = [int(Stage.FAILED), self._kind, job.seq, job.revision, int(Stage.FAILED)]
        return bool(self._storage.execute(f"{sql} AND stage < ? RETURNING seq", params))

    def advance(self, job: Job, passages: int, resume_at: int | None) -> bool:
        """Record progress. False if the memory has changed, or another process got there first."""
        same = "WHERE kind = ? AND seq = ? AND revision = ? AND ordinal = ? RETURNING seq"
        params = [self._kind, job.seq, job.revision, job.ordinal]

        if resume_at is None:
            return bool(self._storage.execute(f"DELETE FROM index_jobs {same}", params))

        update = "UPDATE index_jobs SET claimed_until = 0, stage = ?, ordinal = ?, resume_at = ?"
        progress = [int(Stage.CONTINUING), job.ordinal + passages, resume_at]
        return bool(self._storage.execute(f"{update} {same}", [*progress, *params]))

    def _enqueue(self, condition: str, *params: object) -> None:
        wanted = EMBEDDED if self._kind == "vector" else SEARCHABLE
        self._storage.execute(
            "INSERT INTO index_jobs (kind, seq, revision, written_at)"
            f" SELECT ?, seq, ?, {_WRITTEN_AT} FROM memories WHERE {condition} AND {wanted}"
            " ON CONFLICT (kind, seq) DO UPDATE SET revision = excluded.revision,"
            " written_at = excluded.written_at, stage = 0, ordinal = 0, resume_at = 0,"
            " claimed_until = 0",
            [self._kind, bump_revision(self._storage), *params],
        )
