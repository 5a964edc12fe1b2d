"""The dashboard's settings, and its own views, which it gets as it would an outsider's."""

from collections.abc import Iterator
from functools import partial
from pkgutil import resolve_name
from typing import Any

from bethink import Client, Settings, View, hookimpl

# Each title, the operation that it cannot do without, and its module.
_VIEWS = [
    ("Overview", "system.status", "overview"),
    ("Memories", "memory.list", "memories"),
    ("Rules", "rule.list", "rules"),
    ("Review", "memory.check", "review"),
    ("Sessions", "session.list", "sessions"),
    ("Notes", "note.list", "notes"),
    ("Chats", "chat.list", "chats"),
    ("Jobs", "execution.list", "executions"),
    ("Projects", "project.list", "projects"),
    ("Maintenance", "maintenance.list", "maintenance"),
]


class TuiSettings(Settings, frozen=True):
    theme: str = "dark"


@hookimpl
def bethink_settings() -> type[Settings]:
    return TuiSettings


@hookimpl
def bethink_views() -> Iterator[View]:
    for title, operation, module in _VIEWS:
        yield View(title, operation, partial(_build, f"{module}:{module.title()}"))


def _build(name: str, client: Client, project: str | None) -> Any:
    """Imported late, as the server loads this plugin too, and has no use for Textual."""
    return resolve_name(f"bethink_adapters.tui.views.{name}")(client, project)
