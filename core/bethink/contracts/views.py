"""A page of the dashboard."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from textual.widget import Widget

    from bethink.client import Client


@dataclass(frozen=True)
class View:
    title: str
    # The view is there if this operation is. Without `build`, it shows the operation's `Page`.
    operation: str
    # Takes a client that any thread may use, and the id of the chosen project, which is None for
    # the one around the caller. Import Textual inside it, as the server loads the plugin too.
    build: "Callable[[Client, str | None], Widget] | None" = None
