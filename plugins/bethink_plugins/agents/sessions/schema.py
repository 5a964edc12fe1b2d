from bethink import Migration
from bethink_support.sql.text_tables import Format, TextTable

SESSIONS = TextTable(
    "sessions",
    noun="session",
    key=("id",),
    columns={"context": Format.JSON_OBJECT, "data": Format.JSON_OBJECT},
)
EVENTS = TextTable(
    "session_events",
    noun="session's event",
    key=("session", "number"),
    columns={"text": Format.TEXT, "error": Format.TEXT},
)

MIGRATIONS = [
    Migration(
        "create_sessions",
        """
        CREATE TABLE sessions (
            id TEXT PRIMARY KEY,
            owner TEXT NOT NULL,
            project TEXT NOT NULL,
            agent TEXT,
            status TEXT NOT NULL,
            started_at INTEGER NOT NULL,
            last_active_at INTEGER NOT NULL,
            ended_at INTEGER,
            end_reason TEXT,
            context BLOB NOT NULL,
            data BLOB NOT NULL,
            interactions INTEGER NOT NULL DEFAULT 0,
            file_reads INTEGER NOT NULL DEFAULT 0,
            file_writes INTEGER NOT NULL DEFAULT 0,
            executions INTEGER NOT NULL DEFAULT 0,
            memory_reads INTEGER NOT NULL DEFAULT 0,
            memory_writes INTEGER NOT NULL DEFAULT 0,
            repeated_failures INTEGER NOT NULL DEFAULT 0,
            tokens INTEGER NOT NULL DEFAULT 0,
            answers INTEGER NOT NULL DEFAULT 0,
            answering_micros INTEGER NOT NULL DEFAULT 0,
            asked_at INTEGER,
            events INTEGER NOT NULL DEFAULT 0
        );
        CREATE INDEX sessions_by_project ON sessions (project, owner, last_active_at, id);
        CREATE INDEX sessions_by_activity ON sessions (last_active_at) WHERE status = 'active';

        CREATE TABLE session_events (
            session TEXT NOT NULL,
            number INTEGER NOT NULL,
            id TEXT NOT NULL,
            kind TEXT NOT NULL,
            at INTEGER NOT NULL,
            text TEXT NOT NULL,
            error TEXT,
            memory TEXT,
            PRIMARY KEY (session, number)
        );
        CREATE UNIQUE INDEX session_events_by_id ON session_events (session, id);
        CREATE INDEX session_events_in_order ON session_events (session, at, number);
        CREATE INDEX session_events_by_memory ON session_events (memory) WHERE memory IS NOT NULL;
        CREATE INDEX session_failures ON session_events (session) WHERE error IS NOT NULL;
        CREATE INDEX session_calls ON session_events (text, at) WHERE kind = 'memory_call';
        """,
    ),
    SESSIONS.add_checksums(),
    EVENTS.add_checksums(),
    Migration("add_workspaces", "ALTER TABLE sessions ADD COLUMN workspace TEXT;"),
    Migration(
        "add_distilled",
        """
        ALTER TABLE session_events ADD COLUMN place TEXT;
        ALTER TABLE session_events ADD COLUMN distilled INTEGER NOT NULL DEFAULT 0;
        CREATE INDEX session_prompts_to_distil ON session_events (at)
            WHERE kind = 'prompt' AND memory IS NOT NULL AND distilled = 0 AND text != '';
        """,
    ),
    Migration(
        "create_injections",
        """
        CREATE TABLE session_injections (
            session TEXT NOT NULL,
            id TEXT NOT NULL,
            at INTEGER NOT NULL,
            kind TEXT NOT NULL,
            project TEXT,
            subagent TEXT,
            event TEXT,
            text TEXT NOT NULL,
            note TEXT NOT NULL,
            given INTEGER NOT NULL,
            size INTEGER NOT NULL,
            PRIMARY KEY (id)
        );
        CREATE INDEX session_injections_by_event ON session_injections (session, event);
        CREATE INDEX session_injections_in_order ON session_injections (at);

        CREATE TABLE session_candidates (
            injection TEXT NOT NULL,
            place INTEGER NOT NULL,
            memory TEXT NOT NULL,
            score REAL,
            evidence TEXT NOT NULL,
            objection TEXT NOT NULL,
            PRIMARY KEY (injection, place)
        );
        CREATE INDEX session_candidates_by_memory ON session_candidates (memory);
        """,
    ),
]
