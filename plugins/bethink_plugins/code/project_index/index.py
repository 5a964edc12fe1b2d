"""The project index: finds the tree that a caller means, and sees that it is current."""

from pathlib import Path

from msgspec.structs import replace

from bethink import Caller, Host, InvalidInputError, NotFoundError, Page, Projects, Storage
from bethink.contracts.project_index import (
    FileListing,
    ProjectFile,
    ProjectHealth,
    ProjectSummary,
    Scan,
    Scanned,
    WhichIndex,
)
from bethink_plugins.code.project_index.health import health_of
from bethink_plugins.code.project_index.reading import list_files, summarise
from bethink_plugins.code.project_index.scanning import Scanner
from bethink_plugins.code.project_index.trees import Tree, Trees
from bethink_plugins.code.project_index.watching import Watcher
from bethink_support.anchors import relative_anchors
from bethink_support.git import locate


class FileIndex:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._storage = host.use(Storage)
        self._projects = host.use(Projects)
        self._trees = Trees(self._storage)
        self._scanner = host.use(Scanner)
        self._watcher = host.use(Watcher)

    def scan(self, request: Scan, caller: Caller) -> Scanned:
        if (checkout := self._projects.checkout(caller)) is None:
            raise InvalidInputError("A scan reads the project's files, so run it in their folder")

        project, root = self._projects.ensure(caller), checkout.root
        scanned, _ = self._scanner.scan(
            project, root, is_asked_for=True, max_seconds=request.max_seconds
        )
        if not scanned.remaining:
            self._watcher.start(root)

        return scanned

    def files(self, request: FileListing, caller: Caller) -> Page[ProjectFile]:
        try:
            tree, root = self._current(request, caller)
        except NotFoundError as error:
            return Page(items=[], warnings=[str(error)])

        if request.path:
            try:
                [path] = relative_anchors([request.path], caller.cwd, root)
            except InvalidInputError:
                raise InvalidInputError(f"path: {request.path} is not inside the project") from None
            request = replace(request, path=path)

        with self._storage.snapshot():
            page = list_files(self._storage, tree, request)

        page.warnings += _remarks(tree, root)
        return page

    def summary(self, request: WhichIndex, caller: Caller) -> ProjectSummary:
        tree, root = self._current(request, caller)
        summary = summarise(self._storage, tree)
        summary.kept_current_by = self._watcher.method(root) if root else None
        summary.warnings += _remarks(tree, root)
        return summary

    def health(self, request: WhichIndex, caller: Caller) -> ProjectHealth:
        return health_of(self._host, *self._meant(request, caller))

    def _current(self, request: WhichIndex, caller: Caller) -> tuple[Tree, Path | None]:
        tree, root = self._meant(request, caller)
        if root is None or self._watcher.method(root):
            return tree, root

        self._scanner.scan(tree.project, root, is_asked_for=False)
        self._watcher.start(root)
        return self._meant(request, caller)

    def _meant(self, request: WhichIndex, caller: Caller) -> tuple[Tree, Path | None]:
        """The caller's own tree and its root, or else the project's latest."""
        if not (trees := self._trees.of(self._projects.find(caller, request.project))):
            raise NotFoundError("This project has no index; run `bethink index` in its folder")

        root = locate(caller.cwd).root if caller.cwd else None
        own = next((tree for tree in trees if root and tree.is_at(root)), None)
        return (own, root) if own else (trees[0], None)


def _remarks(tree: Tree, root: Path | None) -> list[str]:
    return [] if root else [f"This is the index of {tree.root}, as it was last scanned"]
