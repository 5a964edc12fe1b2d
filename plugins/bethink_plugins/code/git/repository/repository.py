"""What git knows about one working tree."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from bethink_support.caches import StatCache
from bethink_support.git import LARGEST_CODE_FILE, Location, read_text, run_git, storable

_TRUNKS = ("main", "master", "trunk", "develop")
# In a larger tree, a first edit to a file can go unnoticed by `changes` for this long.
_WATCHED_FILES = 200
_STATUS_SECONDS = 2
_GIT_SECONDS = 20
_BYTES_AT_ONCE = 8 * 2**20
_REFLOG_READ = 1_000_000
_SUBMODULE_MODE = "160000"
_SKIPPED_TAG = "S"
_CHECKOUT = re.compile(r"(?m)^([0-9a-f]{40,64}) \w+ .* (\d+) \S+\tcheckout: moving from (\S+) to ")
_AMENDMENT = re.compile(r"(?m)^([0-9a-f]{40,64}) ([0-9a-f]{40,64}) [^\t\n]*\tcommit \(amend\)")
_CREATION = re.compile(r"0{40,64} \w+ [^\t\n]* (\d{1,12}) \S+\t")


class Head(NamedTuple):
    branch: str | None
    # None before the first commit.
    commit: str | None


class Refs(NamedTuple):
    # For each branch's name, where it stands here and on the remotes.
    tips: dict[str, list[str]]
    trunk: str | None


class Reflog(NamedTuple):
    """What the worktrees' logs recall, which outlasts a branch."""

    # For each branch's name, where it stood each time that a worktree left it; the latest first.
    positions: dict[str, list[str]]
    # For each commit that was amended, the one that took its place.
    amended: dict[str, str]


class Changes(NamedTuple):
    """How the working tree differs from HEAD."""

    tracked: list[str]
    # Untracked, or added to the index.
    new: list[str]
    renamed: dict[str, str]

    @property
    def paths(self) -> list[str]:
        return sorted({*self.tracked, *self.new})


class Omitted(NamedTuple):
    """What the index lists, and the working tree need not hold."""

    # The files that a sparse checkout leaves out, and their folders.
    sparse: set[str]
    submodules: set[str]


