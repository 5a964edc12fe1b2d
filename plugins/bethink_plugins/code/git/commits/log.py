"""Reads commits from git: their messages, and the lines that each touched."""

import codecs
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from bethink_plugins.code.git.repository.repository import Repository
from bethink_support.git import storable

_LOG = ("log", "--no-walk=unsorted", "--stdin", "--no-notes")
_PATCH = (
    "--patch --unified=0 --inter-hunk-context=0 --full-index --find-renames --no-ext-diff"
    " --no-textconv --ignore-submodules --src-prefix=a/ --dst-prefix=b/"
).split()
_NO_BLOB = re.compile("0+")
_HUNK = re.compile(r"(?m)^@@ -\S+ \+(\d+)(?:,(\d+))? @@")
_LAST_SECOND = 4_000_000_000

_BOT = re.compile(
    r"\[bot\]|\bbot\b|^(?:dependabot|renovate|greenkeeper|snyk|pre-commit-ci|github-actions)",
    re.IGNORECASE,
)
_NOISE = re.compile(
    r"(?:fixup|squash|amend)! |Merge (?:branch|pull request|remote-tracking|tag|commit) "
    r"|(?i:wip|tmp|temp|typo|fix(?:es)?|updates?)\s*$|\W*+$"
)


@dataclass
class FileChange:
    path: str
    # None if the commit removed the file.
    blob: str | None
    lines: list[int] = field(default_factory=list)


@dataclass
class Commit:
    id: str
    parents: list[str]
    author: str
    written_at: datetime
    message: str
    changes: list[FileChange] = field(default_factory=list)

    @property
    def is_noise(self) -> bool:
        return len(self.parents) > 1 or bool(_BOT.search(self.author) or _NOISE.match(self.message))


def read_commits(repository: Repository, ids: Sequence[str]) -> list[Commit]:
    """Without their changes."""
    output = repository.run(*_LOG, "-z", "--format=%H%n%P%n%aN%n%at%n%B", stdin=ids) if ids else ""
    commits = []

    for entry in storable(output).split("\0")[:-1]:
        id, parents, author, seconds, message = entry.split("\n", 4)
        moment = datetime.fromtimestamp(min(int(seconds or 0), _LAST_SECOND), UTC)
        commits.append(Commit(id, parents.split(), author, moment, message.strip()))

    return commits


def read_changes(repository: Repository, commits: Sequence[Commit]) -> None:
    by_id = {commit.id: commit for commit in commits}
    output = repository.run(*_LOG, "--format=commit %H", *_PATCH, stdin=by_id) if by_id else ""

    # Each line of a file's text comes after a sign, so none can pass for one of these headers.
    _, *parts = re.split(r"(?m)^commit (\w+)$", output)
    for id, patch in zip(parts[::2], parts[1::2], strict=True):
        by_id[id].changes = list(map(_change, re.split(r"(?m)^diff --git ", patch)[1:]))


def _change(patch: str) -> FileChange:
    header = patch.partition("\n@@ ")[0]
    both_names = header.partition("\n")[0]

    if renamed := re.search(r"(?m)^(?:rename|copy) to (.+)$", header):
        path = _unquoted(renamed[1])
    else:
        path = _unquoted(both_names[len(both_names) // 2 + 1 :]).removeprefix("b/")

    # Without this line, only the name or the mode has changed.
    blob = found[1] if (found := re.search(r"(?m)^index \w+\.\.(\w+)", header)) else ""
    change = FileChange(path, None if _NO_BLOB.fullmatch(blob) else blob)

    for start, count in _HUNK.findall(patch):  # a removal counts for the line before it
        change.lines += range(int(start), int(start) + max(int(count or 1), 1))

    return change


def _unquoted(name: str) -> str:
    if not name.startswith('"'):
        return name

    return os.fsdecode(codecs.escape_decode(os.fsencode(name[1:-1]))[0])
