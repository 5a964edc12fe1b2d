"""Keeps the memories that mirror Markdown files in step with them. It never writes to a file."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import json

from bethink import Clock, Migration, Mirror, Mirrors, Storage
from bethink.contracts.host import FilterText
from bethink.contracts.storage import Row
from bethink.home import Home
from bethink_plugins.documents.markdown.chunks import chunks_of
from bethink_support.files import text_files
from bethink_support.files.filtered_lines import filtered_in_place
from bethink_support.files.folders import ScanThrottle, StepBudget, settled_listing, stamp_of
from bethink_support.files.home_id import home_id
from bethink_support.files.locks import file_lock

# `chunks` has each mirror's id and line. `home` tells apart the machines that share a database.
MIGRATION = Migration(
    "create_files",
    """
    CREATE TABLE markdown_files (
        home TEXT NOT NULL,
        path TEXT NOT NULL,
        stamp TEXT NOT NULL,
        chunks TEXT NOT NULL,
        problem TEXT,
        PRIMARY KEY (home, path)
    )
    """,
)
# Version 0.2 indexed files that are marked private, so every file is read once more.
READ_PRIVATE_MARKS = Migration("read_private_marks", "UPDATE markdown_files SET stamp = ''")
# Earlier versions left out a file that has only front matter.
READ_PROPERTIES = Migration(
    "read_properties", "UPDATE markdown_files SET stamp = '' WHERE chunks = '{}'"
)

_BATCH = 200
_ONE_FILE = "WHERE home = ? AND path = ?"
_NOTE_ID = re.compile(r"(?m)^id: *['\"]?note_\d+_")


class Step(NamedTuple):
    files: int
    is_finished: bool


@dataclass(eq=False)
class MarkdownIndex:
    storage: Storage
    mirrors: Mirrors
    clock: Clock
    filter_text: FilterText
    home: Home
    user: str
    extra_folders: list[Path]
    notes_folder: Path | None
    serves_one_home: bool

    def __post_init__(self) -> None:
        self.folder = self.home.path / "memory"
        self.lock_file = self.home.path / "markdown.lock"
        self._home_id = home_id(self.home)
        self._throttle = ScanThrottle()
        self._folder_problems: list[str] = []

    def poll(self) -> bool:
        return self._throttle.is_due and not self.step().is_finished

    def step(self) -> Step:
        self._drop_other_homes()
        stale = self._stale_files()

        budget = StepBudget()
        for done, path in enumerate(stale, 1):
            with file_lock(self.lock_file):
                self.index(Path(path), is_wanted=stale[path])

            if done < len(stale) and not budget.spend():
                self._throttle = ScanThrottle()
                return Step(done, is_finished=False)

        return Step(len(stale), is_finished=True)

    def index(self, path: Path, *, is_wanted: bool = True) -> None:
        """Hold the lock for this."""
        key = [self._home_id, str(path)]
        rows = self.storage.query(f"SELECT chunks FROM markdown_files {_ONE_FILE}", key)
        before: dict[str, int] = json.decode(rows[0][0]) if rows else {}
        stamp = stamp_of(path) if is_wanted else ""

        try:
            mirrors = list(self._mirrors_of(path)) if stamp else []
        except text_files.UnreadableError as error:  # what was indexed from it stays
            self._record(key, stamp, before, str(error))
            return

        after = {mirror.id: mirror.metadata["line"] for mirror in mirrors}
        moved = [mirror for mirror in mirrors if before.get(mirror.id) != after[mirror.id]]

        # A long file goes in batches, to hold up no other writer. Its row lists them all first, so
        # that a crash leaves none behind.
        if len(moved) > _BATCH:
            self._record(key, "", dict.fromkeys(before | after, 0))
        while len(moved) > _BATCH:
            self.mirrors.put(moved[:_BATCH])
            del moved[:_BATCH]

        with self.storage.transaction():
            self.mirrors.put(moved)
            self.mirrors.remove(list(before.keys() - after.keys()))

            if stamp:
                self._record(key, stamp, after)
            else:
                self.storage.execute(f"DELETE FROM markdown_files {_ONE_FILE}", key)

    def reset(self) -> None:
        """Have every file read again. Pieces that are still indexed keep their vectors."""
        with file_lock(self.lock_file), self.storage.transaction():
            for path, chunks in self._rows("path, chunks"):
                unplaced = dict.fromkeys(json.decode(chunks), 0)
                self._record([self._home_id, path], "", unplaced)

    def _drop_other_homes(self) -> None:
        """SQLite serves one home, so any other's rows came with a backup or a move."""
        others, own = "FROM markdown_files WHERE home != ?", [self._home_id]
        if not self.serves_one_home or not self.storage.query(f"SELECT 1 {others}", own):
            return

        with self.storage.transaction():
            for (chunks,) in self.storage.execute(f"DELETE {others} RETURNING chunks", own):
                self.mirrors.remove(list(json.decode(chunks)))

    def problems(self) -> list[str]:
        of_files = self._rows("path, problem", "problem IS NOT NULL")
        return self._folder_problems + [f"Cannot read {path}: {why}" for path, why in of_files]

    def _stale_files(self) -> dict[str, bool]:
        """Each file to index again, and whether it is still wanted."""
        known: dict[str, str] = dict(self._rows("path, stamp"))
        found: dict[str, str] = {}
        entries = 0
        problems = [f"The folder {p} does not exist" for p in self.extra_folders if not p.exists()]

        for root in (self.folder, *self.extra_folders):
            top = f"{root}/"
            own = {path[len(top) :]: stamp for path, stamp in known.items() if path.startswith(top)}
            listing = settled_listing(root, own)
            entries += listing.entries

            kept = {path: stamp for path, stamp in own.items() if listing.hides(path)}
            found |= {top + path: stamp for path, stamp in (kept | listing.stamps).items()}
            problems += [f"Cannot read {root / p}: {why}" for p, why in listing.problems.items()]

        if self.notes_folder:  # search has those files already
            notes = f"{self.notes_folder}/"
            found = {path: stamp for path, stamp in found.items() if not path.startswith(notes)}

        self._throttle.rest_after(entries)
        self._folder_problems = problems
        return {p: p in found for p in sorted(known | found) if known.get(p) != found.get(p)}

    def _mirrors_of(self, path: Path) -> Iterator[Mirror]:
        text, _ = text_files.read(path)
        front_matter = text_files.split_front_matter(text)[0] or ""
        is_a_copy_of_a_note = _NOTE_ID.search(front_matter)
        if is_a_copy_of_a_note or text_files.is_marked_private(front_matter):
            return

        written_at, seen = _time_of(path, self.clock.now()), Counter[str]()

        for chunk in chunks_of(filtered_in_place(text, self.filter_text), path.stem):
            identity = f"{self._home_id}\0{path}\0{chunk.section}\0{chunk.text}"
            seen[identity] += 1

            yield Mirror(
                id=f"md_{hashlib.sha256(f'{identity}{seen[identity]}'.encode()).hexdigest()[:20]}",
                project=None,
                owner=self.user,
                event_type="markdown",
                content=chunk.text,
                summary=chunk.section or None,
                source=f"{path}:{chunk.line}",
                metadata={"path": str(path), "line": chunk.line},
                timestamp=written_at,
            )

    def _rows(self, columns: str, condition: str = "1 = 1") -> list[Row]:
        select = f"SELECT {columns} FROM markdown_files WHERE home = ? AND {condition}"
        return self.storage.query(select, [self._home_id])

    def _record(
        self, key: list[str], stamp: str, lines: dict[str, int], problem: str | None = None
    ) -> None:
        self.storage.execute(
            "INSERT INTO markdown_files VALUES (?, ?, ?, ?, ?) ON CONFLICT (home, path) DO UPDATE"
            " SET stamp = excluded.stamp, chunks = excluded.chunks, problem = excluded.problem",
            [*key, stamp, json.encode(lines).decode(), problem],
        )


def _time_of(path: Path, now: datetime) -> datetime:
    """When it was last written, but within its day if it is named after one."""
    with suppress(OSError, ValueError, OverflowError):
        now = min(now, datetime.fromtimestamp(path.stat().st_mtime, UTC))
        day = datetime.strptime(path.stem, "%Y-%m-%d").astimezone()
        if now.astimezone().date() != day.date():
            return day.replace(hour=12)

    return now
