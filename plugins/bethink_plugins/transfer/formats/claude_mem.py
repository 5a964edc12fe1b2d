"""claude-mem's database. Its columns arrive by migration, so any may be absent."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bethink import IncomingMemory, Skipped
from bethink.contracts.transfer import Incoming, Source, Tally
from bethink_plugins.transfer.formats import layouts
from bethink_plugins.transfer.formats.databases import Database, opened
from bethink_plugins.transfer.formats.unmapped import Dates, with_unmapped
from bethink_plugins.transfer.formats.values import (
    as_list,
    as_name,
    as_tags,
    as_text,
    first_of,
    parsed,
    present,
    without,
)
from bethink_support.phrases import is_small_talk

Row = dict[str, Any]

_PROMPT_IMPORTANCE = 20
_SESSION_FIELDS = ("content_session_id", "project", "started_at_epoch")
_SESSION_IDS = ("memory_session_id", "sdk_session_id", "content_session_id", "claude_session_id")
_SUMMARY_FIELDS = ("request", "investigated", "learned", "completed", "next_steps", "notes")
# Columns that are not worth searching, and their endings.
_BOOKKEEPING = """id project merged_into_project platform_source status kind agent_type metadata
    files_read files_modified files_edited user_prompt observed_billing sync_rev""".split()
_BOOKKEEPING_ENDINGS = ("_id", "_at", "_epoch", "_hash", "_model")


def recognises(path: Path) -> bool:
    return layouts.is_of("claude-mem", path)


def read(source: Source) -> Iterator[Incoming]:
    dates, has_files = Dates(), False

    with opened(source.path) as database:
        for place, table, row in _rows(database):
            memory = _memory(place, table, row, dates, has_project=bool(source.project))
            if isinstance(memory, IncomingMemory):
                has_files |= bool(memory.fields["metadata"].keys() & {"filesRead", "filesModified"})
            yield memory

        if has_files:
            warning = "claude-mem's lists of files are kept in metadata, which is not searched"
            yield Tally(warnings=[warning])
        yield from dates.warnings()
        yield from layouts.left_out("claude-mem", database)


def _rows(database: Database) -> Iterator[tuple[str, str, Row]]:
    """Each with its place and table, and with what only its session or project records."""
    projects = {row.get("id"): row.get("name") for row in database.rows("projects")}
    sessions = {
        id: {name: row.get(name) for name in _SESSION_FIELDS}
        for row in database.rows("sdk_sessions", only=(*_SESSION_FIELDS, *_SESSION_IDS))
        for id in map(row.get, _SESSION_IDS)
        if id
    }
    prompted = set()

    for table in _DESCRIBERS:
        for number, row in enumerate(database.rows(table, "created_at_epoch", "id"), 1):
            session = first_of(row, *_SESSION_IDS)
            row = sessions.get(session, {"content_session_id": session}) | present(row)
            row.setdefault("project", projects.get(row.get("project_id")))
            session = row["content_session_id"]

            if table == "user_prompts":
                prompted.add((session, hash(as_text(row.get("prompt_text")).strip())))
            # A session repeats its first prompt, and in old files has the only copy.
            if table == "sdk_sessions":
                if (session, hash(as_text(row.get("user_prompt")).strip())) in prompted:
                    row.pop("user_prompt", None)
                if not first_of(row, "user_prompt", "custom_title"):
                    continue

            yield f"{database.path}, {table} {row.get('id', number)}", table, row


def _memory(
    place: str, table: str, row: Row, dates: Dates, *, has_project: bool
) -> IncomingMemory | Skipped:
    fields = _DESCRIBERS[table](row)
    if not fields["content"].strip():
        return Skipped(place, "It has no text")
    if fields["eventType"] == "prompt" and is_small_talk(fields["content"]):
        return Skipped(place, "It is only small talk", on_purpose=True)
    if original := row.get("legacy_observation_id"):
        return Skipped(place, f"It is a copy of observation {original}", on_purpose=True)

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
        "timestamp": dates.read(place, row.get("created_at_epoch") or row.get("created_at") or at),
        "source": "claude-mem",
    }
    rest = {
        name: parsed(value) if name in ("facts", "concepts") else value
        for name, value in without(row, *_BOOKKEEPING).items()
        if not name.endswith(_BOOKKEEPING_ENDINGS)
    }
    own = row.get("id") or row.get("prompt_number") or fields["content"]
    return IncomingMemory(
        place=place,
        identity=f"claude-mem:{table}:{fields['sessionId']}:{at}:{own}",
        fields=with_unmapped(fields, rest | {"metadata": theirs}),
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


def _session(row: Row) -> Row:
    parts = (as_text(row.get(name)).strip() for name in ("custom_title", "user_prompt"))
    return _prompt({"prompt_text": "\n\n".join(filter(None, parts))})


def _files(row: Row, changed: str) -> Row:
    """Not as anchors: the code that they were about is not at hand."""
    return {
        "filesRead": as_list(row.get("files_read")),
        "filesModified": as_list(row.get(changed)),
    }


_DESCRIBERS: dict[str, Callable[[Row], Row]] = {
    "observations": _observation,
    "memory_items": _observation,
    "session_summaries": _summary,
    "user_prompts": _prompt,
    "sdk_sessions": _session,
}
