"""The commits that are still to be stored. Worker processes read a long history ahead.

Parsing holds the interpreter's lock, so in the server it would delay every prompt.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import cycle, islice, pairwise
from tempfile import TemporaryDirectory

from bethink.errors import UnavailableError
from bethink_plugins.code.git.commits.captures import CommitReader, ReadCommit
from bethink_plugins.code.git.contexts import TreeContext

_WORKER = [sys.executable, "-P", "-m", "bethink_plugins.code.git.commits.worker"]
_FEW, _BATCH = 20, 100
_MOST_WORKERS = 4


class Backlog:
    def __init__(self, context: TreeContext, ids: list[str], off_trunk: set[str]) -> None:
        self.remaining = len(ids)
        self._keys: set[str | None] = set()
        self._workers = ExitStack()
        self._commits = self._read(context, ids, off_trunk)

    def take(self, limit: int) -> list[ReadCommit]:
        commits = list(islice(self._commits, limit))
        self.remaining -= len(commits)
        return list(map(self._unless_repeated, commits))

    def close(self) -> None:
        self._workers.close()

    def _unless_repeated(self, commit: ReadCommit) -> ReadCommit:
        """A commit that was applied again has the same key, and must not replace the later one."""
        key = commit.capture.key if commit.capture else None
        is_new = key not in self._keys
        self._keys.add(key)
        return commit if is_new else commit._replace(capture=None)

    def _read(
        self, context: TreeContext, ids: list[str], off_trunk: set[str]
    ) -> Iterator[ReadCommit]:
        if len(ids) <= _FEW:
            yield from CommitReader(context).read(ids, off_trunk)
            return

        # The workers share the newest hundred, so that those are soon found.
        edges = [0, _BATCH // 2, *range(_BATCH, len(ids) + _BATCH, _BATCH)]
        batches = [ids[start:stop] for start, stop in pairwise(edges) if start < len(ids)]
        count = min(len(batches), os.cpu_count() or 1, _MOST_WORKERS)
        # A worker that is killed cannot remove the folders that it makes for git.
        temporary = self._workers.enter_context(
            TemporaryDirectory(prefix="bethink-index-", ignore_cleanup_errors=True)
        )
        workers = [self._start(os.environ | {"TMPDIR": temporary}) for _ in range(count)]

        for place, worker in enumerate(workers):
            assert worker.stdin
            with suppress(BrokenPipeError), worker.stdin:  # its answer tells if it has ended
                pickle.dump((context.tree.location, batches[place::count], off_trunk), worker.stdin)

        for worker in islice(cycle(workers), len(batches)):
            yield from _answer(worker)

    def _start(self, environment: dict[str, str]) -> subprocess.Popen[bytes]:
        worker = subprocess.Popen(
            _WORKER, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        )
        self._workers.enter_context(worker)
        self._workers.callback(worker.kill)
        return worker


def _answer(worker: subprocess.Popen[bytes]) -> list[ReadCommit]:
    assert worker.stdout
    try:
        answer: list[ReadCommit] | Exception = pickle.load(worker.stdout)
    except (EOFError, pickle.UnpicklingError):
        raise UnavailableError(
            f"The process that reads commits ended with status {worker.wait()}."
            " Run the command again to go on"
        ) from None

    if isinstance(answer, Exception):
        raise answer

    return answer
