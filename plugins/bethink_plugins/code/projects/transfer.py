"""Projects in exports and restores. Neither joins what the user has parted."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass

from msgspec.structs import asdict, replace

from bethink import Exported, Storage
from bethink.clock import to_micros
from bethink.contracts.project import Project, Workspace
from bethink_plugins.code.projects import rule
from bethink_plugins.code.projects.grouping import Grouping
from bethink_plugins.code.projects.origins import is_path, is_remote, same_origin
from bethink_plugins.code.projects.registry import ProjectRegistry
from bethink_plugins.code.projects.workspaces import WorkspaceRow, WorkspaceTable, from_aliases


class ExportedProject(Project, kw_only=True):
    # The ids of the projects that were merged into it.
    merged: list[str] = []
    # Its store keeps it apart from one that looks the same, so its looks must join it to none.
    has_twin: bool = False

    def for_handover(self, project: str, included: Set[str]) -> "ExportedProject | None":
        """Only what its repositories are known by in another person's clone."""
        if self.id != project:
            return None

        repositories: dict[str | None, Workspace] = {}
        for each in self.workspaces:
            if each.roots or is_remote(each.origin):
                origin = None if is_path(each.origin) else each.origin
                new = Workspace(id=each.id, path="", origin=origin)
                known = repositories.setdefault(origin, new)
                known.roots = list(dict.fromkeys([*known.roots, *each.roots]))

        workspaces = list(repositories.values())
        return ExportedProject(
            id=self.id, name=self.name, workspaces=workspaces, created_at=self.created_at
        )


@dataclass(eq=False)
class ProjectTransfer:
    storage: Storage
    registry: ProjectRegistry
    workspaces: WorkspaceTable
    grouping: Grouping

    def export(self) -> Iterator[Exported]:
        """Oldest first, as a folder belongs to the last that was at its path."""
        projects, merged = self.registry.all(), self._merged()

        for project in sorted(projects, key=lambda project: project.created_at):
            has_twin = any(_look_alike(project, each) for each in projects if each is not project)
            record = ExportedProject(
                **asdict(project), merged=merged[project.id], has_twin=has_twin
            )
            yield Exported("project", record)

    def load(self, project: ExportedProject) -> bool:
        """If the same repository has a project here already, the exported id leads to that one."""
        if known := self._current([project.id]):
            # An export without workspaces says nothing of which ones these are.
            return self._add_workspaces(known.pop(), project.workspaces)

        theirs = project.workspaces or from_aliases(project.id, project.aliases)
        ours = self.workspaces.select("id IN ?", [[each.id for each in theirs]])
        homes = self._current(project.merged)
        # Without a merge, it can only have got a workspace of another project by a split.
        parted = [] if homes else ours

        if not (homes or parted or project.has_twin):
            seen = replace(project, workspaces=theirs)
            homes = {each.id for each in self.registry.all() if _look_alike(each, seen)}

        duplicate = homes.pop() if len(homes) == 1 else None
        self._insert(project, duplicate)
        self._add_workspaces(duplicate or project.id, theirs)
        for row in parted:
            self.grouping.split(row, project.id)

        return True

    def keep_apart(self) -> Callable[[], None]:
        """Before a restore. Afterwards, the function repeats the splits that the backup lacks."""
        projects = {project.id: project for project in self.registry.all()}
        merged, rows = self._merged(), self.workspaces.select()

        def repeat() -> None:
            # Empty projects would stand in the way of those that another store's backup brings.
            if not self._current(list(projects)):
                return

            new = [id for id in projects if not self._current([id, *merged[id]])]
            for id in new:
                self._insert(projects[id], None)

            for row in rows:
                if (restored := self.workspaces.by_id(row.id)) is None:
                    if row.project in new:
                        self.workspaces.save(row)
                elif restored.project != row.project and restored.project in projects:
                    for target in self._current([row.project]) - {restored.project}:
                        self.grouping.split(
                            replace(row, project=restored.project),
                            target,
                            may_return=row.parted_from is not None,
                        )

        return repeat

    def _current(self, ids: list[str]) -> set[str]:
        """The projects that those of these ids which are known lead to."""
        select = "SELECT coalesce(merged_into, id) FROM projects WHERE id IN ?"
        return {id for (id,) in self.storage.query(select, [ids])}

    def _merged(self) -> dict[str, list[str]]:
        merged = defaultdict(list)
        for id, into in self.storage.query("SELECT id, merged_into FROM projects ORDER BY id"):
            merged[into].append(id)

        return merged

    def _insert(self, project: Project, merged_into: str | None) -> None:
        row = [project.id, project.name, to_micros(project.created_at), merged_into]
        self.storage.execute("INSERT INTO projects VALUES (?, ?, ?, ?)", row)

    def _add_workspaces(self, project: str, theirs: list[Workspace]) -> bool:
        new = [each for each in theirs if self.workspaces.by_id(each.id) is None]

        for each in new:
            row = WorkspaceRow(**asdict(each), project=project, verified=False)
            row.created_at = self.workspaces.next_time()
            self.workspaces.save(row)

        return bool(new)


def _look_alike(one: Project, other: Project) -> bool:
    if not (one.workspaces or other.workspaces):  # a name is all that either has
        return one.name == other.name

    return any(
        rule.is_twin(ours, theirs) or _is_handed_clone(ours, theirs, one.name == other.name)
        for ours in one.workspaces
        for theirs in other.workspaces
    )


def _is_handed_clone(ours: Workspace, theirs: Workspace, has_same_name: bool) -> bool:
    """For a repository without a remote. A handover has no folder whose name could be compared."""
    if theirs.path or is_remote(ours.origin) or is_remote(theirs.origin):
        return False

    shares_history = not set(ours.roots).isdisjoint(theirs.roots)
    return shares_history and (has_same_name or same_origin(ours.origin, theirs.origin))