class Repository:
    def __init__(self, location: Location) -> None:
        assert location.git_dir
        self.location = location
        self.git_dir = location.git_dir
        self._common = location.common_dir
        tables = [folder / "reftable/tables.list" for folder in (self._common, self.git_dir)]
        self._packed_refs = [self._common / "packed-refs", *tables]

        self.head = StatCache(self._read_head).get
        self.refs = StatCache(self._read_refs).get
        self.reflog = StatCache(self._read_reflog).get
        self.tracked = StatCache(self._read_tracked).get
        self.omitted = StatCache(self._read_omitted).get
        self.changes = StatCache(self._read_changes, _STATUS_SECONDS).get

    def run(
        self,
        *arguments: str,
        stdin: Iterable[str] = (),
        ok: tuple[int, ...] = (0,),
        seconds: float = _GIT_SECONDS,
    ) -> str:
        """Put a stored name on stdin, or through `literally`; never bare among the arguments."""
        lines = os.fsencode("".join(f"{line}\n" for line in stdin))
        output = run_git(self.location.root, *arguments, stdin=lines, ok=ok, seconds=seconds)
        return os.fsdecode(output)

    def changes_now(self) -> Changes:
        """Unlike `changes`, never a moment late."""
        return self._read_changes()[0]

    @property
    def is_shallow(self) -> bool:
        return (self._common / "shallow").exists()

    @property
    def is_rebasing(self) -> bool:
        return any((self.git_dir / name).is_dir() for name in ("rebase-merge", "rebase-apply"))

    def blobs(self, names: Sequence[str]) -> list[bytes | None]:
        """The content of each blob id or `commit:path`; None if it is missing or too large."""
        return list(self.each_blob(names))

    def each_blob(self, names: Sequence[str]) -> Iterator[bytes | None]:
        """As `blobs`, but it holds only a few megabytes at a time."""
        asked = [name if name.isprintable() else "" for name in names]
        listed = self.run("cat-file", "--batch-check=%(objectsize)", stdin=asked) if names else ""
        group, room = list[str](), _BYTES_AT_ONCE

        for name, size in zip(asked, listed.splitlines(), strict=True):
            fits = size.isdigit() and int(size) <= LARGEST_CODE_FILE
            group.append(name if fits else "")
            if fits and (room := room - int(size)) < 0:
                yield from self._read_blobs(group)
                group, room = [], _BYTES_AT_ONCE

        yield from self._read_blobs(group) if group else ()

    def present(self, objects: Iterable[str]) -> set[str]:
        lines = self.run("cat-file", "--batch-check=%(objectname)", stdin=objects).splitlines()
        return {line for line in lines if " " not in line}

    def previous_head(self) -> Head | None:
        """What this worktree had checked out before its last switch."""
        for commit, _, branch in _CHECKOUT.findall(_end_of(self.git_dir / "logs/HEAD"))[-1:]:
            return Head(None if branch == commit else branch, commit)

        return None

    def created(self, branch: str | None) -> int | None:
        """When this clone made the branch that now has this name, if its log still says."""
        if branch not in self.refs().tips:  # so a stored name is never taken for a path
            return None

        found = _CREATION.match(read_text(self._common / f"logs/refs/heads/{branch}"))
        return int(found[1]) if found else None

    def rev_list(self, tips: Collection[str], without: Iterable[str], *options: str) -> list[str]:
        """The commits that lead to the tips, and to none of the others."""
        revisions = [*tips, *(f"^{commit}" for commit in without)]
        return self.run("rev-list", *options, "--stdin", stdin=revisions).split() if tips else []

    def merge_base(self, commit: str, *others: str) -> str | None:
        return self.run("merge-base", commit, *others, ok=(0, 1)).strip() or None

    def _read_blobs(self, names: list[str]) -> Iterator[bytes | None]:
        lines, root = os.fsencode("".join(f"{name}\n" for name in names)), self.location.root
        output = run_git(root, "cat-file", "--batch", stdin=lines, seconds=_GIT_SECONDS)
        place = 0

        for _ in names:
            end = output.index(b"\n", place)
            *_, kind, size = [b"", b"", *output[place:end].split()]
            place, is_blob = end + 1, kind == b"blob" and size.isdigit()
            yield output[place : place + int(size)] if is_blob else None
            place += int(size) + 1 if size.isdigit() else 0

    def _read_head(self) -> tuple[Head, list[Path]]:
        branch = self.location.branch
        commit = self.run("rev-parse", "--verify", "--quiet", "HEAD", ok=(0, 1)).strip() or None

        if (self._common / "reftable").is_dir():
            branch = self.run("branch", "--show-current").strip() or branch

        own_ref = self._common / "refs/heads" / (branch or "")
        watched = [self.git_dir / name for name in ("HEAD", "rebase-merge", "rebase-apply")]
        return Head(branch, commit), [*watched, own_ref, *self._packed_refs]

    def _read_refs(self) -> tuple[Refs, list[Path]]:
        kinds = ("refs/heads", "refs/remotes")
        listed = self.run("for-each-ref", "--format=%(objectname) %(refname) %(symref)", *kinds)
        tips: dict[str, list[str]] = {}
        trunks = list(_TRUNKS)

        for line in storable(listed).split("\n")[:-1]:
            commit, ref, leads_to = line.split(" ")
            if leads_to:
                trunks.insert(0, _branch_of(leads_to))
            else:
                tips.setdefault(_branch_of(ref), []).append(commit)

        # Git replaces a ref's file, which changes its folder.
        folders = [Path(top) for kind in kinds for top, _, _ in os.walk(self._common / kind)]
        trunk = next((name for name in trunks if name in tips), None)
        return Refs(tips, trunk), [self._common / "refs", *folders, *self._packed_refs]

    def _read_reflog(self) -> tuple[Reflog, list[Path]]:
        worktrees = self._common / "worktrees"
        logs = [folder / "logs/HEAD" for folder in (self._common, *worktrees.glob("*"))]
        text = "\n".join(map(_end_of, logs))
        reflog = Reflog({}, dict(_AMENDMENT.findall(text)))

        for commit, _, branch in sorted(_CHECKOUT.findall(text), key=lambda s: int(s[1]))[::-1]:
            reflog.positions.setdefault(branch, []).append(commit)

        return reflog, [worktrees, *logs]

    def _read_tracked(self) -> tuple[list[str], list[Path]]:
        return self.run("ls-files", "-z").split("\0")[:-1], [self.git_dir / "index"]

    def _read_omitted(self) -> tuple[Omitted, list[Path]]:
        omitted = Omitted(set(), set())

        for entry in self.run("ls-files", "-z", "-t", "--stage").split("\0")[:-1]:
            details, _, path = entry.partition("\t")
            tag, mode, *_ = details.split()
            if mode == _SUBMODULE_MODE:
                omitted.submodules.add(path)

            while tag == _SKIPPED_TAG and path and path not in omitted.sparse:
                omitted.sparse.add(path)
                path = os.path.dirname(path)

        return omitted, [self.git_dir / "index"]

    def _read_changes(self) -> tuple[Changes, list[str]]:
        options = ("--porcelain", "-z", "-uall", "--renames", "--ignore-submodules=dirty")
        entries = iter(self.run("status", *options).split("\0")[:-1])
        changes = Changes([], [], {})

        for entry in entries:
            state, path = entry[:2], entry[3:]
            if "R" in state or "C" in state:
                origin = next(entries)
                if "R" in state:
                    changes.renamed[origin] = path

            if state != "??":
                changes.tracked.append(path)
            if set(state) & set("?ARC"):
                changes.new.append(path)

        changes.tracked.extend(changes.renamed)
        files = [*islice(changes.paths, _WATCHED_FILES), *self.tracked()[:_WATCHED_FILES]]
        folders = {os.path.dirname(path) for path in files}
        inside = [os.path.join(self.location.root, path) for path in {"", *files, *folders}]

        return changes, [*inside, *(f"{self.git_dir}/{n}" for n in ("index", "HEAD", "logs/HEAD"))]


def literal_pathspecs(paths: Iterable[str]) -> list[str]:
    """The end of a command line, where a path can be no option, revision or pattern."""
    return ["--", *(f":(literal){path}" for path in paths)]


def _end_of(log: Path) -> str:
    return storable(read_text(log)[-_REFLOG_READ:])


def _branch_of(ref: str) -> str:
    return ref.split("/", 2 if ref.startswith("refs/heads/") else 3)[-1]
