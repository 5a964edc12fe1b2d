"""Which projects and paths capture keeps away from."""

import os
import re
from fnmatch import fnmatchcase
from itertools import filterfalse
from pathlib import Path

import msgspec
from pathspec import GitIgnoreSpec

from bethink import Caller, Projects, Settings
from bethink_plugins.agents.capture.events import Edit, Step
from bethink_support.files.path_patterns import check_patterns

_LONGEST_PATH = 400
_WORD = re.compile(r"[^\s'\"`=<>|;&(){}:,*\\]+")
_OFTEN_SECRET = (
    ".env .env.* .envrc *.pem *.key *.p12 *.pfx id_rsa id_ecdsa id_ed25519 .netrc .pgpass .pypirc"
    " .git-credentials"
).split()
# Where Claude Code makes them. A transcript's may be long gone.
_IN_A_WORKTREE = re.compile(r"^\.claude/worktrees/[^/]+/")


class CaptureSettings(Settings, frozen=True):
    exclude_paths: tuple[str, ...] = tuple(_OFTEN_SECRET)
    exclude_projects: list[str] = []

    def __post_init__(self) -> None:
        check_patterns(self.exclude_paths)


class CaptureScope:
    def __init__(self, settings: CaptureSettings, projects: Projects) -> None:
        self._projects = projects
        self._excluded_paths = GitIgnoreSpec.from_lines(settings.exclude_paths)
        self._excluded_projects = [
            os.path.expanduser(pattern).rstrip("/") for pattern in settings.exclude_projects
        ]

    def root(self, caller: Caller) -> Path:
        """This may run git, so call it before opening a transaction."""
        checkout = self._projects.checkout(caller)
        assert checkout
        return checkout.root

    def excludes(self, caller: Caller) -> bool:
        if not self._excluded_projects:
            return False

        root = self.root(caller)
        names = [root.name, *map(str, (root, *root.parents))]
        if id := self._projects.find(caller):
            names += [id, self._projects.get(id).name]

        return any(
            fnmatchcase(name, pattern) or name == os.path.realpath(pattern)
            for pattern in self._excluded_projects
            for name in names
        )

    def allows(self, path: str) -> bool:
        return not self._excluded_paths.match_file(path)

    def filter_step(self, step: Step, root: Path, cwd: Path) -> Step | None:
        """The step without excluded paths, and with the rest made relative. None to drop it."""

        def names_an_excluded_path(text: str) -> bool:
            # As in `curl -d @file`.
            words = {word.lstrip("@") for word in _WORD.findall(text)}
            named = (_relative(word, root, cwd) or word for word in words)
            # A pattern for a folder only matches a path that ends in a slash.
            paths = (f"{path}/" if os.path.isdir(root / path) else path for path in named)
            return not all(map(self.allows, paths))

        in_an_excluded_folder = step.kind == "command_run" and names_an_excluded_path(".")
        if in_an_excluded_folder or names_an_excluded_path(step.uncut or step.text):
            return None

        error = "\n".join(filterfalse(names_an_excluded_path, step.error.splitlines()))
        paths = [
            path
            for path in (_relative(written, root, cwd) for written in step.paths)
            if path and not self._excluded_paths.match_file(path)
        ]
        if step.kind == "command_run":
            paths = [path for path in paths if os.path.isfile(root / path)]
        elif not paths:
            return None

        edits = [
            Edit(path=path, lines=edit.lines)
            for edit in step.edits
            if (path := _relative(edit.path, root, cwd)) and path in paths
        ]
        return msgspec.structs.replace(step, uncut="", paths=paths, error=error, edits=edits)


def _relative(written: str, root: Path, cwd: Path) -> str | None:
    path = Path(os.path.normpath(cwd / written))
    if not path.is_relative_to(root):  # the agent may have reached the root through a link
        path = Path(os.path.realpath(path))

    inside = path.is_relative_to(root) and path != root
    relative = _IN_A_WORKTREE.sub("", str(path.relative_to(root))) if inside else ""
    return relative if 0 < len(relative) <= _LONGEST_PATH else None
