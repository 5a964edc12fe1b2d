"""Which tables of a SQLite file belong to which tool. One file can hold those of several."""

from collections.abc import Iterator
from pathlib import Path

from bethink import Skipped
from bethink.contracts.transfer import Tally
from bethink_plugins.transfer.formats.databases import Database, is_database, opened

# The table by which a tool is known, and the columns that every version has.
_SIGNS = {
    "kv-memory": ("memories", {"key", "summary", "text", "meta"}),
    "chats": ("conversations", {"id", "chat_id", "role", "content", "timestamp"}),
    "claude-mem": ("observations", {"project", "type", "created_at_epoch"}),
}
# Those that are read as well, and those that hold only the tool's bookkeeping.
_OTHER_TABLES = {
    "kv-memory": "memory_links",
    "claude-mem": """session_summaries user_prompts sdk_sessions memory_items projects
        schema_versions memory_sources file_context_injections sync_state sync_entity_heads
        sync_outbox sync_content_outbox sync_launch_exclusions telegram_wrapups""",
}


def is_of(tool: str, path: Path) -> bool:
    if not is_database(path):
        return False

    with opened(path) as database:
        return tool in _tables_by_tool(database)


def keyv_tables(database: Database) -> list[str]:
    return [table for table in database.tables() if _is_keyv_table(database, table)]


def left_out(tool: str, database: Database) -> Iterator[Skipped | Tally]:
    """What `rows` could not read. The first tool also reports the tables that are nobody's."""
    yield from database.problems.values()

    by_tool = _tables_by_tool(database)
    if tool != next(iter(by_tool), None):
        return

    known = {table.lower() for tables in by_tool.values() for table in tables}
    for table in database.tables():
        if table.lower() not in known and (count := database.count(table)):
            reason = f"Bethink reads no such table, so its rows are left out ({count:,})"
            yield Skipped(f"{database.path}, table {table}", reason)


def _tables_by_tool(database: Database) -> dict[str, list[str]]:
    found = {"keyv": tables} if (tables := keyv_tables(database)) else {}

    for tool, (table, columns) in _SIGNS.items():
        if columns <= set(database.columns(table)):
            found[tool] = [table, *_OTHER_TABLES.get(tool, "").split()]

    return found


def _is_keyv_table(database: Database, table: str) -> bool:
    """Its name is an option, so under another name it is known by its values."""
    columns = set(database.columns(table))
    if table.lower() == "keyv":
        return {"key", "value"} <= columns

    is_alike = columns - {"namespace", "expires"} == {"key", "value"}
    patterns = ('{"value":%', '{"expires":%"value":%')
    return is_alike and any(database.has_value_like(table, "value", like) for like in patterns)
