"""Folders of Markdown: basic-memory, Obsidian, agents' own memory, and Bethink's export."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from bethink import IncomingLink, IncomingMemory, Skipped
from bethink.contracts.transfer import Incoming, Source, Tally
from bethink_plugins.transfer.formats import claude_folders
from bethink_plugins.transfer.formats.markdown_files import Document, with_fences
from bethink_plugins.transfer.formats.values import (
    as_name,
    as_tags,
    as_text,
    as_time,
    present,
)
from bethink_support.files import text_files

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_MAPPED = ("title", "summary", "type", "tags", "created", "private", "system")


def recognises(path: Path) -> bool:
    return next(_files(path), None) is not None


def read(source: Source) -> Iterator[Incoming]:
    root = source.path if source.path.is_dir() else source.path.parent
    # For each name by which a link can mean a file, that file's identity.
    names: dict[str, str] = {}
    # basic-memory starts a permalink with its project's name, which a link may leave out.
    short_names: dict[str, str] = {}
    linking: dict[Path, str] = {}

    folder_of = cache(claude_folders.folder_of)

    for path in _files(source.path):
        try:
            owner = None if source.project else claude_folders.project_around(path)
            folder = folder_of(owner) if owner else None
            document = Document.read(path)
        except (text_files.UnreadableError, claude_folders.UnknownFolderError) as error:
            yield Skipped(str(path), str(error)[:1].upper() + str(error)[1:])
            continue

        if document.has_broken_front_matter:
            yield Tally(
                warnings=[f"{_shown(path)}: its front matter is no valid YAML, and is kept as text"]
            )

        if not (memories := list(_memories(path, document, folder))):
            yield Skipped(str(path), "It is empty")
            continue

        yield from memories
        yield from _facts(memories[0], path, document)

        for name in _names_of(path.relative_to(root), document):
            names.setdefault(name, memories[0].identity)
        if short := _comparable(document.fields.get("permalink")).partition("/")[2]:
            short_names.setdefault(short, memories[0].identity)
        if document.relations:
            linking[path] = memories[0].identity

    names = short_names | names
    for path, identity in linking.items():
        yield from _links(path, identity, names)


def _files(path: Path) -> Iterator[Path]:
    if path.is_file() and path.suffix.lower() in (".md", ".markdown"):
        yield path

    for parent, folders, names in os.walk(path):
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "node_modules")
        for name in sorted(name for name in names if name[0] != "."):
            if (file := Path(parent, name)).is_file():
                yield from _files(file)


def _memories(path: Path, document: Document, folder: Path | None) -> Iterator[IncomingMemory]:
    """An agent's MEMORY.md and daily files hold many things, a heading each."""
    own = document.fields
    title = as_name(own.get("title") or own.get("summary") or own.get("description"))
    day = _DATE.match(path.stem)
    written = as_time(own.get("created") or own.get("date")) or as_time(day and day[0])

    is_a_log = path.name == "MEMORY.md" or bool(day and day[0] == path.stem)
    parts = _sections(document.lines) if is_a_log else ["\n".join(document.lines).strip()]
    parts = [part for part in parts if part]
    if not parts and (title or document.facts):
        parts = [title or path.stem]

    metadata = {name: value for name, value in own.items() if name not in _MAPPED}
    # These two have not always found a place in a field.
    if own.get("title"):
        metadata["summary"] = own.get("summary")
    if not as_time(own.get("created")):
        metadata["created"] = own.get("created")

    fields = {
        "eventType": as_name(own.get("type")) or "note",
        "summary": title or (None if is_a_log or "id" in own else as_name(path.stem)),
        "tags": as_tags(own.get("tags")),
        "metadata": present(metadata),
        "timestamp": written or as_time(path.stat().st_mtime),
        "private": as_text(own.get("private")).strip().lower() in ("true", "yes", "on", "1"),
        "source": as_name(_shown(Path(path.name))),
    }
    headings: Counter[str] = Counter()

    for part in parts:
        heading = part.partition("\n")[0] if is_a_log and part.startswith("#") else ""
        headings[heading] += 1

        yield IncomingMemory(
            place=str(path),
            identity=f"markdown:{_shown(path)}:{heading}:{headings[heading]}",
            fields=fields | {"content": part},
            folder=folder,
            is_dated_by_its_file=not written,
        )


def _sections(lines: list[str]) -> list[str]:
    """A heading with nothing under it stays with the next."""
    sections: list[list[str]] = [[]]

    for line, is_code in with_fences(lines):
        is_heading = not is_code and re.match(r"#{1,6} ", line)
        if is_heading and any(each.strip() and each[0] != "#" for each in sections[-1]):
            sections.append([])
        sections[-1].append(line)

    return ["\n".join(section).strip() for section in sections]


def _facts(parent: IncomingMemory, path: Path, document: Document) -> Iterator[Incoming]:
    for fact in document.facts:
        fields = parent.fields | {"eventType": as_name(fact.category) or "note", "metadata": {}}
        fields |= {"content": fact.text, "tags": as_tags(fact.tags)}
        place = f"{path}:{fact.line}"
        identity = f"markdown:{_shown(path)}:{fact.category}:{fact.text}"

        yield replace(parent, place=place, identity=identity, fields=fields)
        yield IncomingLink(place=place, source=identity, target=parent.identity, type="part_of")


def _names_of(relative: Path, document: Document) -> Iterator[str]:
    own = document.fields
    names = [relative.with_suffix("").as_posix(), own.get("permalink"), own.get("title")]
    return filter(None, map(_comparable, [*names, relative.stem, *as_tags(own.get("aliases"))]))


def _links(path: Path, identity: str, names: dict[str, str]) -> Iterator[Incoming]:
    try:
        relations = Document.read(path).relations
    except text_files.UnreadableError as error:
        yield Skipped(str(path), f"Its links are left out: {error}")
        return

    linked: set[tuple[str, str]] = set()

    for relation in relations:
        place = f"{path}:{relation.line}"

        if (target := names.get(_comparable(relation.target))) is None:
            yield Skipped(place, f"The link's target {relation.target} does not exist")
        elif target != identity and (target, relation.type) not in linked:
            linked.add((target, relation.type))
            yield IncomingLink(place=place, source=identity, target=target, type=relation.type)


def _comparable(name: Any) -> str:
    """As in a permalink."""
    # A file's name may have its accents decomposed, as on macOS.
    text = unicodedata.normalize("NFC", as_text(name)).strip().casefold()
    return re.sub(r"[\s_-]+", "-", text.removeprefix("memory://").removesuffix(".md"))


def _shown(path: Path) -> str:
    return os.fsencode(path).decode(errors="replace")
