"""The memory plugin's tables. Those named index_* are derived, and can be rebuilt."""

from dataclasses import replace

from bethink import Migration, Storage
from bethink_plugins.memory.records.bodies import uncompressed
from bethink_support.sql.text_tables import Format, TextTable

# A memory's own `checksum` is of its content and value. These cover its whole body.
MEMORIES = TextTable(
    "memories",
    noun="memory",
    key=("seq",),
    columns={"body": Format.BYTES},
    has_own_checks=True,
    plain=uncompressed,
)
VERSIONS = replace(MEMORIES, name="memory_versions", noun="memory's version", key=("seq", "number"))

MIGRATIONS = [
    Migration(
        "create_memories",
        """
        CREATE TABLE memory_counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL);

        CREATE TABLE memory_spaces (id INTEGER PRIMARY KEY, project TEXT, owner TEXT);
        CREATE INDEX memory_spaces_by_project ON memory_spaces (project);
        CREATE INDEX memory_spaces_by_owner ON memory_spaces (owner);

        CREATE TABLE memories (
            seq INTEGER PRIMARY KEY,
            space INTEGER NOT NULL,
            id TEXT NOT NULL UNIQUE,
            key TEXT,
            event_type TEXT NOT NULL,
            source TEXT,
            author TEXT,
            session_id TEXT,
            git_branch TEXT,
            timestamp INTEGER NOT NULL,
            importance REAL NOT NULL,
            private INTEGER NOT NULL,
            system INTEGER NOT NULL,
            owner TEXT NOT NULL,
            origin TEXT NOT NULL,
            tier TEXT NOT NULL,
            checksum TEXT NOT NULL,
            size INTEGER NOT NULL,
            created_at INTEGER NOT NULL,
            updated_at INTEGER NOT NULL,
            accessed_at INTEGER,
            access_count INTEGER NOT NULL,
            update_count INTEGER NOT NULL,
            superseded_by TEXT,
            body BLOB NOT NULL
        );
        CREATE UNIQUE INDEX memories_by_shared_key ON memories (space, key)
            WHERE key IS NOT NULL AND private = 0;
        CREATE UNIQUE INDEX memories_by_private_key ON memories (space, key, owner)
            WHERE key IS NOT NULL AND private = 1;
        CREATE INDEX memories_by_time ON memories (space, timestamp, seq);
        CREATE INDEX memories_by_importance ON memories (space, importance, seq);
        CREATE INDEX memories_by_type ON memories (space, event_type, timestamp, seq);
        CREATE INDEX memories_by_tier ON memories (space, tier, timestamp, seq);
        CREATE INDEX memories_by_session ON memories (space, session_id, timestamp, seq)
            WHERE session_id IS NOT NULL;
        CREATE INDEX memories_by_branch ON memories (space, git_branch, timestamp, seq)
            WHERE git_branch IS NOT NULL;
        CREATE INDEX memories_by_author ON memories (space, author, timestamp, seq)
            WHERE author IS NOT NULL;
        CREATE INDEX memories_by_successor ON memories (superseded_by)
            WHERE superseded_by IS NOT NULL;

        CREATE TABLE memory_facets (
            seq INTEGER NOT NULL,
            name TEXT NOT NULL,
            text TEXT,
            number REAL
        );
        CREATE INDEX memory_facets_by_memory ON memory_facets (seq, name);
        CREATE INDEX memory_facets_by_text ON memory_facets (name, text, seq)
            WHERE text IS NOT NULL;
        CREATE INDEX memory_facets_by_number ON memory_facets (name, number, seq)
            WHERE number IS NOT NULL;

        CREATE TABLE memory_versions (
            seq INTEGER NOT NULL,
            number INTEGER NOT NULL,
            checksum TEXT NOT NULL,
            body BLOB NOT NULL,
            PRIMARY KEY (seq, number)
        );

        CREATE TABLE memory_links (
            source INTEGER NOT NULL,
            target INTEGER NOT NULL,
            type TEXT NOT NULL,
            weight REAL NOT NULL,
            created_at INTEGER NOT NULL,
            PRIMARY KEY (source, target, type)
        );
        CREATE INDEX memory_links_by_target ON memory_links (target);

        CREATE TABLE memory_tombstones (
            id TEXT NOT NULL,
            checksum TEXT NOT NULL,
            space INTEGER NOT NULL,
            owner TEXT NOT NULL,
            key TEXT,
            forgotten_at INTEGER NOT NULL,
            PRIMARY KEY (id, checksum)
        );
        CREATE INDEX memory_tombstones_by_checksum ON memory_tombstones (checksum);
        CREATE INDEX memory_tombstones_by_key ON memory_tombstones (key) WHERE key IS NOT NULL;
        """,
    ),
    Migration(
        "create_indexes",
        """
        CREATE TABLE index_state (name TEXT PRIMARY KEY, value TEXT NOT NULL);

        CREATE TABLE index_jobs (
            kind TEXT NOT NULL,
            seq INTEGER NOT NULL,
            revision INTEGER NOT NULL,
            stage INTEGER NOT NULL DEFAULT 0,
            ordinal INTEGER NOT NULL DEFAULT 0,
            resume_at INTEGER NOT NULL DEFAULT 0,
            claimed_until INTEGER NOT NULL DEFAULT 0,
            PRIMARY KEY (kind, seq)
        );
        CREATE INDEX index_jobs_in_order ON index_jobs (kind, stage, seq DESC);

        CREATE TABLE index_documents (
            seq INTEGER PRIMARY KEY,
            space INTEGER NOT NULL,
            position INTEGER NOT NULL,
            length INTEGER NOT NULL,
            opening TEXT NOT NULL,
            ends_in_question INTEGER NOT NULL,
            mentions_time INTEGER NOT NULL,
            terms BLOB NOT NULL
        );
        CREATE INDEX index_documents_in_order ON index_documents (space, position);

        CREATE TABLE index_totals (
            space INTEGER PRIMARY KEY,
            documents INTEGER NOT NULL,
            length INTEGER NOT NULL
        );

        CREATE TABLE index_passages (
            id INTEGER PRIMARY KEY,
            seq INTEGER NOT NULL,
            space INTEGER NOT NULL,
            ordinal INTEGER NOT NULL,
            is_last INTEGER NOT NULL,
            start INTEGER NOT NULL,
            stop INTEGER NOT NULL,
            vector BLOB NOT NULL,
            words BLOB NOT NULL
        );
        CREATE INDEX index_passages_by_memory ON index_passages (seq, ordinal, is_last);

        CREATE TABLE index_outbox (
            removal INTEGER NOT NULL,
            passage INTEGER NOT NULL,
            PRIMARY KEY (removal, passage)
        );
        """,
    ),
    Migration(
        "add_trail_spaces",
        """
        ALTER TABLE memory_spaces ADD COLUMN trail INTEGER NOT NULL DEFAULT 0;
        CREATE INDEX memories_of_the_system ON memories (space, timestamp, seq) WHERE system = 1;
        """,
    ),
    Migration(
        "add_fading_and_quarantine",
        """
        ALTER TABLE memories ADD COLUMN earned_importance REAL;
        CREATE TABLE memory_quarantine (id TEXT PRIMARY KEY, record BLOB NOT NULL);
        """,
    ),
    MEMORIES.add_checksums(),
    VERSIONS.add_checksums(),
    Migration("add_workspaces", "ALTER TABLE memory_spaces ADD COLUMN workspace TEXT;"),
    # For upkeep/counted_injections.py, which empties the table.
    Migration(
        "list_old_reads",
        """
        CREATE TABLE memory_old_reads (
            id TEXT PRIMARY KEY,
            access_count INTEGER,
            accessed_at INTEGER
        );
        INSERT INTO memory_old_reads
            SELECT id, access_count, accessed_at FROM memories WHERE access_count > 0;
        """,
    ),
    Migration(
        "create_mutes",
        """
        CREATE TABLE memory_mutes (
            id TEXT NOT NULL,
            owner TEXT NOT NULL,
            reason TEXT,
            muted_at INTEGER NOT NULL,
            PRIMARY KEY (id, owner)
        );
        """,
    ),
    Migration(
        "index_imported_metadata",
        """
        INSERT INTO index_jobs (kind, seq, revision) SELECT 'text', seq, 0 FROM memories
            WHERE origin = 'import' AND private = 0 AND superseded_by IS NULL
                AND (lower(source) LIKE '%.md' OR lower(source) LIKE '%.markdown'
                    OR key IS NULL AND source IN ('keyv', 'kv-memory', 'server-memory'))
            ON CONFLICT DO NOTHING;
        """,
    ),
    Migration(
        "add_working_trees",
        """
        ALTER TABLE memory_spaces ADD COLUMN tree TEXT;
        ALTER TABLE memory_spaces ADD COLUMN documents INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE memory_spaces ADD COLUMN plugin TEXT;
        CREATE INDEX mirrors_by_checksum ON memories (checksum) WHERE origin = 'mirror';
        CREATE TABLE memory_replaced (
            tree TEXT NOT NULL,
            hidden TEXT NOT NULL,
            original TEXT NOT NULL,
            checksum TEXT NOT NULL,
            mirror TEXT,
            PRIMARY KEY (tree, hidden)
        );
        """,
    ),
    Migration(
        "order_jobs_by_time",
        """
        ALTER TABLE index_jobs ADD COLUMN written_at INTEGER NOT NULL DEFAULT 0;
        DROP INDEX index_jobs_in_order;
        CREATE INDEX index_jobs_by_time ON index_jobs (kind, stage, written_at DESC, seq DESC);
        """,
    ),
    Migration(
        "list_mirrors_by_time",
        "CREATE INDEX mirrors_by_time ON memories (space, timestamp, seq) WHERE origin = 'mirror'",
    ),
]

