"""Finds a format's records in a JSON file, whatever lists and objects have been put around them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from bethink import Skipped
from bethink.contracts.transfer import Tally
from bethink_plugins.transfer.formats.unmapped import left_out_warning
from bethink_plugins.transfer.formats.values import strings_in, without
from bethink_support.files import text_files
from bethink_support.files.json_values import CUT_SHORT, Comment, Damage, Value, pieces
from bethink_support.files.markdown_syntax import SUFFIXES

LARGEST_FILE = 256 * 2**20
# Enough of a larger file to tell whose it is.
_SAMPLE = 2**20
# Deeper down, records are part of something else, such as a tool call in a chat.
_DEEPEST = 4
_LARGEST_EMPTY_EXPORT = 1000
_PAGING = ("count", "total", "next", "previous")


class Item(NamedTuple):
    """A record, or whatever else stands among the records."""

    place: str
    value: Any
    # The field whose list holds it.
    section: str = ""
    # Its key, if an object stands for that list.
    key: str = ""


class Envelope(NamedTuple):
    """The other fields of an object around lists of records."""

    fields: dict[str, Any]


@dataclass(frozen=True)
class JsonFormat:
    # The fields that hold lists of records.
    sections: tuple[str, ...]
    # Given an object and its section. It must be true of no other program's data.
    is_record: Callable[[dict[str, Any], str], bool]
    # Every file that has records has one of these fields, so most others need no parsing.
    fields: tuple[str, ...]

    def recognises(self, path: Path) -> bool:
        if not path.is_file() or path.suffix.lower() in SUFFIXES:
            return False
        if "\0" in text_files.head_of(path, 100):  # a database or an archive can hold JSON
            return False

        size = path.stat().st_size
        text = text_files.head_of(path, size if size <= LARGEST_FILE else _SAMPLE)
        has_field = any(re.search(rf"""{name}["']?\s*+:""", text) for name in self.fields)
        if not has_field and len(text) > _LARGEST_EMPTY_EXPORT:
            return False

        kinds_found = set()
        for piece in pieces(text):
            if isinstance(piece, Damage):
                kinds_found.add("damage")

            for found in self._walk("", piece) if isinstance(piece, Value) else ():
                if isinstance(found, Item) and self._is_record(found.value, found.section):
                    return True
                is_bare = isinstance(found, Envelope) and not without(found.fields, *_PAGING)
                kinds_found.add("empty export" if is_bare else "other")

        return kinds_found == {"empty export"}

    def read(self, path: Path) -> Iterator[Item | Envelope | Skipped | Tally]:
        """An envelope's text has been reported, apart from its fields for paging."""
        if path.stat().st_size > LARGEST_FILE:
            yield Skipped(str(path), "It is over 256 MiB; split it into smaller files")
            return

        text, error = _readable_part(path)
        comments: list[str] = []
        left_out: dict[str, None] = {}

        for piece in pieces(text):
            if isinstance(piece, Comment):
                comments.append(str(piece.line))
            elif isinstance(piece, Damage):
                if not (error and piece.cause == CUT_SHORT):
                    yield _skipped(path, piece)
            else:
                for found in self._walk(f"{path}:{piece.line}", piece):
                    if isinstance(found, Envelope):
                        left_out |= dict.fromkeys(_fields_with_text(found))
                    yield found

        yield from left_out_warning(path, "the comments on these lines", comments)
        yield from left_out_warning(path, "these fields beside the records", list(left_out))
        if error:
            raise error

    def _walk(self, place: str, piece: Value) -> Iterator[Item | Envelope]:
        if not piece.is_fragment:
            yield from self._contents(Item(place, piece.value), 0)
        elif self._is_record(piece.value, ""):
            yield Item(place, piece.value)

    def _contents(self, item: Item, depth: int) -> Iterator[Item | Envelope]:
        place, value, section, _ = item

        if isinstance(value, list) and depth <= _DEEPEST:
            for number, inner in enumerate(value, 1):
                yield from self._contents(
                    Item(f"{place}, item {number}", inner, section), depth + 1
                )
        elif sections := self._sections_of(value, section, depth):
            yield Envelope(without(value, *sections))
            for name in sections:
                inner, within = value[name], f"{place}, {name[:100]}"
                if name in self.sections and _is_map(inner):
                    yield from (Item(f"{within}, {k[:100]}", v, name, k) for k, v in inner.items())
                else:
                    yield from self._contents(Item(within, inner, name), depth + 1)
        else:
            yield item

    def _sections_of(self, value: Any, section: str, depth: int) -> list[str]:
        """Empty unless the value is an envelope."""
        if not isinstance(value, dict) or depth >= _DEEPEST or self._is_record(value, section):
            return []

        own = {
            name
            for name in self.sections
            if isinstance(value.get(name), list) or _is_map(value.get(name))
        }
        # An object with a type is some other record, such as a transcript's line.
        if not own and ("type" in value or "role" in value):
            return []

        holding = own | {n for n, v in value.items() if self._holds_records(v, n, depth + 1)}
        return [n for n, v in value.items() if n in holding or (holding and _lists_objects(v))]

    def _holds_records(self, value: Any, section: str, depth: int) -> bool:
        if not isinstance(value, list):
            return bool(self._sections_of(value, section, depth))

        return any(
            self._is_record(inner, section) or self._sections_of(inner, section, depth + 1)
            for inner in value
        )

    def _is_record(self, value: Any, section: str) -> bool:
        return isinstance(value, dict) and self.is_record(value, section)


def _readable_part(path: Path) -> tuple[str, text_files.UnreadableError | None]:
    """Up to the first bytes that are not Unicode. In a file that was cut, those are the last."""
    data = path.read_bytes()
    try:
        return text_files.decode(data)[0], None
    except text_files.UnreadableError as error:
        text, _, rest = text_files.decode(data, "replace")[0].partition("\ufffd")
        return text, error if rest else None


def _skipped(path: Path, damage: Damage) -> Skipped:
    if damage.cause == CUT_SHORT:
        reason = f"It is cut short in line {damage.line}, and the rest is missing; save it again"
        return Skipped(str(path), reason)

    lost = "The rest is not read;" if damage.is_final else "If it holds a record,"
    reason = f"It is no valid JSON: {damage.cause}. {lost} mend it and import again"
    return Skipped(str(path) if damage.is_final else f"{path}:{damage.line}", reason)


def _fields_with_text(envelope: Envelope) -> list[str]:
    return [name for name, v in without(envelope.fields, *_PAGING).items() if any(strings_in(v))]


def _is_map(value: Any) -> bool:
    return isinstance(value, dict) and {type(inner) for inner in value.values()} == {dict}


def _lists_objects(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(inner, dict) for inner in value)
