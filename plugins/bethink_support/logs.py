"""The log file in the home, which the server and in-process clients share."""

import json
import logging
import os
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from io import TextIOWrapper
from logging.handlers import WatchedFileHandler
from pathlib import Path

from bethink.errors import StorageError
from bethink.paths import open_private
from bethink_support.secrets import redact

LOGGERS = ("bethink", "bethink_support", "bethink_plugins", "bethink_adapters", "uvicorn")

_ROTATE_BYTES = 5_000_000


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created)
            .astimezone()
            .isoformat("T", "milliseconds"),
            "level": record.levelname,
            "pid": record.process,
            "logger": record.name,
            "message": redact(record.getMessage())[0],
        }

        # An unexpected error's own words may quote a memory, so only its type and place are kept.
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__)
            entry["error"] = type(error).__name__
            entry["trace"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]

        return json.dumps(entry)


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

    handler.setFormatter(JsonLines())
    handler.addFilter(_first_time_in(path))
    loggers = [logging.getLogger(name) for name in LOGGERS]

    for logger in loggers:
        logger.addHandler(handler)
        if logger.level == logging.NOTSET:
            logger.setLevel(logging.WARNING if logger.name == "uvicorn" else logging.INFO)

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
