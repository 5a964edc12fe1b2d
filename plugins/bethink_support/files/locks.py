"""Locks that hold against other threads and other processes, and end with their process."""

from pathlib import Path

from filelock import BaseFileLock, FileLock


def file_lock(path: Path, timeout: float = -1) -> BaseFileLock:
    """Enter it in a `with`. Unless the timeout is negative, that may raise `filelock.Timeout`."""
    path.parent.stat()  # filelock would make a deleted home again, and readable by all
    # Preserving the file rules out filelock's soft lock, which a killed process would leave held.
    return FileLock(
        path, timeout, mode=0o600, thread_local=False, poll_interval=0.005, preserve_lock_file=True
    )
