"""The project index: finds the tree that a caller means, and sees that it is current."""

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from bethink import Caller, Clock, InvalidInputError, NotFoundError, Page, Projects, Storage
from bethink.contracts.project_index import (
    FileListing,
    IndexRef,
    ProjectFile,
    ProjectHealth,
    ProjectSummary,
    Scan,
    Scanned,
)
from bethink_plugins.code.project_index.health import health_of
from bethink_plugins.code.project_index.queries import list_files, summarise
from bethink_plugins.code.project_index.scanner import Scanner
from bethink_plugins.code.project_index.settings import IndexSettings
from bethink_plugins.code.project_index.trees import IndexedTree, TreeStore
from bethink_plugins.code.project_index.watcher import Watcher
from bethink_support.anchors import relative_anchors
from bethink_support.git import locate


@dataclass(eq=False)
class FileIndex:
    storage: Storage
    clock: Clock
    settings: IndexSettings
    projects: Projects
    scanner: Scanner
    watcher: Watcher

    def scan(self, request: Scan, caller: Caller) -> Scanned:
        if (checkout := self.projects.checkout(caller)) is None:
            raise InvalidInputError("A scan reads the project's files, so run it in their folder")

        project, root = self.projects.ensure(caller), checkout.root
        scanned, _ = self.scanner.scan(
            project, root, is_asked_for=True, max_seconds=request.max_seconds
        )
        if not scanned.remaining:
            self.watcher.start(root)

        return scanned

    def files(self, request: FileListing, caller: Caller) -> Page[ProjectFile]:
        try:
            tree, root = self._updated_tree(request, caller)
        except NotFoundError as error:
            return Page(items=[], warnings=[str(error)])

        if request.path:
            try:
                [path] = relative_anchors([request.path], caller.cwd, root)
            except InvalidInputError:
                raise InvalidInputError(f"path: {request.path} is not inside the project") from None
            request = replace(request, path=path)

        with self.storage.snapshot():
            page = list_files(self.storage, tree, request)

        page.warnings += _warnings(tree, root)
        return page

    def summary(self, request: IndexRef, caller: Caller) -> ProjectSummary:
        tree, root = self._updated_tree(request, caller)
        summary = summarise(self.storage, tree)
        summary.kept_current_by = self.watcher.method(root) if root else None
        summary.warnings += _warnings(tree, root)
        return summary

    def health(self, request: IndexRef, caller: Caller) -> ProjectHealth:
        tree, root = self._find_tree(request, caller)
        return health_of(self.storage, self.settings, self.clock.now(), tree, root)

    def _updated_tree(self, request: IndexRef, caller: Caller) -> tuple[IndexedTree, Path | None]:
        tree, root = self._find_tree(request, caller)
        if root is None or self.watcher.method(root):
            return tree, root

        self.scanner.scan(tree.project, root, is_asked_for=False)
        self.watcher.start(root)
        return self._find_tree(request, caller)

    def _find_tree(self, request: IndexRef, caller: Caller) -> tuple[IndexedTree, Path | None]:
        """The caller's own tree and its root, or else the project's latest."""
        if not (trees := TreeStore(self.storage).of(self.projects.find(caller, request.project))):
            raise NotFoundError("This project has no index; run `bethink index` in its folder")

        root = locate(caller.cwd).root if caller.cwd else None
        own = next((tree for tree in trees if root and tree.is_at(root)), None)
        return (own, root) if own else (trees[0], None)


def _warnings(tree: IndexedTree, root: Path | None) -> list[str]:
    return [] if root else [f"This is the index of {tree.root}, as it was last scanned"]
