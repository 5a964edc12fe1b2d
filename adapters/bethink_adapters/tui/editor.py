"""Lets the user's own editor change a text."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from textual.app import App

from bethink import BethinkError, ConfigError, InvalidInputError
from bethink_support.files import text_files


def chosen_editor() -> str | None:
    return os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip() or None


async def edit_outside(
    app: App[Any], editor: str, text: str, suffix: str, save: Callable[[str], Awaitable[object]]
) -> None:
    """Saves it if it was changed. If that fails, the file stays, and the error says where."""
    descriptor, name = tempfile.mkstemp(suffix, "bethink-")
    with open(descriptor, "wb") as file:
        file.write(written := text.encode())

    draft = Path(name)
    try:
        _run(app, editor, draft)
        if draft.exists() and draft.read_bytes() != written:
            await save(_read(draft))
    except BethinkError as error:
        if draft.exists() and draft.read_bytes() != written:
            raise type(error)(f"{error}. Your text is kept in {draft}") from error

        draft.unlink(missing_ok=True)
        raise

    draft.unlink(missing_ok=True)


def _run(app: App[Any], editor: str, draft: Path) -> None:
    # An exception would leave Textual suspended.
    with nullcontext() if app.is_headless else app.suspend():
        try:
            code = subprocess.run([*shlex.split(editor), draft], check=False).returncode
            problem = f"ended with status {code}" if code else None
        except (OSError, ValueError, KeyboardInterrupt) as error:
            problem = f"failed: {str(error) or 'interrupted'}"

    if problem:
        raise ConfigError(f"The editor {editor} {problem}")


def _read(draft: Path) -> str:
    try:
        return text_files.read(draft)[0]
    except text_files.UnreadableError as error:
        raise InvalidInputError(f"Cannot read what the editor wrote: {error}") from error
