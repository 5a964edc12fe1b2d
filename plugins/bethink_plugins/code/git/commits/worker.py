"""A process that reads batches of commits for a `Backlog`, and ends when nobody listens."""

import gc
import pickle
import queue
import signal
import sys
import threading

from bethink import BethinkError
from bethink_plugins.code.git.commits.captures import CommitReader
from bethink_plugins.code.git.contexts import TreeContext

# It goes on with so many while its caller is busy with the project's files.
_BATCHES_AHEAD = 10


def main() -> None:
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    # It keeps millions of tokens, which each collection would go through.
    gc.set_threshold(100_000, 50, 100)

    location, batches, off_trunk = pickle.load(sys.stdin.buffer)
    answers: queue.Queue[object] = queue.Queue(_BATCHES_AHEAD)
    threading.Thread(target=_send, args=[answers], daemon=True).start()

    try:
        reader = CommitReader(TreeContext(location, None))
        for batch in batches:
            answers.put(reader.read(batch, off_trunk))
    except BethinkError as error:
        answers.put(error)

    answers.join()


def _send(answers: "queue.Queue[object]") -> None:
    while True:
        pickle.dump(answers.get(), sys.stdout.buffer)
        sys.stdout.buffer.flush()
        answers.task_done()


if __name__ == "__main__":
    main()
