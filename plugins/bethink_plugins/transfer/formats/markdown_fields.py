"""Makes a memory's fields of a Markdown file's name and properties."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from bethink_plugins.transfer.formats.markdown_properties import Properties, texts, words
from bethink_plugins.transfer.formats.markdown_walk import shown
from bethink_plugins.transfer.formats.values import as_list, as_name, as_tags, as_time, present
from bethink_support.files.markdown_syntax import WIKILINK, split_target

_DAY = re.compile(r"(\d{4})[-_](\d\d)[-_](\d\d)")
# Besides ISO 8601. None of them can be read in two ways.
_DATE_FORMATS = [
    day + time
    for day in ("%Y/%m/%d", "%Y-%m-%d", "%B %d %Y", "%b %d %Y", "%d %B %Y", "%d %b %Y")
    for time in ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
]
# As in `Monday, March 17th 2025, 9:37 pm`, which Obsidian's linter writes.
_DATE_FILLERS = re.compile(r"^[A-Z][a-z]+day,? |(?<=\d)(?:st|nd|rd|th)\b|[,.](?= )")
_CREATED = ("created", "date", "date created", "created_at")
_MODIFIED = ("modified", "date modified", "updated")
_PLACEHOLDER = re.compile(r"\{\{|<%")
_LONGEST_TYPE = 100
_YES = ("true", "yes", "on", "1")


class FileFields:
    def __init__(self, path: Path, properties: Properties) -> None:
        self._path, self._properties = path, properties
        self._own = own = {name.lower(): v for name, v in reversed(properties.values.items())}
        # Claude Code keeps some of its fields there.
        self._nested = own["metadata"] if isinstance(own.get("metadata"), dict) else {}

        # An agent's MEMORY.md and daily files hold many things, a heading each.
        self.is_a_log = path.name == "MEMORY.md" or bool(
            re.fullmatch(r"\d{4}-\d\d-\d\d", path.stem)
        )
        self.stem = as_name(shown(Path(path.stem))) or shown(Path(path.name))
        self.title = self._text("title") or self._text("summary") or self._text("description")
        self.written = _first_time(map(own.get, _CREATED))
        self.modified = _first_time([self._nested.get("modified"), *map(own.get, _MODIFIED)])

        is_claude_codes = "name" in own and "description" in own
        if (day := _DAY.match(path.stem)) and not (is_claude_codes and self.modified):
            self.written = self.written or _local_time("-".join(day.groups()))

    def of_a_part(self) -> dict[str, Any]:
        """What a file's facts and sections share with its main memory."""
        is_nameless = self.is_a_log or "id" in self._own
        private = "".join(texts(self._own.get("private"))).strip().lower()

        return {
            "eventType": _plain_type(self._own.get("type") or self._nested.get("type")),
            "summary": self._text("title") or (None if is_nameless else self.stem),
            "tags": _tags(self._own.get("tags")),
            "metadata": {},
            "timestamp": self.written or self.modified or as_time(self._path.stat().st_mtime),
            "private": self._properties.is_private or private in _YES,
            "source": as_name(shown(Path(self._path.name))),
        }

    def of_the_whole(self) -> dict[str, Any]:
        fields = self.of_a_part()
        fields["summary"] = self.title or fields["summary"]

        # A property stays in the metadata, which is searched too, unless a field says all of it.
        places = {"title": "summary", "summary": "summary", "type": "eventType", "tags": "tags"}
        metadata = dict(self._properties.values)
        for name, place in places.items():
            value = metadata.get(name)
            is_flat = not any(isinstance(each, dict | list) for each in as_list(value))
            if is_flat and words(value) <= words(fields[place]):
                metadata.pop(name, None)

        for name in ("private", "system"):
            if "".join(texts(metadata.get(name))).lower() in (*_YES, "false"):
                del metadata[name]
        if isinstance(created := metadata.get("created"), str | int) and _local_time(created):
            del metadata["created"]

        return fields | {"metadata": present(metadata)}

    def in_place_of_a_body(self) -> str:
        lines = [self.title or self.stem]

        for name, value in self._properties.values.items():
            listed = ", ".join(t for t in texts(value) if not _PLACEHOLDER.match(t))
            if listed and listed != lines[0] and name not in ("id", "permalink", "private", "#"):
                lines.append(f"{name}: {_without_brackets(listed)}")

        return "\n".join(lines)

    def names(self) -> Iterator[str]:
        """By which a link can mean the file, besides its path."""
        for name in ("permalink", "title", "name"):
            yield from texts(self._own.get(name))
        for name in ("aliases", "alias"):
            yield from map(_without_brackets, as_tags(self._own.get(name)))

    @property
    def short_permalink(self) -> str:
        """basic-memory starts a permalink with its project's name, which a link may leave out."""
        return "".join(texts(self._own.get("permalink"))).partition("/")[2]

    @property
    def has_an_unclear_date(self) -> bool:
        return not (self.written or self.modified) and any(map(self._text, _CREATED + _MODIFIED))

    def _text(self, name: str) -> str | None:
        text = ", ".join(texts(self._own.get(name)))
        return None if _PLACEHOLDER.match(text) else as_name(_without_brackets(text))


def _without_brackets(text: str) -> str:
    return WIKILINK.sub(r"\1", text)


def _plain_type(value: Any) -> str:
    """The first that is named."""
    for each in value if isinstance(value, list) else [value]:
        if not isinstance(each, str) or _PLACEHOLDER.search(each):
            continue

        link = WIKILINK.search(each)
        name = as_name(split_target(link[1])[0].rpartition("/")[2] if link else each) or ""
        if len(name) <= _LONGEST_TYPE and any(map(str.isalpha, name)):
            return name

    return "note"


def _tags(value: Any) -> list[str]:
    """Of a list, of `a, b` or of `#a #b`."""
    listed = re.split(r",|(?<=\s)#", value) if isinstance(value, str) else texts(value)
    return as_tags([_without_brackets(tag) for tag in listed if not _PLACEHOLDER.search(tag)])


def _first_time(values: Iterable[Any]) -> str | None:
    return next(filter(None, map(_local_time, values)), None)


def _local_time(value: Any) -> str | None:
    """People write dates in their own time zone."""
    text = _without_brackets(next(texts(value), "")).strip()
    if not text:
        return None

    with suppress(ValueError, OverflowError, OSError):
        moment = datetime.fromisoformat(text)
        return as_time((moment if moment.tzinfo else moment.astimezone()).isoformat())

    plain = _DATE_FILLERS.sub("", text)
    for form in _DATE_FORMATS:
        with suppress(ValueError, OverflowError, OSError):
            return as_time(datetime.strptime(plain, form).astimezone().isoformat())

    return as_time(text)
