"""The handlers of the Markdown memory's operations."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from bethink import Caller, ForbiddenError, Request, Result, StorageError
from bethink_plugins.documents.markdown.index import MarkdownIndex
from bethink_support.files import text_files
from bethink_support.files.locks import file_lock


class Append(Request, kw_only=True):
    content: Annotated[str, Meta(max_length=100_000)]
    # To today's file, and not to MEMORY.md.
    daily: bool = False

    def __post_init__(self) -> None:
        if not self.content.strip() or "\0" in self.content:
            raise ValueError("content must not be blank or hold a NUL")


class Appended(Result, kw_only=True):
    path: str
    line: int


class Sync(Request, kw_only=True):
    # Read every file, changed or not.
    rebuild: bool = False


class Synced(Result, kw_only=True):
    files: int


@dataclass(eq=False)
class MarkdownService:
    index: MarkdownIndex

    def append(self, request: Append, caller: Caller) -> Appended:
        if caller.user != self.index.user:
            raise ForbiddenError("The Markdown memory belongs to the user who runs the server")

        today = f"{self.index.clock.now().astimezone():%Y-%m-%d}"
        name, title = (f"daily/{today}.md", today) if request.daily else ("MEMORY.md", "Memory")
        path = self.index.folder / name

        with file_lock(self.index.lock_file):
            try:
                line = append_entry(path, title, request.content)
            except (OSError, text_files.UnreadableError) as error:
                reason = getattr(error, "strerror", error)
                raise StorageError(f"Cannot append to {path}: {reason}") from error

            self.index.index(path)

        return Appended(path=str(path), line=line)

    def sync(self, request: Sync, caller: Caller) -> Synced:
        if request.rebuild:
            self.index.reset()

        steps = [self.index.step()]
        while not steps[-1].is_finished:
            steps.append(self.index.step())

        return Synced(files=sum(step.files for step in steps), warnings=self.index.problems())


def append_entry(path: Path, title: str, content: str) -> int:
    """Returns its line. The caller holds the lock; appending keeps other programs' writes whole."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    text, form = text_files.read(path) if path.exists() else ("", text_files.TextFormat())

    line_end = "" if text.endswith("\n") else "\n"
    lead = line_end if text else f"# {title}\n\n"
    first, *rest = text_files.with_line_feeds(content).strip().split("\n")
    added = lead + "\n".join([f"- {first}", *(line and f"  {line}" for line in rest)]) + "\n"

    with open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab") as file:
        file.write(form.encode(added))
        file.flush()
        os.fsync(file.fileno())

    return (text + lead).count("\n") + 1
