from bethink import Migration
from bethink_support.sql.text_tables import Format, TextTable

# `chat` and `content` are JSON strings, as a text column cannot hold a NUL.
MIGRATION = Migration(
    "create_messages",
    """
    CREATE TABLE chat_messages (
        owner TEXT NOT NULL,
        chat TEXT NOT NULL,
        number INTEGER NOT NULL,
        role TEXT NOT NULL,
        content TEXT NOT NULL,
        sent_at INTEGER NOT NULL,
        PRIMARY KEY (owner, chat, number)
    );
    CREATE INDEX chat_messages_by_time ON chat_messages (sent_at);
    """,
)

MESSAGES = TextTable(
    "chat_messages",
    noun="chat message",
    key=("owner", "chat", "number"),
    columns={"role": Format.TEXT, "content": Format.JSON_STRING},
)
