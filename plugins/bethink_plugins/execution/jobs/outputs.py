"""What jobs have printed and written. It is in the database, where any server can reach it."""

import json
import mimetypes
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from bethink import Clock, Storage, Timekeeper
from bethink.clock import to_micros
from bethink.contracts.execution import Artifact, FetchedArtifact
from bethink_plugins.execution.jobs.schema import ARTIFACTS, OUTPUTS

_MOST_ARTIFACTS = 100
_SWEPT_AT_ONCE = 50


class JobOutput(NamedTuple):
    # Both redacted.
    stdout: str
    stderr: str
    truncated: bool
    warnings: list[str]


@dataclass(eq=False)
class Outputs:
    storage: Storage
    clock: Clock
    timekeeper: Timekeeper

    def put(self, id: str, printed: JobOutput, artifacts: dict[str, bytes]) -> None:
        now = to_micros(self.clock.now())
        row = [id, now, int(printed.truncated), json.dumps(printed.warnings)]
        streams = printed.stdout.encode(), printed.stderr.encode()

        with self.storage.transaction():
            self.delete([id])
            self.storage.execute(
                "INSERT INTO execution_outputs VALUES (?, ?, ?, ?, ?, ?, ?)",
                [*row, *streams, OUTPUTS.checksum(*streams)],
            )
            self.storage.execute_many(
                "INSERT INTO execution_artifacts VALUES (?, ?, ?, ?, ?)",
                [
                    (id, name, _mime_type(name), data, ARTIFACTS.checksum(data))
                    for name, data in artifacts.items()
                ],
            )

    def printed(self, id: str) -> JobOutput | None:
        for stdout, stderr, truncated, remarks in self.storage.query(
            "SELECT stdout, stderr, truncated, remarks FROM execution_outputs WHERE execution = ?",
            [id],
        ):
            return JobOutput(stdout.decode(), stderr.decode(), bool(truncated), json.loads(remarks))

        return None

    def artifacts(self, id: str) -> list[Artifact]:
        rows = self.storage.query(
            "SELECT name, length(data), mime_type FROM execution_artifacts"
            " WHERE execution = ? ORDER BY name",
            [id],
        )
        return [Artifact(name=name, size=size, mime_type=kind) for name, size, kind in rows]

    def artifact(self, id: str, name: str) -> FetchedArtifact | None:
        select = "SELECT mime_type, data FROM execution_artifacts WHERE execution = ? AND name = ?"
        for kind, data in self.storage.query(select, [id, name]):
            return FetchedArtifact(name=name, size=len(data), mime_type=kind, data=data)

        return None

    def delete(self, ids: list[str]) -> None:
        with self.storage.transaction():
            for table in ("execution_outputs", "execution_artifacts"):
                self.storage.execute(f"DELETE FROM {table} WHERE execution IN ?", [ids])

    def sweep(self, keep_days: float) -> bool:
        """True if there may be more."""
        old, times = self.timekeeper.ages().at_least(timedelta(days=keep_days), "written_at")
        rows = self.storage.query(
            "SELECT id FROM execution_outputs JOIN executions ON id = execution"
            f" WHERE {old} AND finished_at IS NOT NULL LIMIT ?",
            [*times, _SWEPT_AT_ONCE],
        )
        if rows:
            self.delete([id for (id,) in rows])

        return len(rows) == _SWEPT_AT_ONCE


def collect_artifacts(folder: Path, room: int) -> tuple[dict[str, bytes], list[str]]:
    """The regular files in it, and warnings about those that are left out. No link is followed."""
    kept: dict[str, bytes] = {}
    warnings: list[str] = []

    for path in _files_in(folder):
        name = str(path.relative_to(folder))
        if len(kept) + len(warnings) == _MOST_ARTIFACTS:
            return kept, [*warnings, f"Only the first {_MOST_ARTIFACTS} artifacts are kept"]

        try:
            found = path.lstat()
            if not (stat.S_ISREG(found.st_mode) and name.isprintable() and len(name) <= 512):
                warnings.append(f"The artifact {name!a} is no regular file with a plain name")
            elif found.st_size > room:
                warnings.append(f"The artifact {name} is left out, as it goes over artifact_mb")
            else:
                kept[name], room = path.read_bytes(), room - found.st_size
        except OSError as error:
            warnings.append(f"Cannot read the artifact {name!a}: {error.strerror}")

    return kept, warnings


def _files_in(folder: Path) -> Iterator[Path]:
    for top, _, names in () if folder.is_symlink() else os.walk(folder):
        yield from (Path(top, name) for name in sorted(names))


def _mime_type(name: str) -> str:
    kind, compression = mimetypes.guess_type(f"/{name}")
    return kind if kind and not compression else "application/octet-stream"
