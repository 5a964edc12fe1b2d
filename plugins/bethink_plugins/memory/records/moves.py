"""Moves memories to another project: those that a user picks, or all of a workspace's."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from bethink import Caller, Event, InvalidInputError, NotFoundError, Projects, Result, Storage
from bethink.contracts.host import Announce
from bethink.contracts.memory import DERIVED_FROM, Filters, InProject, Target
from bethink.contracts.project import Place
from bethink.operations import Name
from bethink_plugins.memory.indexing.indexer import Indexer
from bethink_plugins.memory.records.filters import FilterCompiler
from bethink_plugins.memory.records.merge import disambiguated_key, split_project
from bethink_plugins.memory.records.repository import VISIBLE, MemoryRepository, private_to
from bethink_plugins.memory.records.spaces import Spaces, Visibility

# A memory makes sense only with those that it replaced, that replaced it or were taken from it.
_RELATIVES = f"""
    SELECT seq FROM memories AS m WHERE space IN ? AND {VISIBLE} AND (
        id IN (SELECT superseded_by FROM memories WHERE seq IN ?)
        OR superseded_by IN (SELECT id FROM memories WHERE seq IN ?)
        OR origin = 'user'
            AND seq IN (SELECT source FROM memory_links WHERE target IN ? AND type = ?)
    )
"""
_PLACES = """
    SELECT m.id, seq, project, workspace FROM memories AS m JOIN memory_spaces AS s ON s.id = space
    WHERE project IS NOT NULL AND tree IS NULL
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
    # Tells the other plugins, with `ids` and `place`.
    tell_moved: Callable[..., object]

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

            self._move_all(sorted(seqs), place, caller.user, result, dry_run=request.dry_run)

        return result

    def split(self, workspace: str, source: str, target: str) -> list[str]:
        """Inside a transaction. Returns warnings."""
        rows = self.storage.query(
            f"{_PLACES} AND project = ? AND workspace = ?", [source, workspace]
        )
        warnings = split_project(self.storage, workspace, source, target)
        self.tell_moved(ids=[id for id, *_ in rows], place=Place(target, workspace))
        return warnings

    def keep_moves(self, caller: Caller) -> Callable[[], None]:
        """Before a restore. Afterwards, the function repeats the moves that the backup lacks."""
        places = {id: Place(*place) for id, _, *place in self.storage.query(_PLACES)}
        # One that has been merged away has no spaces, and a restore does undo its merge.
        apart = {project for (project,) in self.storage.query("SELECT project FROM memory_spaces")}

        def repeat() -> None:
            moved = defaultdict(list)
            for id, seq, project, _ in self.storage.query(f"{_PLACES} ORDER BY seq"):
                if project in apart and id in places and places[id].project != project:
                    moved[places[id]].append(seq)

            for place, seqs in moved.items():
                if self.projects.find(caller, place.project) == place.project:
                    self._move_all(seqs, place, caller.user, Moved(ids=[], project=place.project))

        return repeat

    def _chosen(self, request: Move, visible: Visibility, caller: Caller) -> set[int]:
        condition = self.filters.compile(request.filters, caller)
        if not (request.ids or condition):
            raise InvalidInputError("ids or filters is required; project.merge moves everything")

        named = [self.records.find(visible, Target(id=id)) for id in request.ids]
        for stored in named:
            if (memory := stored.memory).project is None:
                raise InvalidInputError(f"{memory.id} is global, so it is in no project")
            if stored.space in visible.tree_spaces:
                raise InvalidInputError(f"{memory.id} only repeats {memory.source}; move that file")
        if named:
            condition.one_of("m.id", [stored.memory.id for stored in named])

        rows = self.storage.query(
            f"SELECT seq FROM memories AS m WHERE space IN ? AND {VISIBLE} AND {condition.sql}",
            [visible.project_spaces, visible.user, *condition.params],
        )
        return {seq for (seq,) in rows}

    def _with_relatives(self, seqs: set[int], visible: Visibility) -> set[int]:
        found = list(seqs)

        while found:
            params = [visible.project_spaces, visible.user, found, found, found, DERIVED_FROM]
            found = [seq for (seq,) in self.storage.query(_RELATIVES, params) if seq not in seqs]
            seqs = seqs.union(found)

        return seqs

    def _move_all(
        self, seqs: list[int], place: Place, user: str, result: Moved, *, dry_run: bool = False
    ) -> None:
        trails = self.storage.query("SELECT id FROM memory_spaces WHERE trail = 1")

        for seq in seqs:
            old = self.records.by_seq([seq])[seq]
            memory = replace(old.memory, project=place.project, workspace=place.workspace)
            is_trail = (old.space,) in trails
            result.ids.append(memory.id)

            if memory.key and self.records.by_key(
                self.spaces.all_of(user, place.project), memory.key, private_to(memory)
            ):
                memory.key = disambiguated_key(memory.key, memory.id)
                if not is_trail:
                    result.warnings.append(f"The key of {memory.id} is taken; it is {memory.key}")

            if not dry_run:
                space = self.spaces.of(user, *place, trail=is_trail)
                self.indexer.move_record(old, space, memory)
                data = {"id": memory.id, "project": memory.project}
                self.announce(Event("memory.updated", data, private_to(memory)))

        if not dry_run:
            self.tell_moved(ids=result.ids, place=place)
