"""Lays a conversation out as the text of a prompt."""

from collections.abc import Sequence

from bethink_plugins.documents.chat.requests import Message

_LONGEST = 500


def prompt(recalled: Sequence[Message], history: Sequence[Message], current: str | None) -> str:
    sections = {
        "[From earlier in this chat:]": [_line(m.role, _cut(m.content)) for m in recalled],
        "[Previous conversation:]": [_line(m.role, _cut(m.content)) for m in history],
        "[Current message:]": [] if current is None else [_line("user", current)],
    }
    return "\n\n".join("\n".join([title, *lines]) for title, lines in sections.items() if lines)


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."


def _line(role: str, text: str) -> str:
    # A message's further lines are quoted, so that none can pass for a speaker's or a heading.
    return f"{role.title()}: " + "\n> ".join(text.splitlines())
