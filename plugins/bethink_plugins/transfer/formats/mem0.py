"""mem0's JSON, as `get_all` returns it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import ijson

from bethink import IncomingMemory, InvalidInputError, Skipped
from bethink.contracts.transfer import Incoming, Source, Tally
from bethink_plugins.transfer.formats.databases import has_table
from bethink_plugins.transfer.formats.values import as_name, as_tags, as_text, as_time, present
from bethink_support.files import text_files

_NOT_METADATA = ("id", "memory", "metadata", "categories", "run_id", "created_at", "hash", "score")
_DEFAULT_LIMIT = 20


@dataclass(eq=False)
class _AsUtf8:
    text: TextIO

    def read(self, size: int) -> bytes:
        try:
            return self.text.read(size).encode()
        except UnicodeDecodeError as error:  # or it would be reported as bad JSON
            raise text_files.UnreadableError(text_files.NOT_UNICODE) from error


def recognises(path: Path) -> bool:
    if has_table(path, "history", "memory_id", "old_memory", "new_memory"):
        raise InvalidInputError(
            f"{path}: it is mem0's log of changes, and not its store; import the JSON of get_all()"
        )

    head = text_files.head_of(path) if path.is_file() and path.suffix != ".md" else ""
    is_empty = re.fullmatch(r'\{\s*"results"\s*:\s*\[\s*\]\s*\}\s*', head)
    return bool(is_empty) or (head[:1] in ("[", "{") and bool(re.search(r'"memory"\s*:\s*"', head)))


def read(source: Source) -> Iterator[Incoming]:
    head, number = text_files.head_of(source.path), 0
    has_results = re.search(r'"results"\s*:\s*\[', head.partition('"memory"')[0])
    prefix = "item" if head.startswith("[") else "results.item" if has_results else ""
    users: set[str] = set()

    with text_files.streamed(source.path) as text:
        try:
            items = ijson.items(_AsUtf8(text), prefix, use_float=True, multiple_values=True)
            for number, item in enumerate(items, 1):
                memory = _memory(f"{source.path}, item {number}", item)
                if isinstance(memory, IncomingMemory) and memory.about:
                    users.add(memory.about)
                yield memory
        except (ijson.JSONError, UnicodeError) as error:
            reason = str(error).partition("\n")[0]
            yield Skipped(
                str(source.path), f"The rest is no valid JSON, after item {number}: {reason}"
            )

    if len(users) > 1:
        warning = (
            f"It holds the memories of {len(users):,} users. Each is labelled with its user, and"
            " can be filtered by metadata.user_id"
        )
        yield Tally(warnings=[warning])
    if number == _DEFAULT_LIMIT:
        warning = (
            f"It holds exactly {number} memories, which is where mem0's get_all() stops by default."
            " If there are more, save them with a larger top_k, and import again"
        )
        yield Tally(warnings=[warning])


def _memory(place: str, item: Any) -> IncomingMemory | Skipped:
    if not (isinstance(item, dict) and (content := as_text(item.get("memory"))).strip()):
        return Skipped(place, "It has no memory text")

    own = item.get("metadata")
    metadata = own if isinstance(own, dict) else present({"metadata": own})
    beside = {name: value for name, value in item.items() if name not in _NOT_METADATA}
    fields = {
        "eventType": "note",
        "content": content,
        "tags": as_tags(item.get("categories")),
        "metadata": metadata | present({"mem0Id": item.get("id"), **beside}),
        "sessionId": as_name(item.get("run_id")),
        "timestamp": as_time(item.get("created_at")),
        "source": "mem0",
    }
    return IncomingMemory(
        place=place,
        identity=f"mem0:{as_text(item.get('id')) or content}",
        fields=fields,
        about=as_name(item.get("user_id")),
    )
