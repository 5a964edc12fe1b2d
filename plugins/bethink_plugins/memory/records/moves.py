"""Moves memories to another project: those that a user picks, or all of a workspace's."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from bethink import Caller, Event, InvalidInputError, NotFoundError, Projects, Result, Storage
from bethink.contracts.host import Announce
from bethink.contracts.memory import Filters, InProject, Target
from bethink.contracts.project import Place
from bethink.operations import Name
from bethink_plugins.memory.indexing.indexer import Indexer
from bethink_plugins.memory.records.filters import FilterCompiler
from bethink_plugins.memory.records.merge import disambiguated_key
from bethink_plugins.memory.records.repository import VISIBLE, MemoryRepository, private_to
from bethink_plugins.memory.records.spaces import Spaces, Visibility

# A memory and those that it replaced, or that replaced it, make sense only together.
_RELATIVES = f"""
    SELECT seq FROM memories AS m WHERE space IN ? AND {VISIBLE} AND (
        id IN (SELECT superseded_by FROM memories WHERE seq IN ?)
        OR superseded_by IN (SELECT id FROM memories WHERE seq IN ?)
    )
"""


class Move(InProject, kw_only=True):
    # The project to move them to, by id or name. It must exist.
    to: Name
    ids: Annotated[list[Name], Meta(max_length=1000)] = []
    filters: Filters | None = None
    dry_run: bool = False


class Moved(Result, kw_only=True):
    ids: list[str]
    project: str


@dataclass
class Mover:
    storage: Storage
    spaces: Spaces
    records: MemoryRepository
    filters: FilterCompiler
    projects: Projects
    indexer: Indexer
    announce: Announce

    def move(self, request: Move, caller: Caller) -> Moved:
        if (target := self.projects.find(caller, request.to)) is None:
            raise NotFoundError(f"to: there is no project {request.to}")
        if target == self.projects.find(caller, request.project):
            raise InvalidInputError("project and to are the same project")

        self.projects.checkout(caller)
        visible = self.spaces.visible_to(caller, request.project).own
        result = Moved(ids=[], project=target)

        with self.storage.transaction():
            seqs = self._with_relatives(self._chosen(request, visible, caller), visible)
            place = self.projects.place(caller, request.to)
            if place.workspace is None and len(known := self.projects.get(target).workspaces) == 1:
                place = Place(target, known[0].id)

            for seq in sorted(seqs):
                self._move(seq, place, visible, result, dry_run=request.dry_run)

        return result

    def _chosen(self, request: Move, visible: Visibility, caller: Caller) -> set[int]:
        condition = self.filters.compile(request.filters, caller)
        if not (request.ids or condition):
            raise InvalidInputError("ids or filters is required; project.merge moves everything")

        for id in request.ids:
            if (memory := self.records.find(visible, Target(id=id)).memory).project is None:
                raise InvalidInputError(f"{id} is global, so it is in no project")
            if memory.origin == "mirror":
                raise InvalidInputError(f"{id} only repeats {memory.source}, so it cannot move")
        if request.ids:
            condition.one_of("m.id", list(request.ids))

        rows = self.storage.query(
            f"SELECT seq FROM memories AS m WHERE space IN ? AND {VISIBLE} AND origin != 'mirror'"
            f" AND {condition.sql}",
            [visible.project_spaces, visible.user, *condition.params],
        )
        return {seq for (seq,) in rows}

    def _with_relatives(self, seqs: set[int], visible: Visibility) -> set[int]:
        found = list(seqs)

        while found:
            params = [visible.project_spaces, visible.user, found, found]
            found = [seq for (seq,) in self.storage.query(_RELATIVES, params) if seq not in seqs]
            seqs = seqs.union(found)

        return seqs

    def _move(
        self, seq: int, place: Place, visible: Visibility, result: Moved, *, dry_run: bool
    ) -> None:
        old = self.records.by_seq([seq])[seq]
        memory = replace(old.memory, project=place.project, workspace=place.workspace)
        result.ids.append(memory.id)

        spaces = self.spaces.all_of(visible.user, place.project)
        if memory.key and self.records.by_key(spaces, memory.key, private_to(memory)):
            memory.key = disambiguated_key(memory.key, memory.id)
            if old.space not in visible.trail_spaces:
                result.warnings.append(f"The key of {memory.id} is taken; it becomes {memory.key}")
        if dry_run:
            return

        is_trail = old.space in visible.trail_spaces
        space = self.spaces.of(visible.user, *place, trail=is_trail)
        self.indexer.move_record(old, space, memory)
        data = {"id": memory.id, "project": memory.project}
        self.announce(Event("memory.updated", data, private_to(memory)))
