"""Everything that is kept about each working tree that callers have come from."""

import shutil
from functools import partial
from typing import NamedTuple

from bethink import Caller, Host, Projects
from bethink_plugins.code.git.branches.ancestry import Ancestry
from bethink_plugins.code.git.branches.work import WorkSampler
from bethink_plugins.code.git.caches import Memo
from bethink_plugins.code.git.moves import MoveFinder
from bethink_plugins.code.git.tree import WorkingTree
from bethink_support.git import Location, locate


class Site(NamedTuple):
    tree: WorkingTree
    moves: MoveFinder
    # None without a repository, or without git.
    sampler: WorkSampler | None = None
    ancestry: Ancestry | None = None


class Sites:
    def __init__(self, host: Host) -> None:
        self._projects = host.use(Projects)
        self._sites: Memo[Site] = Memo(8)

    def around(self, caller: Caller, project: str | None = None) -> Site | None:
        """None for a caller on another machine, or one that asks about another project."""
        if caller.cwd is None:
            return None

        if project is not None:
            own = self._projects.find(caller)
            if own is None or own != self._projects.find(caller, project):
                return None

        return self.at(locate(caller.cwd))

    def at(self, location: Location) -> Site:
        return self._sites.get(location, partial(_open, location))


def _open(location: Location) -> Site:
    tree = WorkingTree(location, has_git=shutil.which("git") is not None)
    if tree.repository is None:
        return Site(tree, MoveFinder(tree))

    sampler = WorkSampler(tree, tree.repository)
    return Site(tree, MoveFinder(tree), sampler, Ancestry(tree, tree.repository, sampler))
