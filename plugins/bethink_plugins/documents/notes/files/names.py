"""Safe names for notes' files and projects' folders."""

import os
import re
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from bethink import Caller, Projects, Storage
from bethink.clock import from_micros
from bethink_plugins.documents.notes.records import NoteRow
from bethink_support.files.names import slug

# No name, a folder that sync skips, and the device names of Windows.
_RESERVED = re.compile(r"|node_modules|con|prn|aux|nul|(?:com|lpt)\d")


def stem_for(entry: NoteRow, title: str) -> str:
    if entry.encrypted:
        return f"encrypted-{entry.id.rpartition('_')[2]}"

    return f"{from_micros(entry.created_at).astimezone():%Y-%m-%d}-{slug(title) or 'note'}"


def is_named_after(path: Path, stem: str) -> bool:
    return bool(re.fullmatch(rf"{re.escape(stem)}(?:-\d+)?", path.stem))


def free_path(folder: Path, stem: str) -> Path:
    paths = (folder / (f"{stem}-{n}.md" if n > 1 else f"{stem}.md") for n in count(1))
    return next(path for path in paths if not os.path.lexists(path))


@dataclass(eq=False)
class ProjectFolders:
    """Each project has a folder, which keeps its name when the project is renamed."""

    storage: Storage
    projects: Projects
    caller: Caller

    def name_for(self, project: str) -> str:
        with self.storage.transaction():
            select = "SELECT name FROM note_folders WHERE project = ? ORDER BY name"
            if rows := self.storage.query(select, [project]):
                return str(rows[0][0])

            name = self.projects.get(project).name
            if not re.fullmatch(r"\w[\w.-]{0,60}\w", name, re.ASCII):
                name = slug(name)

            taken = {row[0].lower() for row in self.storage.query("SELECT name FROM note_folders")}
            if name.lower() in taken or _RESERVED.fullmatch(name.lower()):
                name = f"{name or 'project'}-{project[-6:]}"

            self.storage.execute("INSERT INTO note_folders VALUES (?, ?)", [name, project])
            return name

    def known_project(self, name: str) -> str | None:
        rows = self.storage.query("SELECT project FROM note_folders WHERE name = ?", [name])
        return rows[0][0] if rows else None

    def project_for(self, name: str) -> str:
        """A folder that a person made stands for the project of that name."""
        with self.storage.transaction():
            if not (project := self.known_project(name)):
                project = self.projects.ensure(self.caller, name)
                self.storage.execute("INSERT INTO note_folders VALUES (?, ?)", [name, project])

        return project