# The memories that the indexes hold.
SEARCHABLE = "private = 0 AND superseded_by IS NULL"
# A trail is found by its file names and commands, so it costs no embedding.
EMBEDDED = f"{SEARCHABLE} AND space NOT IN (SELECT id FROM memory_spaces WHERE trail = 1)"


def advance_counter(storage: Storage, counter: str, by: int = 1) -> int:
    """Raise a counter, and return its new value. No value is ever given twice."""
    [(value,)] = storage.execute(
        "INSERT INTO memory_counters VALUES (?, ?) ON CONFLICT (name)"
        " DO UPDATE SET value = memory_counters.value + excluded.value RETURNING value",
        [counter, by],
    )
    return int(value)


def raise_counter(storage: Storage, counter: str, at_least: int) -> None:
    storage.execute(
        "INSERT INTO memory_counters VALUES (?, ?) ON CONFLICT (name)"
        " DO UPDATE SET value = excluded.value WHERE memory_counters.value < excluded.value",
        [counter, at_least],
    )


def bump_revision(storage: Storage) -> int:
    """Every write that can alter a search's answer calls this. It returns the new revision."""
    return advance_counter(storage, "revision")


def revision(storage: Storage) -> int:
    rows = storage.query("SELECT value FROM memory_counters WHERE name = 'revision'")
    return int(rows[0][0]) if rows else 0


def read_state(storage: Storage) -> dict[str, str]:
    """What the indexes were built with."""
    return dict(storage.query("SELECT name, value FROM index_state"))


def write_state(storage: Storage, **values: str) -> None:
    storage.execute_many(
        "INSERT INTO index_state VALUES (?, ?)"
        " ON CONFLICT (name) DO UPDATE SET value = excluded.value",
        values.items(),
    )
