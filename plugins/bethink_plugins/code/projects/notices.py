"""Tells the user of projects that were kept apart in doubt, and of those that look mixed."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from bethink import Clock
from bethink.contracts.project import Project, Workspace
from bethink.contracts.upkeep import Finding
from bethink_plugins.code.projects import rule
from bethink_plugins.code.projects.observation import Observation, observe_at
from bethink_plugins.code.projects.origins import is_remote, same_origin
from bethink_plugins.code.projects.registry import ProjectRegistry
from bethink_plugins.code.projects.workspaces import WorkspaceRow
from bethink_support.git import holds_everything

_NEW_FOR = timedelta(days=7)
_MOST = 3


@dataclass(eq=False)
class Notices:
    registry: ProjectRegistry
    clock: Clock

    def about(self, seen: Observation, own: WorkspaceRow | None) -> list[str]:
        if own and self.clock.now() - self.registry.get(own.project).created_at > _NEW_FOR:
            return []

        others = [each for each in self.registry.all() if not (own and own.project == each.id)]
        others.sort(key=lambda project: project.created_at, reverse=True)
        return [
            f"This folder is kept apart from the project {project.name}, which {likeness}."
            f" If they are the same work, run `bethink project merge {project.id}` here"
            for project in others
            if (likeness := _likeness(project, seen))
        ][:_MOST]

    def mixed(self) -> Iterator[Finding]:
        """Projects of an earlier release that hold repositories which the user never merged."""
        for project in self.registry.all():
            rows = self.registry.workspaces.of(project.id)
            seen = [observe_at(Path(row.path)) for row in rows if row.created_at == 0]
            old = [each for each in seen if each and is_remote(each.origin)]

            if self.registry.was_merged_into(project.id):
                continue
            for other in (each for each in old if not same_origin(each.origin, old[0].origin)):
                yield Finding(
                    problem=f"The project {project.name} holds both {old[0].path} and"
                    f" {other.path}, which have different origins",
                    advice=f"Run `bethink project split` in {other.path}. Then move its memories"
                    " with `bethink project move`, or merge the two if they are the same work",
                )


def _likeness(project: Project, seen: Observation) -> str | None:
    if not project.workspaces:
        return "has the same name" if project.name == seen.name else None

    return next(filter(None, (_shared(each, seen) for each in project.workspaces)), None)


def _shared(known: Workspace, seen: Observation) -> str | None:
    if known.path == seen.path:
        return "was at this path"
    if seen.git_birth and not (known.origin or known.roots) and _lies_in(known.path, seen.path):
        return "is a folder in this repository"
    if same_origin(known.origin, seen.origin):
        return "has the same origin"

    return "has the same first commit" if rule.shares_a_root(known, seen) else None


def _lies_in(folder: str, repository: str) -> bool:
    return Path(folder).is_relative_to(repository) and not holds_everything(Path(repository))
