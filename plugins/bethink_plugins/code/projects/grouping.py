"""Parts and joins projects, when the user asks or when their workspaces' origins change."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from bethink import Caller, Event, Storage
from bethink.contracts.host import Announce
from bethink_plugins.code.projects import rule
from bethink_plugins.code.projects.origins import is_remote, same_origin
from bethink_plugins.code.projects.registry import ProjectRegistry, permitted
from bethink_plugins.code.projects.workspaces import WorkspaceRow, WorkspaceTable

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Grouping:
    storage: Storage
    registry: ProjectRegistry
    workspaces: WorkspaceTable
    # Calls a hook by its name, and gives each plugin's warnings.
    ask_plugins: Callable[..., Iterable[Iterable[str]]]
    announce: Announce

    def merge(self, source: str, target: str) -> list[str]:
        """Inside a transaction. Returns warnings."""
        self.registry.merge(source, target)
        answers = self.ask_plugins("bethink_merge_projects", source=source, target=target)
        self.announce(Event("project.merged", {"project": source, "into": target}))
        return [warning for listed in answers for warning in listed]

    def split(self, row: WorkspaceRow, target: str, *, may_return: bool = False) -> list[str]:
        """Inside a transaction: hand a workspace and its records over. Returns warnings."""
        source = row.project
        self.workspaces.save(
            replace(row, project=target, parted_from=source if may_return else None)
        )
        answers = self.ask_plugins(
            "bethink_split_project", workspace=row.public, source=source, target=target
        )
        self.announce(Event("project.split", {"project": source, "into": target}))
        return [warning for listed in answers for warning in listed]

    def follow(self, caller: Caller, project: str, seen: dict[str, str | None]) -> None:
        """Takes the present origins of some of its workspaces."""
        with self.storage.transaction():
            members = self.workspaces.of(project)
            origins = changed_origins(members, seen)
            leaving = rule.leavers(members, origins)
            for origin in origins.values():
                _check_is_known(caller, origin, members)

            for row in (row for row in members if row.id in origins):
                if row.origin is None and row.created_at == 0 and caller.projects is None:
                    # An older store listed every remote that it had ever seen.
                    self.workspaces.drop_pathless(project)
                row.origin = origins[row.id]
                self.workspaces.save(row)

            for row in leaving:
                self._leave(row)
            if caller.projects is None:
                self._reunite()

    def _leave(self, row: WorkspaceRow) -> None:
        others = rule.projects_of_clones(self.workspaces.select(), row.as_seen) - {row.project}
        target = others.pop() if len(others) == 1 else self.registry.create(row.name)

        for warning in self.split(row, target, may_return=True):
            log.warning("%s has left its project: %s", row.path, warning)

    def _reunite(self) -> None:
        """When a repository is renamed, its clones follow one at a time."""
        for parted in self.workspaces.select("parted_from IS NOT NULL"):
            row, home = self.workspaces.by_id(parted.id) or parted, str(parted.parted_from)
            is_back = rule.projects_of_clones(self.workspaces.of(home), row.as_seen)

            if is_back and row.project != home:
                for warning in self.merge(row.project, home):
                    log.warning("%s is back in its project: %s", row.path, warning)


def changed_origins(members: list[WorkspaceRow], seen: dict[str, str | None]) -> dict[str, str]:
    return {
        row.id: origin
        for row in members
        if (origin := seen.get(row.id)) is not None and origin != row.origin
    }


def _check_is_known(caller: Caller, origin: str, members: list[WorkspaceRow]) -> None:
    """A token for some projects could otherwise draw other repositories into one of them."""
    known = [member.origin for member in members if is_remote(member.origin)]
    if known and not any(same_origin(each, origin) for each in known):
        permitted(caller, None)
