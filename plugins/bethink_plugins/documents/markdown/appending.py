"""Adds an entry to the end of a Markdown file, in the file's own encoding and line ends."""

import os
from pathlib import Path

from bethink_support.files import text_files


def append_entry(path: Path, title: str, content: str) -> int:
    """Returns its line. The caller holds the lock; appending keeps other programs' writes whole."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    text, form = text_files.read(path) if path.exists() else ("", text_files.TextFormat())

    lead = "\n" * (not text.endswith("\n")) if text else f"# {title}\n\n"
    first, *rest = text_files.with_line_feeds(content).strip().split("\n")
    added = lead + "\n".join([f"- {first}", *(line and f"  {line}" for line in rest)]) + "\n"

    with open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "ab") as file:
        file.write(form.encode(added))
        file.flush()
        os.fsync(file.fileno())

    return (text + lead).count("\n") + 1
