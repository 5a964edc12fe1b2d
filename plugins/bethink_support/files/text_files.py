"""Text files: UTF-8, or UTF-16 with a byte order mark. No other encoding is guessed."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple, TextIO

import webencodings

LARGEST_FILE = 10 * 1024 * 1024
NOT_UNICODE = "it is not Unicode text; save it as UTF-8"
BINARY = "it is binary, or in an unsupported encoding; save it as UTF-8"

_FRONT_MATTER = re.compile(r"\n*---[ \t]*\n((?:.*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_PRIVATE = re.compile(
    r"""(?im)^["']?private["']?[ \t]*:[ \t]*["']?(?:true|yes|on|1)["']?[ \t]*(?:#.*)?$"""
)


class UnreadableError(Exception):
    """The message says why, without the file's name."""


class TextFormat(NamedTuple):
    """How a file is written, so that a rewrite can keep it so."""

    encoding: str = "utf-8"
    byte_order_mark: bytes = b""
    line_end: str = "\n"

    def encode(self, text: str) -> bytes:
        """Without the byte order mark, as for appending."""
        return text.replace("\n", self.line_end).encode(self.encoding)

    def whole_file(self, text: str) -> bytes:
        return self.byte_order_mark + self.encode(text)


def decode(data: bytes, errors: str = "strict") -> tuple[str, TextFormat]:
    """Line ends become line feeds. Text that will be stored must be decoded strictly."""
    try:
        text, encoding = webencodings.decode(data, "utf-8", errors)
    except UnicodeDecodeError as error:
        raise UnreadableError(NOT_UNICODE) from error

    mark = "\ufeff".encode(encoding.name)
    line_end = "\r\n" if "\r" in text and "\r\n" in text else "\n"
    return with_line_feeds(text), TextFormat(
        encoding.name, mark if data.startswith(mark) else b"", line_end
    )


def with_line_feeds(text: str) -> str:
    # A search for one character is many times faster than one for two.
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read(path: Path) -> tuple[str, TextFormat]:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise UnreadableError("it is over 10 MiB")
        text, text_format = decode(path.read_bytes())
    except OSError as error:
        raise UnreadableError(str(error.strerror).lower()) from error

    if "\0" in text:
        raise UnreadableError(BINARY)

    return text, text_format


@contextmanager
def streamed(path: Path) -> Iterator[TextIO]:
    """For a file of any size. It raises UnreadableError on reaching bytes that are not Unicode."""
    with path.open("rb") as file:
        _, text_format = decode(file.read(4), "ignore")
        file.seek(len(text_format.byte_order_mark))

        try:
            yield io.TextIOWrapper(file, text_format.encoding)
        except UnicodeDecodeError as error:
            raise UnreadableError(NOT_UNICODE) from error


def numbered_lines(path: Path, longest: int) -> Iterator[tuple[int, str | None]]:
    """Those that are not blank. None stands for one that is too long."""
    with streamed(path) as file:
        for number, line in enumerate(iter(partial(file.readline, longest + 1), ""), 1):
            if len(line) > longest:
                while line and not line.endswith("\n"):
                    line = file.readline(2**20)
                yield number, None
            elif not line.isspace():
                yield number, line


def head_of(path: Path, size: int = 131_072) -> str:
    """The first bytes as text, only to recognise a format by. The cut may split a character."""
    with path.open("rb") as file:
        return decode(file.read(size), "replace")[0].lstrip()


def split_front_matter(text: str, key: str = r"[^\s:]+") -> tuple[str | None, str]:
    """The YAML between the rules, if there is any, and the rest."""
    found = _FRONT_MATTER.match(text)
    # Without a key, it is text between two rules.
    if found and (not found[1] or re.search(f"(?m)^{key}:", found[1])):
        return found[1], text[found.end() :]

    return None, text


def is_marked_private(front_matter: str | None) -> bool:
    """Without a parser, so that a mistake on another line publishes nothing."""
    return bool(_PRIVATE.search(front_matter or ""))
