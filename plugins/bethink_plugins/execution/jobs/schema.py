from bethink import Migration
from bethink_support.sql.text_tables import Format, TextTable

# None comes back from a backup, as a job must not run again.
JOBS = TextTable(
    "executions",
    restore=False,
    noun="job",
    key=("id",),
    columns={"code": Format.JSON_STRING, "preview": Format.JSON_STRING},
)
OUTPUTS = TextTable(
    "execution_outputs",
    restore=False,
    noun="job's output",
    key=("execution",),
    columns={"stdout": Format.UTF8_BLOB, "stderr": Format.UTF8_BLOB},
)
ARTIFACTS = TextTable(
    "execution_artifacts",
    restore=False,
    noun="job's artifact",
    key=("execution", "name"),
    columns={"data": Format.BYTES},
)

# `code`, `preview`, `tags`, `folder` and `causes` are JSON. `attempt` is a token of the present
# attempt, without which no worker may write to the job.
MIGRATIONS = [
    Migration(
        "create_executions",
        """
        CREATE TABLE executions (
            id TEXT PRIMARY KEY,
            number INTEGER NOT NULL UNIQUE,
            project TEXT NOT NULL,
            owner TEXT NOT NULL,
            status TEXT NOT NULL,
            reason TEXT,
            language TEXT NOT NULL,
            code TEXT NOT NULL,
            preview TEXT NOT NULL,
            code_hash TEXT NOT NULL,
            priority INTEGER NOT NULL,
            turn INTEGER NOT NULL,
            timeout_seconds REAL NOT NULL,
            sandbox INTEGER NOT NULL,
            session_id TEXT,
            parent TEXT,
            tags TEXT NOT NULL,
            folder TEXT NOT NULL,
            causes TEXT NOT NULL,
            queued_at INTEGER NOT NULL,
            started_at INTEGER,
            finished_at INTEGER,
            attempts INTEGER NOT NULL DEFAULT 0,
            deaths INTEGER NOT NULL DEFAULT 0,
            attempt TEXT,
            worker TEXT,
            seen_at INTEGER,
            is_cancelled INTEGER NOT NULL DEFAULT 0,
            pid INTEGER,
            exit_code INTEGER,
            peak_memory_bytes INTEGER,
            cpu_seconds REAL,
            wall_seconds REAL
        );
        CREATE INDEX executions_in_turn ON executions (status, turn, number);
        CREATE INDEX executions_by_project ON executions (project, number);

        CREATE TABLE execution_outputs (
            execution TEXT PRIMARY KEY,
            written_at INTEGER NOT NULL,
            truncated INTEGER NOT NULL,
            remarks TEXT NOT NULL,
            stdout BLOB NOT NULL,
            stderr BLOB NOT NULL
        );
        CREATE INDEX execution_outputs_by_time ON execution_outputs (written_at);

        CREATE TABLE execution_artifacts (
            execution TEXT NOT NULL,
            name TEXT NOT NULL,
            mime_type TEXT NOT NULL,
            data BLOB NOT NULL,
            PRIMARY KEY (execution, name)
        );
        """,
    ),
    JOBS.add_checksums(),
    OUTPUTS.add_checksums(),
    ARTIFACTS.add_checksums(),
    Migration("add_workspaces", "ALTER TABLE executions ADD COLUMN workspace TEXT;"),
]
