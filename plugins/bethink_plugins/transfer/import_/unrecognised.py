"""Says what a file or a folder holds, where no importer takes it."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import apsw

from bethink_support.files import text_files
from bethink_support.files.json_values import NO_OBJECT, Comment, Damage, pieces
from bethink_support.files.text_files import UnreadableError
from bethink_support.git import storable
from bethink_support.listing import first_few

SQLITE = b"SQLite format 3"

_ARCHIVES = (b"PK\3\4", b"\x1f\x8b")
_MOST_NAMED = 5
_MOST_KINDS = 12


def why_unrecognised(path: Path, formats: list[str]) -> str:
    try:
        return f"its format is none of {', '.join(formats)}; it is {_kind_of(path)}"
    except UnreadableError as error:
        return str(error)


def describe_files(files: Iterable[Path]) -> str:
    """Such as `2 .png (a.png, b.png)`, the commonest kind first."""
    kinds = defaultdict(list)
    for file in files:
        kinds[file.suffix.lower() or "other"].append(str(file))

    ordered = sorted(kinds.items(), key=lambda kind: (-len(kind[1]), kind[0]))
    return storable(
        first_few(
            [f"{len(names):,} {kind} ({first_few(names, _MOST_NAMED)})" for kind, names in ordered],
            _MOST_KINDS,
        )
    )


def _kind_of(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(len(SQLITE))

    if start == SQLITE:
        return _kind_of_database(path)
    if start.startswith(_ARCHIVES):
        raise UnreadableError("it is an archive; unpack it first")
    if path.stat().st_size > text_files.LARGEST_FILE:
        return "a file of over 10 MiB"
    if not (text := text_files.read(path)[0].strip()):
        raise UnreadableError("it is empty")

    return _kind_of_text(text)


def _kind_of_database(path: Path) -> str:
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI

    try:
        with closing(apsw.Connection(f"{path.as_uri()}?immutable=1", flags)) as connection:
            select = "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY 1"
            tables = [str(name) for (name,) in connection.execute(select)]
    except (apsw.Error, UnicodeDecodeError) as error:
        raise UnreadableError(f"it is an SQLite database that cannot be read: {error}") from error

    return "an SQLite database" + (
        f" with the tables {first_few(tables, _MOST_NAMED)}" if tables else ""
    )


def _kind_of_text(text: str) -> str:
    piece = next((each for each in pieces(text) if not isinstance(each, Comment)), None)
    if piece is None or (isinstance(piece, Damage) and piece.cause == NO_OBJECT):
        return "text whose name does not end in .md"
    if isinstance(piece, Damage) or piece.is_fragment:
        damage = next(each for each in pieces(text) if isinstance(each, Damage))
        raise UnreadableError(f"it is no valid JSON: {damage.cause}")

    value = piece.value
    first = value[0] if isinstance(value, list) and value else value
    if not first:
        raise UnreadableError("it is JSON that is empty")
    if not isinstance(first, dict):
        return "a JSON array that holds no objects"

    kind = "a JSON object" if first is value else "a JSON array of objects"
    return f"{kind} with the keys {first_few([repr(key[:40]) for key in first], _MOST_NAMED)}"
