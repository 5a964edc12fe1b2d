"""Tells a project's path from its name."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from bethink.errors import NotFoundError

_PATH = re.compile(r"/|(~|\.\.?)(/|$)")


def named_folder(project: str | None, cwd: Path | None) -> Path | None:
    """None for a name. Without a `cwd` the caller is remote, and the disk is not looked at."""
    if project and project.startswith("file:///"):
        project = unquote(project.removeprefix("file://"))
    if not project or ("/" not in project and not _PATH.match(project)):
        return None
    if cwd is None:
        return Path(os.path.normpath(project)) if _PATH.match(project) else None

    folder = Path(os.path.realpath(cwd / os.path.expanduser(project)))
    # "acme/shop" may well be a name.
    return folder if _PATH.match(project) or os.path.isdir(folder) else None


def unknown_folder(folder: Path) -> NotFoundError:
    return NotFoundError(f"project: {folder} is not a folder; `bethink project list` has the names")
