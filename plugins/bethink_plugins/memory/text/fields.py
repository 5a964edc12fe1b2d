"""The text of a memory, as each index sees it."""

from collections.abc import Iterator
from typing import Any

from bethink import Memory
from bethink_support.files.markdown_syntax import SUFFIXES

_PREVIEW = 120


def preview(memory: Memory) -> str:
    line = " ".join((memory.summary or memory.content)[: 4 * _PREVIEW].split())
    return line if len(line) <= _PREVIEW else line[: _PREVIEW - 1] + "\u2026"


def value_text(value: Any) -> str:
    """The keys and values of JSON, without its punctuation."""
    return "\n".join(_lines(value, ""))


def embedding_text(memory: Memory) -> str:
    """What is embedded. The content comes first, so a passage's offsets also hold in it."""
    return _joined(memory.content, *_beside_content(memory))


def other_keywords(memory: Memory) -> str:
    """What keyword search covers besides the content."""
    return _joined(
        *_beside_content(memory), memory.event_type, *memory.files, *_of_its_source(memory)
    )


def _of_its_source(memory: Memory) -> tuple[str, ...]:
    """What an import keeps in `metadata`, as it would be injected if it were in `value`."""
    if memory.origin != "import":
        return ()
    if not (name := memory.source or "").lower().endswith(SUFFIXES):
        return (value_text(memory.metadata.get("importedKey")),)

    return name.rpartition(".")[0], value_text(memory.metadata)


def _beside_content(memory: Memory) -> tuple[str | None, ...]:
    labels = ", ".join(filter(None, [memory.key, *memory.tags]))
    return value_text(memory.value), memory.summary, labels


def _joined(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))


def _lines(value: Any, label: str) -> Iterator[str]:
    if isinstance(value, dict) and value:
        if label:
            yield label
        for key, inner in value.items():
            yield from _lines(inner, f"{key}:")
    elif isinstance(value, list | tuple) and value:
        for index, inner in enumerate(value):
            yield from _lines(inner, "" if index else label)
    elif line := f"{label} {'' if value in (None, [], {}) else value}".strip():
        yield line
