"""Text files as people save them."""

import codecs
import fcntl
import io
import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, TextIO

LARGEST_FILE = 10 * 1024 * 1024

_MARKS = [
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
]
_FRONT_MATTER = re.compile(r"\n*---[ \t]*\n((?:.*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_STRAY_BYTES = re.compile("[\udc80-\udcff]+")


class UnreadableError(Exception):
    """The message says why, without the file's name."""


class Form(NamedTuple):
    """How a file is written, so that a rewrite can keep it so."""

    encoding: str = "utf-8"
    mark: bytes = b""
    line_end: str = "\n"

    def encode(self, text: str) -> bytes:
        """Without the mark. It raises UnicodeEncodeError for what the encoding lacks."""
        return text.replace("\n", self.line_end).encode(self.encoding)

    def whole_file(self, text: str) -> bytes:
        try:
            return self.mark + self.encode(text)
        except UnicodeEncodeError:
            return Form(line_end=self.line_end).encode(text)


def decode(data: bytes, errors: str = "strict") -> tuple[str, Form]:
    """By its byte order mark, else as UTF-8, else as Windows-1252. Line ends become line feeds."""
    mark, encoding = _mark_of(data)

    try:
        text = data[len(mark) :].decode(encoding)
    except UnicodeDecodeError:
        body = data[len(mark) :]
        if encoding == "utf-8" and not body.decode(errors="ignore").isascii():
            text = _STRAY_BYTES.sub(
                partial(_as_windows, errors), body.decode(errors="surrogateescape")
            )
        else:
            encoding = encoding if mark else "cp1252"
            text = body.decode(encoding, errors)

    return with_line_feeds(text), Form(encoding, mark, "\r\n" if "\r\n" in text else "\n")


def decode_unicode(data: bytes) -> str:
    """By its byte order mark, else as UTF-8. It guesses nothing, and leaves line ends alone."""
    mark, encoding = _mark_of(data)
    return data[len(mark) :].decode(encoding)


def _mark_of(data: bytes) -> tuple[bytes, str]:
    return next((pair for pair in _MARKS if data.startswith(pair[0])), (b"", "utf-8"))


def _as_windows(errors: str, stray: re.Match[str]) -> str:
    """In UTF-8 that has had something pasted into it."""
    return stray[0].encode(errors="surrogateescape").decode("cp1252", errors)


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read(path: Path) -> tuple[str, Form]:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise UnreadableError("it is over 10 MiB")
        text, form = decode(path.read_bytes())
    except OSError as error:
        raise UnreadableError(str(error.strerror).lower()) from error
    except UnicodeDecodeError as error:
        raise UnreadableError("its encoding is unknown; save it as UTF-8") from error

    if "\0" in text:
        raise UnreadableError("it is binary, or UTF-16 without a byte order mark; save it as UTF-8")

    return text, form


@contextmanager
def streamed(path: Path) -> Iterator[TextIO]:
    """For a file of any size, by its byte order mark. Pass what is read through `mended`."""
    with path.open("rb") as file:
        mark, encoding = _mark_of(file.read(4))
        file.seek(len(mark))
        errors = "surrogateescape" if encoding == "utf-8" else "replace"
        yield io.TextIOWrapper(file, encoding, errors)


def mended(text: str) -> str:
    """What was no UTF-8 is taken for Windows-1252."""
    return text if text.isascii() else _STRAY_BYTES.sub(partial(_as_windows, "replace"), text)


def numbered_lines(path: Path, longest: int) -> Iterator[tuple[int, str | None]]:
    """Those that are not blank. None stands for one that is too long."""
    with streamed(path) as file:
        for number, line in enumerate(iter(partial(file.readline, longest + 1), ""), 1):
            if len(line) > longest:
                while line and not line.endswith("\n"):
                    line = file.readline(2**20)
                yield number, None
            elif not line.isspace():
                yield number, mended(line)


def head_of(path: Path, characters: int = 65_536) -> str:
    with streamed(path) as file:
        return mended(file.read(characters)).lstrip()


def split_front_matter(text: str) -> tuple[str | None, str]:
    """The YAML between the rules, if there is any, and the rest."""
    found = _FRONT_MATTER.match(text)
    # Without a key, it is text between two rules.
    if found and (not found[1] or re.search(r"(?m)^[^\s:]+:", found[1])):
        return found[1], text[found.end() :]

    return None, text


def write_atomically(path: Path, data: bytes, only_if: Callable[[], bool] = lambda: True) -> bool:
    """A link is written through, and a file keeps its mode. A new one is for its owner alone.

    `only_if` is asked at the last moment, and its answer returned.
    """
    path = Path(os.path.realpath(path))
    draft = path.with_name(f".bethink-{os.urandom(4).hex()}.tmp")

    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            with suppress(FileNotFoundError):
                os.fchmod(file.fileno(), stat.S_IMODE(path.stat().st_mode))

            file.write(data)
            file.flush()
            os.fsync(file.fileno())

        if not only_if():
            return False
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

    _flush(path.parent)
    return True


def put_in_place(draft: Path, path: Path) -> None:
    """Rename a finished file, so that a power cut leaves either all of it or what was there."""
    _flush(draft)
    draft.replace(path)
    _flush(path.parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Against other threads and other processes."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
