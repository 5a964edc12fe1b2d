"""The log file in the home, which the server and in-process clients share."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import TextIOWrapper
from logging.handlers import WatchedFileHandler
from pathlib import Path

from bethink.errors import StorageError
from bethink.places import open_private

LOGGERS = ("bethink", "bethink_plugins", "bethink_adapters")
FORMAT = "%(asctime)s %(levelname)s [%(process)d] %(name)s: %(message)s"

_ROTATE_BYTES = 5_000_000


class _SharedLogFile(WatchedFileHandler):
    """Any process may rotate the file; the others notice and reopen it."""

    def _open(self) -> TextIOWrapper:
        return open(self.baseFilename, "a", encoding="utf-8", errors="replace", opener=open_private)

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(FileNotFoundError):
            if os.path.getsize(self.baseFilename) > _ROTATE_BYTES:
                os.replace(self.baseFilename, f"{self.baseFilename}.1")

        super().emit(record)

    def reopenIfNeeded(self) -> None:  # noqa: N802
        # With the home deleted, the descriptor that is still open is the only place left.
        if os.path.isdir(os.path.dirname(self.baseFilename)):
            super().reopenIfNeeded()


@contextmanager
def log_to_file(path: Path) -> Iterator[None]:
    try:
        handler = _SharedLogFile(path)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}") from error

    handler.setFormatter(logging.Formatter(FORMAT))
    handler.addFilter(_first_time_in(path))
    loggers = [logging.getLogger(name) for name in LOGGERS]

    for logger in loggers:
        logger.addHandler(handler)
        if logger.level == logging.NOTSET:
            logger.setLevel(logging.INFO)

    try:
        yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)
        handler.close()


def _first_time_in(path: Path) -> Callable[[logging.LogRecord], bool]:
    """Several instances in one process may share a home; each record is written there once."""

    def is_new(record: logging.LogRecord) -> bool:
        written: set[Path] = record.__dict__.setdefault("written_to", set())
        new = path not in written
        written.add(path)
        return new

    return is_new
