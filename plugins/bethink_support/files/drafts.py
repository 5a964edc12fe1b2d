"""A text in a temporary file, for the user's own editor to change."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bethink.errors import BethinkError, ConfigError, InvalidInputError
from bethink_support.files import text_files


def chosen_editor() -> str | None:
    return os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip() or None


@dataclass(frozen=True)
class Draft:
    path: Path
    written: bytes

    @property
    def is_changed(self) -> bool:
        return self.path.exists() and self.path.read_bytes() != self.written

    def run(self, editor: str) -> None:
        try:
            code = subprocess.run([*shlex.split(editor), self.path], check=False).returncode
            problem = f"ended with status {code}" if code else None
        except (OSError, ValueError, KeyboardInterrupt) as error:
            problem = f"failed: {str(error) or 'interrupted'}"

        if problem:
            raise ConfigError(f"The editor {editor} {problem}, so nothing was changed")

    def read(self) -> str:
        try:
            return text_files.read(self.path)[0]
        except text_files.UnreadableError as error:
            raise InvalidInputError(f"Cannot read what the editor wrote: {error}") from error


@contextmanager
def draft_of(text: str, suffix: str) -> Iterator[Draft]:
    """If the block fails after the text was changed, the file stays, and the error says where."""
    descriptor, name = tempfile.mkstemp(suffix, "bethink-")
    with open(descriptor, "wb") as file:
        file.write(written := text.encode())

    draft = Draft(Path(name), written)
    try:
        yield draft
    except BethinkError as error:
        if draft.is_changed:
            raise type(error)(f"{error}. Your text is kept in {draft.path}") from error

        draft.path.unlink(missing_ok=True)
        raise

    draft.path.unlink(missing_ok=True)
