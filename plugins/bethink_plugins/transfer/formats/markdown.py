"""Folders of Markdown: basic-memory, Obsidian, Logseq, agents' own memory, and Bethink's export."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from bethink import IncomingLink, IncomingMemory, Skipped
from bethink.contracts.transfer import Incoming, Source, Tally
from bethink_plugins.transfer.formats import claude_folders
from bethink_plugins.transfer.formats.markdown_fields import FileFields
from bethink_plugins.transfer.formats.markdown_files import Document
from bethink_plugins.transfer.formats.markdown_links import LinkResolver, Note
from bethink_plugins.transfer.formats.markdown_walk import shown, walk
from bethink_plugins.transfer.formats.values import as_name, as_tags
from bethink_support.files import text_files
from bethink_support.listing import first_few


def recognises(path: Path) -> bool:
    return any(isinstance(found, Path) for found in walk(path))


def read(source: Source) -> Iterator[Incoming]:
    resolver, folder_of = LinkResolver(source.path), cache(claude_folders.folder_of)
    undated: list[str] = []

    for path in walk(source.path):
        if not isinstance(path, Path):
            yield path
            continue

        try:
            owner = None if source.project else claude_folders.project_around(path)
            folder = folder_of(owner) if owner else None
            document = Document.read(path)
        except (text_files.UnreadableError, claude_folders.UnknownFolderError) as error:
            resolver.add(Note(path))
            yield Skipped(str(path), str(error)[:1].upper() + str(error)[1:])
            continue

        fields = FileFields(path, document.properties)
        if not (parts := _parts(document, fields)):
            resolver.add(Note(path))
            yield Skipped(str(path), "It is empty")
            continue

        if document.properties.is_broken:
            warning = f"{shown(path)}: its front matter is no valid YAML, and is kept as text"
            yield Tally(warnings=[warning])
        if fields.has_an_unclear_date:
            undated.append(shown(path))

        memories = list(_memories(path, parts, fields, folder))
        yield from memories
        yield from _facts(memories[0], path, document, fields)

        sections = _by_heading(memories) if fields.is_a_log else {}
        note = Note(path, memories[0].identity, sections, document.relations)
        resolver.add(note, fields.names(), fields.short_permalink)

    yield from resolver.links()

    if undated:
        why = "the date is unclear, so the file's own is used; write it as YYYY-MM-DD"
        yield Tally(warnings=[f"{first_few(undated, 1)}: {why}"])


def _parts(document: Document, fields: FileFields) -> list[str]:
    sections = ["\n".join(lines) for lines in document.sections]
    parts = [part.strip() for part in (sections if fields.is_a_log else ["\n".join(sections)])]

    if any(parts):
        return list(filter(None, parts))
    if document.facts:
        return [fields.title or fields.stem]
    return [fields.in_place_of_a_body()] if document.properties.values else []


def _memories(
    path: Path, parts: list[str], fields: FileFields, folder: Path | None
) -> Iterator[IncomingMemory]:
    headings: Counter[str] = Counter()
    shared = fields.of_a_part()

    for part in parts:
        own = shared if headings else fields.of_the_whole()
        heading = part.partition("\n")[0] if fields.is_a_log and part.startswith("#") else ""
        headings[heading] += 1

        yield IncomingMemory(
            place=str(path),
            identity=f"markdown:{shown(path)}:{heading}:{headings[heading]}",
            fields=own | {"content": part},
            folder=folder,
            # Like the file's own time, `modified` changes with an edit to any part.
            is_dated_by_its_file=not fields.written,
        )


def _by_heading(memories: list[IncomingMemory]) -> dict[str, str]:
    return {
        line.strip("# "): memory.identity
        for memory in reversed(memories)
        for line in memory.fields["content"].split("\n")
        if line.startswith("#")
    }


def _facts(
    parent: IncomingMemory, path: Path, document: Document, fields: FileFields
) -> Iterator[Incoming]:
    shared = fields.of_a_part()

    for fact in document.facts:
        own = {"eventType": as_name(fact.category) or "note", "content": fact.text}
        place = f"{path}:{fact.line}"
        identity = f"markdown:{shown(path)}:{fact.category}:{fact.text}"

        yield replace(
            parent,
            place=place,
            identity=identity,
            fields=shared | own | {"tags": as_tags(fact.tags)},
        )
        yield IncomingLink(place=place, source=identity, target=parent.identity, type="part_of")
