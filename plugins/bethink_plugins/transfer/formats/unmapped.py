"""Keeps or reports what a source has, and a memory has no field for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bethink.contracts.transfer import Tally
from bethink_plugins.transfer.formats.values import as_text, as_time, present, strings_in, without
from bethink_support.listing import first_few

_SEARCHED = ("content", "summary", "value", "tags", "key", "eventType")
_WORD = re.compile(r"\w+")
# In characters. A memory's metadata may take 256 KiB, and its value far more.
_LARGEST_METADATA_FIELD = 2**15
_MOST_NAMED = 20


def with_unmapped(fields: dict[str, Any], record: dict[str, Any]) -> dict[str, Any]:
    """Puts each field of the record that has words which a search would miss into `value`."""
    texts = set(strings_in([fields.get(name) for name in _SEARCHED]))
    words = {word for text in texts for word in _WORD.findall(text)}

    def is_missed(text: str) -> bool:
        return not (text in texts or words.issuperset(_WORD.findall(text)) or as_time(text))

    unmapped = {n: value for n, value in record.items() if any(map(is_missed, strings_in(value)))}

    metadata = fields.get("metadata") or {}
    if large := {n: v for n, v in metadata.items() if len(as_text(v)) > _LARGEST_METADATA_FIELD}:
        fields = fields | {"metadata": without(metadata, *large)}

    if not (large or unmapped):
        return fields

    return fields | {"value": present({"value": fields.get("value")}) | large | unmapped}


@dataclass(eq=False)
class Dates:
    """Reads records' dates, and says at the end which could not be read."""

    _unreadable: list[str] = field(default_factory=list)

    def read(self, place: str, date: object) -> str | None:
        if not (timestamp := as_time(date)) and date:
            self._unreadable.append(place)

        return timestamp

    def warnings(self) -> Iterator[Tally]:
        if self._unreadable:
            warning = (
                f"{len(self._unreadable):,} of the dates could not be read, so those memories are"
                " dated by their import. Write them as 2026-01-31T09:00:00Z, and import again."
                f" The first is at {self._unreadable[0]}"
            )
            yield Tally(warnings=[warning])


def left_out_warning(path: Path, what: str, names: Sequence[str]) -> Iterator[Tally]:
    if names:
        listed = first_few([name[:100] for name in names], _MOST_NAMED)
        yield Tally(warnings=[f"{path}: {what} are left out: {listed}"])
