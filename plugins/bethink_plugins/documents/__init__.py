"""Text that people and bots write: notes, Markdown files and chats."""
