"""Reads Bethink's own exports."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from bethink import InvalidInputError, Skipped
from bethink.contracts.transfer import FORMAT_VERSION, Incoming, IncomingRecord, Source, Tally
from bethink_plugins.transfer.import_ import old_exports
from bethink_plugins.transfer.import_.ledger import hashed
from bethink_support.files import text_files
from bethink_support.files.markdown_syntax import SUFFIXES

_FORMAT = re.compile(r'"format"\s*:\s*"bethink"')
_STARTS = ("{", "[", "```", "//", "/*", "#")
# A memory comes with its whole history.
_LONGEST_LINE = 256 * 2**20
# A message that has left its chat's window leaves nothing by which to know it again.
_TYPES_WITHOUT_ID = ("chatMessage",)


class _Line(msgspec.Struct, rename="camel"):
    type: str
    data: Any = None
    version: int = 0
    written_by: str | None = None
    user: str | None = None
    counts: dict[str, int] = {}


def recognises(path: Path) -> bool:
    head = (
        text_files.head_of(path, 4096)
        if path.is_file() and path.suffix.lower() not in SUFFIXES
        else ""
    )
    # Up to the end of the header, which holds no other object.
    header = head.partition("}")[0]

    if not (head.startswith(_STARTS) and _FORMAT.search(header) and '"header"' in header):
        return False
    if not head.startswith("{") or "\n" in header:
        raise InvalidInputError(
            f"{path}: it is an export that has been reformatted;"
            " each record must be on a line of its own, with no array, fence or comment around them"
        )

    return True


def read(source: Source) -> Iterator[Incoming]:
    seen: Counter[str] = Counter()
    promised: Counter[str] = Counter()
    injections: dict[str, list[int]] = {}
    has_ended = False

    for number, text in text_files.numbered_lines(source.path, _LONGEST_LINE):
        place = f"{source.path}:{number}"
        try:
            line = msgspec.json.decode(text or "", type=_Line)
        except (msgspec.DecodeError, RecursionError) as error:
            yield Skipped(place, f"It is no record: {error}" if text else "It is over 256 MiB")
            continue

        has_ended = line.type == "end"
        if line.type == "header":
            yield _header(source, line)
            if line.written_by in old_exports.VERSIONS_THAT_COUNTED_INJECTIONS:
                lines = text_files.numbered_lines(source.path, _LONGEST_LINE)
                injections = old_exports.injection_times(text for _, text in lines if text)
        elif has_ended:
            promised.update(line.counts)
        else:
            seen[line.type] += 1
            if line.type == "memory" and injections:
                line.data = old_exports.corrected(line.data, injections)

            identity = hashed(line.data) if line.type in _TYPES_WITHOUT_ID else None
            yield IncomingRecord(place=place, type=line.type, data=line.data, identity=identity)

    if not has_ended:
        yield Skipped(
            str(source.path),
            "It has no valid end line, so it may have been cut short",
        )
    for kind, count in (promised - seen).items():
        yield Skipped(str(source.path), f"Its end line counts {count:,} more of the type {kind}")


def _header(source: Source, line: _Line) -> Tally:
    if line.version > FORMAT_VERSION:
        raise InvalidInputError(
            f"{source.path}: it is of format {line.version}, and this version of Bethink reads"
            f" {FORMAT_VERSION}; upgrade to import it"
        )

    warning = (
        f"This export is {line.user}'s. To see its global and private memories, sessions and chats,"
        f' set user = "{line.user}" in the config'
    )
    return Tally(warnings=[warning] if line.user not in (None, source.caller.user) else [])
