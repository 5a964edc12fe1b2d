"""Finds the folder that one of Claude Code's `projects/NAME/memory` folders is about.

NAME is the folder's path with a dash for all but letters and digits, so several paths can have it.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from bethink_plugins.transfer.formats.values import parsed
from bethink_support.files import text_files

_LONGEST_LINE = 2**20
_CURE = "import it with --project"


class UnknownFolderError(Exception):
    pass


def project_around(file: Path) -> Path | None:
    """The `projects/NAME` folder, if the file is one of its memories."""
    owners = (folder.parent for folder in file.parents if folder.name == "memory")
    return next((o for o in owners if o.parent.name == "projects" and o.name[:1] == "-"), None)


def folder_of(project: Path) -> Path:
    """By the transcripts in it or, as those expire, by the folders that exist."""
    found = sorted(set(_recorded(project)) or set(_existing(Path("/"), project.name)))

    if len(found) > 1:
        listed = " and ".join(map(str, found))
        raise UnknownFolderError(f"Its memory folder is shared by {listed}; {_CURE}")
    if not found:
        raise UnknownFolderError(
            f"No transcript or existing folder tells which project {project.name} is; {_CURE}"
        )

    return found[0]


def _dashed(path: str) -> str:
    return re.sub("[^A-Za-z0-9]", "-", path)


def _recorded(project: Path) -> Iterator[Path]:
    for transcript in project.glob("*.jsonl"):
        # A transcript that cannot be read is reported when it is imported itself.
        with suppress(text_files.UnreadableError):
            for _, line in islice(text_files.numbered_lines(transcript, _LONGEST_LINE), 20):
                cwd = row.get("cwd") if isinstance(row := parsed(line), dict) else None
                if isinstance(cwd, str) and _dashed(cwd) == project.name:
                    yield Path(os.path.realpath(cwd))


def _existing(parent: Path, rest: str) -> Iterator[Path]:
    if not rest:
        yield parent.resolve()
        return

    with suppress(OSError):  # what cannot be listed holds no project of this user's
        for child in parent.iterdir():
            step = _dashed(f"/{child.name}")
            if f"{rest}-".startswith(f"{step}-") and child.is_dir():
                yield from _existing(child, rest.removeprefix(step))
