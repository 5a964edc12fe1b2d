from bethink import Migration
from bethink_support.sql.text_tables import Format, TextTable

NOTES = TextTable(
    "notes", noun="note", key=("id",), columns={"body": Format.BYTES}, has_own_checks=True
)
VERSIONS = TextTable(
    "note_versions",
    noun="note's version",
    key=("note", "version"),
    columns={"body": Format.BYTES},
    has_own_checks=True,
)

MIGRATIONS = [
    Migration(
        "create_notes",
        """
        CREATE TABLE notes (
            id TEXT PRIMARY KEY,
            project TEXT,
            owner TEXT NOT NULL,
            session_id TEXT,
            parent TEXT,
            conflict_of TEXT,
            pinned INTEGER NOT NULL,
            archived INTEGER NOT NULL,
            encrypted INTEGER NOT NULL,
            version INTEGER NOT NULL,
            revision INTEGER NOT NULL,
            created_at INTEGER NOT NULL,
            updated_at INTEGER NOT NULL,
            body BLOB NOT NULL
        );
        CREATE INDEX notes_by_project ON notes (project, updated_at);
        CREATE INDEX notes_by_revision ON notes (id, revision);
        CREATE INDEX notes_in_conflict ON notes (conflict_of) WHERE conflict_of IS NOT NULL;

        CREATE TABLE note_versions (
            note TEXT NOT NULL,
            version INTEGER NOT NULL,
            body BLOB NOT NULL,
            PRIMARY KEY (note, version)
        );

        CREATE TABLE note_labels (
            note TEXT NOT NULL,
            kind TEXT NOT NULL,
            value TEXT NOT NULL,
            PRIMARY KEY (note, kind, value)
        );
        CREATE INDEX note_labels_by_value ON note_labels (kind, value);

        CREATE TABLE note_tombstones (id TEXT PRIMARY KEY, deleted_at INTEGER NOT NULL);

        CREATE TABLE note_folders (name TEXT PRIMARY KEY, project TEXT NOT NULL);

        CREATE TABLE note_files (
            place TEXT NOT NULL,
            note TEXT NOT NULL,
            path TEXT NOT NULL,
            stamp TEXT NOT NULL,
            version INTEGER NOT NULL,
            revision INTEGER NOT NULL,
            content_hash TEXT NOT NULL,
            fields_hash TEXT NOT NULL,
            fault TEXT,
            PRIMARY KEY (place, note)
        );
        """,
    ),
    # Version 0.2 did not heed `private` in front matter, so every file is read once more.
    Migration(
        "read_private_marks",
        """
        UPDATE note_files SET stamp = '?'
        WHERE stamp != '' AND note IN (SELECT id FROM notes WHERE encrypted = 0)
        """,
    ),
    NOTES.add_checksums(),
    VERSIONS.add_checksums(),
    Migration("add_workspaces", "ALTER TABLE notes ADD COLUMN workspace TEXT;"),
]
