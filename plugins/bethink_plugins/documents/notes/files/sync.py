"""Keeps the notes and their files in step, both ways."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bethink import BethinkError
from bethink_plugins.documents.notes.files.formats import NoteFile
from bethink_plugins.documents.notes.files.matching import match_files
from bethink_plugins.documents.notes.files.reader import FileReader
from bethink_plugins.documents.notes.files.state import MARKER, SyncedFile
from bethink_plugins.documents.notes.files.writer import FileWriter
from bethink_support.files import text_files
from bethink_support.files.folders import Listing, ScanThrottle, StepBudget, settled_listing
from bethink_support.files.locks import file_lock

log = logging.getLogger(__name__)

_RETRY_SECONDS = 60


class NoteSync:
    def __init__(self, reader: FileReader, writer: FileWriter, lock_file: Path) -> None:
        self._reader, self._writer, self._lock_file = reader, writer, lock_file
        self._records, self.state, self._root = reader.records, reader.state, reader.state.root
        self._throttle = ScanThrottle()

        # What has been parsed and not yet applied, by path and stamp.
        self._parsed: dict[tuple[str, str], NoteFile] = {}
        # The files that were refused: each one's stamp at the time, and the reason.
        self._refused: dict[str, tuple[str, str]] = {}
        self._retry_at = 0.0
        self._other_problems: list[str] = []

    def poll(self) -> bool:
        """Also before each read. It leaves most of a large folder's work to the background."""
        return self._throttle.is_due and not self.step()

    def step(self) -> bool:
        """True when there is nothing left to do."""
        with file_lock(self._lock_file):
            is_finished = bool(self.paused()) or self._step()

        if not is_finished:
            self._throttle = ScanThrottle()
        return is_finished

    def run(self) -> None:
        """Do all that there is to do, however long it takes."""
        self._retry_at = 0
        while not self.step():
            pass

    def publish(self, id: str) -> list[str]:
        """After a change to one note; returns warnings. The folder is read only if need be."""
        with file_lock(self._lock_file):
            if reason := self.paused():
                return [reason]

            synced = self.state.of([id]).get(id)
            # A note that is not new may have a file that nothing has looked at yet.
            may_write = synced or ((entry := self._records.find(id)) and entry.revision == 1)
            if may_write and self._write(id):
                return []

        self.run()
        if synced and not self._records.find(id):  # it is deleted, and its file could not be
            return self.problems(str(self._root / synced.path))

        return [problem for problem in self._other_problems if id in problem]

    def overwrite_secrets_of(self, id: str) -> None:
        """At the note's next write. Otherwise redaction never reaches a person's file."""
        self._writer.purged.add(id)

    def reset(self) -> None:
        """Forget what is known of the files, so that those which are gone are written again."""
        with file_lock(self._lock_file):
            self.state.reset()

    def paused(self) -> str | None:
        """The reason, if the folder seems to be on a disk that is not there."""
        if _has_entries(self._root) or (self._root.parent.is_dir() and not self.state.has_files()):
            return None

        return (
            f"Sync is paused, as the folder {self._root} is missing or empty. It goes on when that"
            " is back; `bethink note sync --rebuild` writes the files anew"
        )

    def problems(self, path: str | None = None) -> list[str]:
        """With a path, only those that bear on that file."""
        reasons = self.state.faults() | {p: why for p, (_, why) in list(self._refused.items())}
        described = (self._describe(*fault) for fault in reasons.items())
        faults = [text for text in described if text.startswith(path or "")]
        others = [] if path else self._other_problems
        return [*filter(None, [self.paused()]), *others, *faults]

    def _step(self) -> bool:
        if time.monotonic() > self._retry_at:  # a key or a permission may be back
            self._refused, self._retry_at = {}, time.monotonic() + _RETRY_SECONDS

        synced, behind = self.state.all(), self.state.behind()
        known = {row.path: row.stamp for row in synced.values() if row.stamp}
        known |= {path: stamp for path, (stamp, _) in self._refused.items()}
        listing = settled_listing(self._root, known)
        self._throttle.rest_after(listing.entries)

        if self.paused():  # it may have gone during the listing
            return True

        budget = StepBudget()
        self._other_problems = [self._describe(*problem) for problem in listing.problems.items()]
        if listing.stamps == known:
            return self._write_files(behind, budget)

        self._refused = {p: r for p, r in self._refused.items() if listing.stamps.get(p) == r[0]}
        is_applied = self._apply_files(listing, synced, budget)
        return is_applied and self._write_files(self.state.behind(), budget)

    def _apply_files(
        self, listing: Listing, synced: dict[str, SyncedFile], budget: StepBudget
    ) -> bool:
        changed = dict(listing.stamps.items() - {(row.path, row.stamp) for row in synced.values()})
        self._parsed = {key: file for key, file in self._parsed.items() if key in changed.items()}

        # All are read before any is applied, as a file's note may depend on the other files.
        for key in changed.items() - self._parsed.keys():
            if key[0] not in self._refused:
                with self._reporting(*key):
                    self._parsed[key] = NoteFile.read(self._root / key[0])

        files = {
            path: file for (path, _), file in self._parsed.items() if path not in self._refused
        }
        present = {row.note: row for row in synced.values() if row.stamp}
        settled = {
            id
            for id, row in present.items()
            if (row.path in listing.stamps and row.path not in files) or listing.hides(row.path)
        }
        matched = match_files(files, synced, settled, self._content_of)

        for path in sorted(files):
            file, id = self._parsed.pop((path, changed[path])), matched.get(path)
            with self._reporting(path, changed[path]):
                self._reader.apply(path, changed[path], file, id, synced.get(id or ""))

            if self._parsed and not budget.spend():
                return False

        for id in present.keys() - settled - set(matched.values()):
            self._reader.archive(present[id])

        return True

    def _write_files(self, ids: list[str], budget: StepBudget) -> bool:
        """Only a success ends a step, or the same failures would fill every one."""
        written = (id for id in ids if self._write(id))
        return all(budget.spend() for _ in written)

    def _write(self, id: str) -> bool:
        try:
            return self._writer.write(id, self.state.of([id]).get(id))
        except (OSError, ValueError, text_files.UnreadableError, BethinkError) as error:
            reason = getattr(error, "strerror", error)
            self._other_problems.append(f"Cannot write the file of {id} in {self._root}: {reason}")
            return False

    @contextmanager
    def _reporting(self, path: str, stamp: str) -> Iterator[None]:
        """One bad file never stops the rest."""
        try:
            yield
        except (text_files.UnreadableError, BethinkError) as error:
            self._refused[path] = stamp, str(error)
        except Exception as error:
            log.exception("Cannot sync %s", self._root / path)
            self._refused[path] = stamp, f"it cannot be taken in ({type(error).__name__})"

    def _content_of(self, id: str) -> str:
        entry = self._records.find(id)
        return self._records.text_of(entry).content if entry and not entry.encrypted else ""

    def _describe(self, path: str, problem: str) -> str:
        return f"{self._root / path}: {problem}"


def _has_entries(folder: Path) -> bool:
    try:
        with os.scandir(folder) as entries:
            return any(entry.name == MARKER or entry.name[0] != "." for entry in entries)
    except OSError:
        return False
