from bethink import Migration

MIGRATIONS = [
    Migration(
        "create_turns",
        """
        CREATE TABLE capture_sessions (
            session TEXT PRIMARY KEY,
            open_turn BLOB,
            transcript TEXT NOT NULL,
            read_up_to INTEGER NOT NULL,
            last_counted TEXT NOT NULL
        );

        CREATE TABLE capture_turns (
            prompt TEXT NOT NULL,
            answer TEXT NOT NULL,
            session TEXT NOT NULL,
            origin TEXT NOT NULL,
            started_at INTEGER NOT NULL
        );
        CREATE INDEX capture_turns_by_prompt ON capture_turns (prompt);
        """,
    ),
    # Earlier versions cut or dropped some of a turn's words, which an import can bring back.
    Migration(
        "mark_whole_turns",
        """
        ALTER TABLE capture_turns ADD COLUMN whole INTEGER NOT NULL DEFAULT 0;
        CREATE INDEX capture_turns_by_session ON capture_turns (session, started_at);
        """,
    ),
]
