"""The rule of project identity.

A workspace is known by its birth, so it stays itself when it moves, and nothing that is made at
its path later is taken for it. Workspaces share a project while they have the same origin and a
common history, or because the user has merged them. When their origins come to differ they part,
and each takes along what was recorded in it.
"""

from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import PurePath

from bethink.contracts.project import Workspace
from bethink_plugins.code.projects.birth import nanoseconds
from bethink_plugins.code.projects.observation import Observation
from bethink_plugins.code.projects.origins import is_remote, same_origin
from bethink_plugins.code.projects.workspaces import WorkspaceRow


def is_same(known: Workspace, seen: Observation) -> bool:
    """A folder without git stays itself through `git init`. A repository does not."""
    was, now = (known.git_birth, seen.git_birth) if known.git_birth else (known.birth, seen.birth)
    if not (was and now):
        return False

    # Some file systems give other inodes at each mount, so these only count after a move.
    return nanoseconds(was) == nanoseconds(now) if known.path == seen.path else was == now


def origin_now(known: Workspace, seen: Observation) -> str | None:
    """By what is in its folder at present. None if that says nothing of it."""
    if is_same(known, seen):
        return seen.origin
    if known.birth and known.birth == seen.birth:
        # Its `.git` is gone or another, so it was cloned only to start from.
        return None if same_origin(known.origin, seen.origin) else ""

    return (seen.origin or None) if known.git_birth is None and known.roots else None


def may_be_same(known: WorkspaceRow, seen: Observation, fellows: Iterable[Workspace]) -> bool:
    """For a workspace at the same path whose birth cannot be compared."""
    if known.verified and known.birth and seen.birth:
        return False

    remotes = [each.origin for each in fellows if is_remote(each.origin)]
    if any(same_origin(remote, seen.origin) for remote in remotes):
        return True

    has_other_remote = bool(remotes) and is_remote(seen.origin) and not known.verified
    return not has_other_remote and _has_history_of(known, seen, lacking=False)


def projects_of_clones(rows: list[WorkspaceRow], seen: Observation) -> set[str]:
    alike = [row for row in rows if same_origin(row.origin, seen.origin)]
    # Of several remotes that an older store listed, any may be a template's.
    doubtful = {row.project for row in rows if row.origin and not (row.path or row in alike)}
    clones = (row for row in alike if _has_history_of(row, seen, lacking=True))
    return {row.project for row in clones if row.path or row.project not in doubtful}


def is_copy(known: WorkspaceRow, seen: Observation) -> bool:
    """Of a repository without a remote that is gone, as after a move to another disk."""
    if is_remote(known.origin) or is_remote(seen.origin) or not shares_a_root(known, seen):
        return False
    if not (known.verified and known.git_birth):
        return True

    # If the history is older than the repository was, both may be copies of one template.
    began_there = seen.rooted_at >= nanoseconds(known.git_birth) // 10**9
    return began_there and PurePath(known.path).name == PurePath(seen.path).name


def is_twin(ours: Workspace, theirs: Workspace) -> bool:
    """Whether a workspace of another store belongs with one of ours."""
    has_roots = bool(ours.roots and theirs.roots)
    shares_history = not set(ours.roots).isdisjoint(theirs.roots)

    if is_remote(ours.origin) or is_remote(theirs.origin):
        return same_origin(ours.origin, theirs.origin) and (shares_history or not has_roots)
    if ours.roots or theirs.roots:
        names = {PurePath(each.path).name for each in (ours, theirs)}
        return shares_history and len(names) == 1

    return ours.path == theirs.path


def occupant(earlier: list[WorkspaceRow], seen: Observation, at: datetime) -> WorkspaceRow | None:
    """Which of the workspaces that were at this path was there then. None for the present one."""

    def was_born(birth: str | None) -> bool:
        return nanoseconds(birth or "0") <= at.timestamp() * 10**9

    if seen.exists and was_born(seen.git_birth or seen.birth):
        return None

    born = [row for row in earlier if was_born(row.git_birth or row.birth)]
    return next(iter(born[-1:] or earlier), None)


def shares_a_root(known: Workspace, seen: Observation) -> bool:
    return not (seen.all_roots or frozenset()).isdisjoint(known.roots)


def leavers(members: list[WorkspaceRow], origins: Mapping[str, str]) -> list[WorkspaceRow]:
    """Those that must leave a project, given its members, oldest first, and the changed origins."""

    def heir(member: WorkspaceRow) -> WorkspaceRow:
        """Of those that had one origin, the one that keeps the project."""
        together = [each for each in members if same_origin(each.origin, member.origin)] or [member]
        # On a team's server, one person's change must not take the project from the others.
        heirs = (each for each in together if each.is_local or each.id not in origins)
        return next(heirs, together[0])

    now = {each.id: origins.get(each.id, each.origin) for each in members}
    heirs = {heir(each).id for each in members}
    return [
        each
        for each in members
        if each.id not in heirs and not any(same_origin(now[id], now[each.id]) for id in heirs)
    ]


def _has_history_of(known: Workspace, seen: Observation, *, lacking: bool) -> bool:
    """`lacking` is the answer for a repository that has no commit yet."""
    if not known.roots or seen.all_roots is None:
        return True

    return shares_a_root(known, seen) if seen.all_roots else lacking
