"""The knowledge graph of MCP's server-memory."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bethink import IncomingLink, IncomingMemory, Skipped
from bethink.contracts.transfer import Incoming, Source
from bethink_plugins.transfer.formats.values import as_list, as_name, as_text, parsed
from bethink_support.files import text_files

_LONGEST_LINE = 16 * 2**20


def recognises(path: Path) -> bool:
    head = text_files.head_of(path) if path.is_file() and path.suffix != ".md" else ""
    return bool(
        re.search(r'(?m)^ *\{.*"type"\s*:\s*"(entity|relation)"', head)
        and re.search('"(entity|relation)Type"', head)
    )


def read(source: Source) -> Iterator[Incoming]:
    for place, record in _records(source.path):
        if isinstance(record, Skipped):
            yield record
        elif record["type"] == "entity":
            yield _entity(place, record)

    # A relation may stand before its entities.
    for place, record in _records(source.path):
        if isinstance(record, dict) and record["type"] == "relation":
            yield IncomingLink(
                place=place,
                source=_identity(record.get("from")),
                target=_identity(record.get("to")),
                type=as_name(record.get("relationType")) or "related",
            )


def _records(path: Path) -> Iterator[tuple[str, dict[str, Any] | Skipped]]:
    for number, line in text_files.numbered_lines(path, _LONGEST_LINE):
        place, record = f"{path}:{number}", parsed(line)

        if line is None:
            yield place, Skipped(place, "It is over 16 MiB")
        elif not isinstance(record, dict):
            yield place, Skipped(place, "It is no JSON object")
        elif record.get("type") not in ("entity", "relation"):
            yield place, Skipped(place, "It is neither an entity nor a relation")
        else:
            yield place, record


def _entity(place: str, record: dict[str, Any]) -> IncomingMemory | Skipped:
    if not (name := as_text(record.get("name")).strip()):
        return Skipped(place, "The entity has no name")

    observations = (f"- {as_text(text)}" for text in as_list(record.get("observations")))
    fields = {
        "eventType": as_name(record.get("entityType")) or "entity",
        "content": "\n".join([name, *observations]),
        "key": name,
        "source": "server-memory",
    }
    return IncomingMemory(place=place, identity=_identity(name), fields=fields)


def _identity(name: object) -> str:
    return f"server-memory:{as_text(name).strip()}"
