"""Lists the files of a working tree that are read for guidance, up to the limits."""

import os
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cachetools import TTLCache, cached
from pathspec import GitIgnoreSpec

from bethink.contracts.code import ExcludedPaths
from bethink_plugins.code.guidance.choice import chosen
from bethink_plugins.code.guidance.settings import GuidanceSettings
from bethink_plugins.code.guidance.walk import Walk
from bethink_support.git import ignored_paths, locate, storable
from bethink_support.tree_mirror.source import IS_A_LINK, FileList

# Each is looked at before every read. A new file in another folder is found a little later.
_MOST_WATCHED = 300
# One that is larger is a reference or a dump, and must not use up the room of many guides.
_LARGE_FILE = 250_000


@dataclass(eq=False)
class Lister:
    settings: GuidanceSettings
    excluded: ExcludedPaths | None

    def __post_init__(self) -> None:
        self._ignored = GitIgnoreSpec.from_lines(self.settings.ignore)

    def files(self, root: Path) -> FileList:
        walk = Walk(root)
        problems = walk.problems
        paths = self._allowed(root, _with_links_resolved(root, chosen(walk.files), walk))

        problems |= {storable(p): "its name is not UTF-8" for p in paths if storable(p) != p}
        paths, left_out = self._within_limits([p for p in paths if storable(p) == p], walk)
        if left_out:
            more = f" and {len(left_out) - 1:,} more" if len(left_out) > 1 else ""
            problems[left_out[0] + more] = (
                f"the limit of {self.settings.max_files:,} files or {self.settings.max_bytes:,}"
                " bytes of guidance is reached; under [guidance] in the config, list some in"
                " ignore, or raise max_files and max_bytes"
            )

        in_use = [path[: path.rfind("/") + 1] for path in paths]
        folders = list(dict.fromkeys(["", *in_use, *walk.folders]))[:_MOST_WATCHED]
        watched = [root / folder for folder in folders] + walk.ignore_files[:_MOST_WATCHED]
        return FileList(paths, watched, problems, is_slow=len(walk.folders) > _MOST_WATCHED)

    def _allowed(self, root: Path, paths: list[str]) -> list[str]:
        ignored = _ignored_by_git(root, tuple(paths)) if paths and locate(root).git_dir else ()
        return [
            path
            for path in paths
            if path not in ignored and not self._ignored.match_file(path)
            if self.excluded is None or self.excluded.allows(path)
        ]

    def _within_limits(self, paths: list[str], walk: Walk) -> tuple[list[str], list[str]]:
        sizes, kept, left_out = dict.fromkeys(paths, 0), list[str](), list[str]()
        for path in paths:
            with suppress(OSError):  # reading it names the cause
                sizes[path] = walk.files[path].stat(follow_symlinks=False).st_size

        room = self.settings.max_bytes
        for path in sorted(paths, key=lambda path: sizes[path] > _LARGE_FILE):
            fits = sizes[path] <= room and len(kept) < self.settings.max_files
            (kept if fits else left_out).append(path)
            room -= sizes[path] if fits else 0

        return kept, left_out


def _with_links_resolved(root: Path, paths: list[str], walk: Walk) -> list[str]:
    """A link to one of the tree's own files, as CLAUDE.md often is, stands for that file."""
    top, resolved = os.path.realpath(root), []

    for path in paths:
        if not walk.files[path].is_symlink():
            resolved.append(path)
        elif (target := os.path.relpath(os.path.realpath(root / path), top)) in walk.files:
            resolved.append(target)
        elif target.startswith("../"):
            walk.problems[storable(path)] = IS_A_LINK

    return list(dict.fromkeys(resolved))


# Every edit in a watched folder has the tree listed again, and git takes longer than the rest.
_ignored_by_git = cached(TTLCache(16, ttl=60), lock=threading.Lock())(ignored_paths)
