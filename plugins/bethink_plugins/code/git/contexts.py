"""Everything that is kept about each working tree that callers have come from."""

from bethink import Caller, InvalidInputError, Projects
from bethink.contracts.code import ExcludedPaths
from bethink_plugins.code.git.branches.ancestry import Ancestry
from bethink_plugins.code.git.branches.work import WorkSampler
from bethink_plugins.code.git.moves import MoveFinder
from bethink_plugins.code.git.renamed_symbols import RenameFinder
from bethink_plugins.code.git.tree import WorkingTree
from bethink_support.caches import memoize
from bethink_support.git import Location, locate


class TreeContext:
    def __init__(self, location: Location, excluded: ExcludedPaths | None) -> None:
        self._excluded = excluded
        self.tree = tree = WorkingTree(location)
        self.moves = MoveFinder(tree)
        self.renamed_symbols = RenameFinder(tree)
        # None without a repository, or without git.
        self.sampler: WorkSampler | None = None
        self.ancestry: Ancestry | None = None
        if tree.repository:
            self.sampler = WorkSampler(tree, tree.repository)
            self.ancestry = Ancestry(tree, tree.repository, self.sampler)

    def may_quote(self, path: str) -> bool:
        return self._excluded is None or self._excluded.allows(path)


class TreeContexts:
    def __init__(self, projects: Projects, excluded: ExcludedPaths | None) -> None:
        self._projects = projects
        self.at = memoize(lambda location: TreeContext(location, excluded), 8)

    def above(self, caller: Caller) -> dict[str, TreeContext]:
        """Of the projects whose memories the caller reads as well."""
        return {id: self.at(locate(root)) for id, root in self._projects.enclosing(caller).items()}

    def at_hand(self, caller: Caller, project: str | None) -> TreeContext:
        if context := self.around(caller, project):
            return context

        raise InvalidInputError("This compares with the project's files, so run it in their folder")

    def around(self, caller: Caller, project: str | None = None) -> TreeContext | None:
        """None for a caller on another machine, or one that asks about another project."""
        if caller.cwd is None:
            return None

        if project is not None:
            own = self._projects.find(caller)
            if own is None or own != self._projects.find(caller, project):
                return None

        return self.at(locate(caller.cwd))
