"""Finds the file that a link means, as Obsidian does, and by basic-memory's permalinks."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from urllib.parse import unquote

from bethink import IncomingLink, Skipped
from bethink.contracts.transfer import Incoming, Tally
from bethink_plugins.transfer.formats.markdown_files import Relation
from bethink_plugins.transfer.formats.markdown_walk import shown
from bethink_support.files.markdown_syntax import SUFFIXES, split_target
from bethink_support.languages.folding import normalised

# What Obsidian shows in a note. A link to one stays in the text, and joins no two memories.
_ATTACHMENT = re.compile(
    r"\.(?:avif|bmp|gif|heic|jpe?g|png|svg|webp|flac|m4a|mp3|ogg|wav|3gp|mkv|mov|mp4|ogv|webm"
    r"|pdf|base|canvas|excalidraw)$",
    re.IGNORECASE,
)
# From the most to the least telling.
_PATH, _LOOSE_PATH, _NAME, _SHORT_PERMALINK = range(4)


@dataclass(eq=False)
class Note:
    path: Path
    # Of its main memory. None if it has been skipped.
    identity: str | None = None
    # For each heading, the identity of its section, if that is a memory of its own.
    sections: dict[str, str] = field(default_factory=dict)
    relations: list[Relation] = field(default_factory=list)


class LinkResolver:
    def __init__(self, source: Path) -> None:
        self._root = source if source.is_dir() else source.parent
        self._missing = "does not exist" if source.is_dir() else "is not among what was imported"
        self._notes: list[Note] = []
        self._by_path: dict[str, Note] = {}
        # For a kind of name, a folder and a name: the nearest notes in or under that folder.
        self._nearest: dict[tuple[int, str, str], list[Note]] = {}

    def add(self, note: Note, names: Iterable[str] = (), short_permalink: str = "") -> None:
        path = self._path_of(note)
        self._notes.append(note)
        self._by_path[path] = note
        self._by_path.setdefault(path.casefold(), note)
        note.sections = {_loose(heading): id for heading, id in reversed(note.sections.items())}

        ends = list(accumulate(reversed(path.split("/")), lambda end, part: f"{part}/{end}"))
        keys = {(_PATH, end.casefold()) for end in ends} | {(_LOOSE_PATH, _loose(e)) for e in ends}
        # Logseq writes the page `a/b` as `a___b` or `a%2Fb`.
        keys |= {(_NAME, _loose(name)) for name in [*names, unquote(ends[0]).replace("___", "/")]}
        keys.add((_SHORT_PERMALINK, _loose(short_permalink)))

        for folder in _folders_around(path):
            for kind, name in keys:
                nearest = self._nearest.setdefault((kind, folder, name), [])
                if nearest and len(note.path.parts) < len(nearest[0].path.parts):
                    nearest.clear()
                if not nearest or len(note.path.parts) == len(nearest[0].path.parts):
                    nearest.append(note)

    def links(self) -> Iterator[Incoming]:
        for note in self._notes:
            if note.identity and note.relations:
                yield from self._links_of(note, note.identity)

    def _links_of(self, note: Note, identity: str) -> Iterator[Incoming]:
        path, linked = self._path_of(note), set()

        for line, kind, written in note.relations:
            name, part = split_target(written)
            # basic-memory allows `#` in a title.
            found = name and (self._find(name + part, path) or self._find(name, path))
            if not name or (not found and _ATTACHMENT.search(name)):
                continue

            place = f"{note.path}:{line}"
            if not (found and (main := found[0].identity)):
                why = "has been skipped" if found else self._missing
                yield Skipped(place, f"The link's target {name} {why}")
                continue

            heading = part.rpartition("#")[2]
            target = found[0].sections.get(_loose(heading), main) if heading else main
            if target == identity:
                yield Skipped(place, f"The link to {name} leads to its own note")
            elif (target, kind) in linked:
                yield Tally(known=1)
            else:
                linked.add((target, kind))
                yield IncomingLink(place=place, source=identity, target=target, type=kind)
                if len(found) > 1:
                    yield Tally(warnings=[self._ambiguity(name, found)])

    def _find(self, written: str, source: str) -> list[Note]:
        name = _without_suffix(normalised("NFC", written).removeprefix("memory://"))
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(source), name)).lstrip("/")
        is_placed = name.startswith(("./", "../", "/"))

        for path in [beside] if is_placed else [beside, name]:
            if note := self._by_path.get(path) or self._by_path.get(path.casefold()):
                return [note]

        folders, loose = [] if is_placed else _folders_around(source), _loose(name)
        for kind in (_PATH, _LOOSE_PATH, _NAME, _SHORT_PERMALINK) if loose else ():
            key = name.casefold() if kind == _PATH else loose
            for folder in folders:
                if found := self._nearest.get((kind, folder, key)):
                    return found

        return []

    def _ambiguity(self, name: str, found: list[Note]) -> str:
        taken, other = (shown(note.path.relative_to(self._root)) for note in found[:2])
        return f"[[{name}]] is linked to {taken}, but could also mean {other}"

    def _path_of(self, note: Note) -> str:
        # A file's name may have its accents decomposed, as on macOS.
        path = note.path.relative_to(self._root).as_posix()
        return _without_suffix(normalised("NFC", path))


def _folders_around(path: str) -> list[str]:
    """The nearest first."""
    return list(accumulate(path.split("/")[:-1], posixpath.join, initial=""))[::-1]


def _without_suffix(name: str) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(SUFFIXES) else name


def _loose(name: str) -> str:
    """As in a permalink."""
    return re.sub(r"[\s_-]+", "-", normalised("NFC", name).strip().casefold())
