"""Follows the guidance of the projects in which `bethink index` has been run."""

from dataclasses import dataclass
from pathlib import Path

from bethink import Caller, InvalidInputError, Migration, Projects, Request, Result, Storage
from bethink_support.git import locate
from bethink_support.tree_mirror.mirror import TreeMirror

MIGRATION = Migration(
    "create_projects", "CREATE TABLE guidance_projects (project TEXT PRIMARY KEY)"
)


class IndexedGuidance(Result, kw_only=True):
    # Those that have a section.
    files: int
    sections: int


@dataclass(eq=False)
class Guidance:
    storage: Storage
    projects: Projects
    mirror: TreeMirror

    def index(self, request: Request, caller: Caller) -> IndexedGuidance:
        if (checkout := self.projects.checkout(caller)) is None:
            raise InvalidInputError(
                "Guidance is read from a project's files; run it in their folder"
            )

        insert = "INSERT INTO guidance_projects VALUES (?) ON CONFLICT DO NOTHING"
        with self.storage.transaction():
            self.storage.execute(insert, [self.projects.ensure(caller)])

        return self._report(checkout.root)

    def refresh(self, root: Path, project: str | None, deadline: float | None) -> None:
        if self._is_followed(project):
            self.mirror.refresh(root, project, deadline)

    def status(self, caller: Caller) -> dict[str, object] | None:
        if not (caller.cwd and self._is_followed(self.projects.find(caller))):
            return None

        report = self._report(locate(caller.cwd).root)
        return {"files": report.files, "sections": report.sections, "problems": report.warnings}

    def pass_on(self, source: str, target: str) -> None:
        """In a merge or a split, what was followed stays so."""
        self.storage.execute(
            "INSERT INTO guidance_projects SELECT ? FROM guidance_projects WHERE project = ?"
            " ON CONFLICT DO NOTHING",
            [target, source],
        )

    def drop(self, project: str) -> None:
        self.storage.execute("DELETE FROM guidance_projects WHERE project = ?", [project])

    def _is_followed(self, project: str | None) -> bool:
        select = "SELECT 1 FROM guidance_projects WHERE project = ?"
        return bool(project and self.storage.query(select, [project]))

    def _report(self, root: Path) -> IndexedGuidance:
        problems = self.mirror.report(root).problems
        counts = [int(n) for n in self.mirror.tables.labels(self.mirror.key(root)).values()]
        return IndexedGuidance(
            files=len(counts) - counts.count(0), sections=sum(counts), warnings=problems
        )
