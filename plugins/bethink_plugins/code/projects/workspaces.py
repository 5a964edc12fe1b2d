"""The table of workspaces."""

import secrets
from dataclasses import dataclass
from pathlib import PurePath

from msgspec.structs import asdict

from bethink import Clock, Storage
from bethink.clock import to_micros
from bethink.contracts.project import WORKSPACE_PREFIX, Alias, Workspace
from bethink.contracts.storage import Params, Row
from bethink_plugins.code.projects.observation import Observation
from bethink_plugins.code.projects.origins import is_remote
from bethink_support.sql.statements import insert_into


class WorkspaceRow(Workspace, kw_only=True):
    project: str
    # False until it has been seen on this disk, for one from an export or an older store.
    verified: bool = True
    # The project that it left when their origins came to differ.
    parted_from: str | None = None
    # It rises from one to the next. It is 0 for those of an older store.
    created_at: int = 0

    @property
    def as_seen(self) -> Observation:
        roots = frozenset(self.roots) or None
        return Observation(name=self.name, path=self.path, origin=self.origin, all_roots=roots)

    @property
    def name(self) -> str:
        """For a project of its own."""
        has_folder = self.is_local or not is_remote(self.origin)
        return PurePath(self.path if has_folder else str(self.origin)).name or "project"

    @property
    def is_local(self) -> bool:
        """A team's server knows its members' folders by a hash."""
        return self.path.startswith("/")

    @property
    def public(self) -> Workspace:
        return Workspace(**{name: getattr(self, name) for name in Workspace.__struct_fields__})


_COLUMNS = WorkspaceRow.__struct_fields__
_UPSERT = (
    f"{insert_into('workspaces', _COLUMNS)} ON CONFLICT (id)"
    f" DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in _COLUMNS)}"
)


@dataclass(eq=False)
class WorkspaceTable:
    storage: Storage
    clock: Clock

    def new(self, seen: Observation, project: str) -> WorkspaceRow:
        """It is not saved yet."""
        return WorkspaceRow(
            id=f"{WORKSPACE_PREFIX}{secrets.token_hex(8)}",
            project=project,
            path=seen.path,
            origin=seen.origin,
            roots=[seen.root] if seen.root else [],
            birth=seen.birth,
            git_birth=seen.git_birth,
            created_at=self.next_time(),
        )

    def next_time(self) -> int:
        [(latest,)] = self.storage.query("SELECT coalesce(max(created_at), 0) FROM workspaces")
        return max(to_micros(self.clock.now()), int(latest) + 1)

    def select(self, where: str = "1 = 1", params: Params = ()) -> list[WorkspaceRow]:
        """Oldest first."""
        sql = f"SELECT {', '.join(_COLUMNS)} FROM workspaces WHERE {where} ORDER BY created_at, id"
        return list(map(_from_row, self.storage.query(sql, params)))

    def of(self, project: str) -> list[WorkspaceRow]:
        return self.select("project = ?", [project])

    def at(self, path: str) -> list[WorkspaceRow]:
        """With those that were there before."""
        return self.select("path = ?", [path])

    def by_id(self, id: str) -> WorkspaceRow | None:
        return next(iter(self.select("id = ?", [id])), None)

    def save(self, row: WorkspaceRow) -> None:
        values = asdict(row) | {"roots": " ".join(row.roots), "verified": int(row.verified)}
        self.storage.execute(_UPSERT, list(values.values()))

    def drop_pathless(self, project: str) -> None:
        self.storage.execute("DELETE FROM workspaces WHERE project = ? AND path = ''", [project])

    def merge(self, source: str, target: str) -> None:
        update = "UPDATE workspaces SET project = ?, parted_from = NULL WHERE project = ?"
        self.storage.execute(update, [target, source])


def _from_row(row: Row) -> WorkspaceRow:
    fields = dict(zip(_COLUMNS, row, strict=True))
    fields.update(roots=fields["roots"].split(), verified=bool(fields["verified"]))
    return WorkspaceRow(**fields)


def aliases_of(workspaces: list[Workspace]) -> list[Alias]:
    aliases = {Alias("path", each.path) for each in workspaces if each.path}
    aliases |= {Alias("remote", str(each.origin)) for each in workspaces if is_remote(each.origin)}
    aliases |= {Alias("root", root) for each in workspaces for root in each.roots}
    return sorted(aliases, key=lambda alias: (alias.kind, alias.value))


def from_aliases(project: str, aliases: list[Alias]) -> list[Workspace]:
    """For an export that has no workspaces. The migration makes the same of a store's aliases."""
    roots = [alias.value for alias in aliases if alias.kind == "root"]
    places = [alias for alias in aliases if alias.kind != "root"] or aliases

    return [
        Workspace(
            id=f"{WORKSPACE_PREFIX}{project[4:]}_{number}",
            path=alias.value if alias.kind == "path" else "",
            origin=alias.value if alias.kind == "remote" else None,
            roots=roots,
        )
        for number, alias in enumerate(sorted(places, key=lambda a: (a.kind, a.value)), 1)
    ]
