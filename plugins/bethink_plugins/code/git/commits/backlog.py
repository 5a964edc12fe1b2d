"""The commits that are still to be stored. Worker processes read a long history ahead.

Parsing holds the interpreter's lock, so in the server it would delay every prompt.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import cycle, islice

from bethink.errors import UnavailableError
from bethink_plugins.code.git.commits.captures import CommitReader, ReadCommit
from bethink_plugins.code.git.contexts import TreeContext

_WORKER = [sys.executable, "-P", "-m", "bethink_plugins.code.git.commits.worker"]
# The first is small, so that the newest commits are soon found. If that is all, it needs no worker.
_FIRST_BATCH, _BATCH = 20, 100
_MOST_WORKERS = 4


class Backlog:
    def __init__(self, context: TreeContext, ids: list[str], off_trunk: set[str]) -> None:
        self.remaining = len(ids)
        self._workers = ExitStack()
        self._commits = self._read(context, ids, off_trunk)

    def take(self, limit: int) -> list[ReadCommit]:
        commits = list(islice(self._commits, limit))
        self.remaining -= len(commits)
        return commits

    def close(self) -> None:
        self._workers.close()

    def _read(
        self, context: TreeContext, ids: list[str], off_trunk: set[str]
    ) -> Iterator[ReadCommit]:
        if len(ids) <= _FIRST_BATCH:
            yield from CommitReader(context).read(ids, off_trunk)
            return

        later = (ids[start : start + _BATCH] for start in range(_FIRST_BATCH, len(ids), _BATCH))
        batches = [ids[:_FIRST_BATCH], *later]
        count = min(len(batches), os.cpu_count() or 1, _MOST_WORKERS)
        workers = [self._start() for _ in range(count)]

        for place, worker in enumerate(workers):
            assert worker.stdin
            with suppress(BrokenPipeError), worker.stdin:  # its answer tells if it has ended
                pickle.dump((context.tree.location, batches[place::count], off_trunk), worker.stdin)

        for worker in islice(cycle(workers), len(batches)):
            yield from _answer(worker)

    def _start(self) -> subprocess.Popen[bytes]:
        worker = subprocess.Popen(_WORKER, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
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
