"""claude-mem's database. Its columns arrive by migration, so any may be absent."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bethink import IncomingMemory, Skipped
from bethink.contracts.transfer import Incoming, Source
from bethink_plugins.transfer.formats.databases import has_table, opened
from bethink_plugins.transfer.formats.values import (
    as_list,
    as_name,
    as_tags,
    as_text,
    as_time,
    parsed,
    present,
)
from bethink_support.phrases import is_small_talk

Row = dict[str, Any]

_PROMPT_IMPORTANCE = 20
_MOST_FILES = 200
_SESSION_FIELDS = ("content_session_id", "project", "started_at_epoch")
_SUMMARY_FIELDS = ("request", "investigated", "learned", "completed", "next_steps", "notes")


def recognises(path: Path) -> bool:
    return has_table(path, "observations", "project", "type", "created_at_epoch")


def read(source: Source) -> Iterator[Incoming]:
    tables: dict[str, Callable[[Row], Row]] = {
        "observations": _observation,
        "session_summaries": _summary,
        "user_prompts": _prompt,
    }

    with opened(source.path) as database:
        sessions = {
            id: {name: row.get(name) for name in _SESSION_FIELDS}
            for row in database.rows("sdk_sessions", only=(*_SESSION_FIELDS, "memory_session_id"))
            for id in (row.get("memory_session_id"), row.get("content_session_id"))
            if id
        }

        for table, describe in tables.items():
            for number, row in enumerate(database.rows(table, "created_at_epoch", "id"), 1):
                session = row.get("memory_session_id") or row.get("sdk_session_id")
                session = session or row.get("content_session_id")
                row = sessions.get(session, {"content_session_id": session}) | present(row)
                place = f"{source.path}, {table} {row.get('id', number)}"
                yield _memory(place, table, row, describe(row), has_project=bool(source.project))

        yield from database.problems.values()


def _memory(
    place: str, table: str, row: Row, fields: Row, *, has_project: bool
) -> IncomingMemory | Skipped:
    if not fields["content"].strip():
        return Skipped(place, "It has no text")
    if table == "user_prompts" and is_small_talk(fields["content"]):
        return Skipped(place, "It is only small talk")

    at = row.get("created_at_epoch") or row.get("started_at_epoch")
    # A worktree belongs to its repository.
    project, _, worktree = as_text(row.get("project")).partition("/")
    if not (project or row.get("merged_into_project") or has_project):
        return Skipped(place, "It names no project; name one with --project")

    theirs = parsed(row.get("metadata"))
    metadata = theirs if isinstance(theirs, dict) else {"metadata": theirs}
    fields["metadata"] = present(metadata | fields.get("metadata", {}) | {"worktree": worktree})

    fields |= {
        "project": as_name(as_text(row.get("merged_into_project")).partition("/")[0] or project),
        "sessionId": as_name(row.get("content_session_id")),
        "timestamp": as_time(at),
        "source": "claude-mem",
    }
    own = row.get("id") or row.get("prompt_number") or fields["content"]
    return IncomingMemory(
        place=place, identity=f"claude-mem:{table}:{fields['sessionId']}:{at}:{own}", fields=fields
    )


def _observation(row: Row) -> Row:
    facts = "\n".join(f"- {as_text(fact)}" for fact in as_list(row.get("facts")))
    parts = [as_text(row.get(name)).strip() for name in ("title", "subtitle", "narrative", "text")]

    return {
        "eventType": as_name(row.get("type")) or "observation",
        "content": "\n\n".join(filter(None, dict.fromkeys([*parts, facts]))),
        "tags": as_tags(row.get("concepts")),
        "metadata": _files(row, "files_modified"),
    }


def _summary(row: Row) -> Row:
    parts = {name: as_text(row.get(name)).strip() for name in _SUMMARY_FIELDS}
    lines = (
        f"{name.replace('_', ' ').capitalize()}: {text}" for name, text in parts.items() if text
    )
    return {
        "eventType": "session_summary",
        "content": "\n".join(lines),
        "metadata": _files(row, "files_edited"),
    }


def _prompt(row: Row) -> Row:
    return {
        "eventType": "prompt",
        "content": as_text(row.get("prompt_text")),
        "importance": _PROMPT_IMPORTANCE,
    }


def _files(row: Row, changed: str) -> Row:
    """Not as anchors: the code that they were about is not at hand."""
    return {
        "filesRead": as_list(row.get("files_read"))[:_MOST_FILES],
        "filesModified": as_list(row.get(changed))[:_MOST_FILES],
    }
