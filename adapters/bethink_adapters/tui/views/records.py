"""A plugin's view that is only an operation: its page's items as a list."""

import json
from typing import Any

from rich.text import Text

from bethink import Client, Page, View
from bethink_adapters.tui import rendering
from bethink_adapters.tui.widgets.paged_list import Source
from bethink_adapters.tui.widgets.pane import Browser

_COLUMNS = 4
_COLUMN_WIDTH = 18


class Records(Browser[dict[str, Any]]):
    def __init__(self, client: Client, project: str | None, view: View, takes: list[str]) -> None:
        super().__init__(client, project)
        self._view, self._takes = view, takes

    def on_mount(self) -> None:
        self.listing.set_title(self._view.title)

    def keep_current(self) -> None:
        """Nothing says that a stranger's operation is cheap, so it runs only when asked."""

    def source(self) -> Source[dict[str, Any]]:
        return Source(
            fetch=self._fetch,
            row=_row,
            key=lambda item: _as_text(item.get("id", item)),
            if_empty=f"Nothing yet. This view lists what {self._view.operation} returns.",
        )

    async def describe(self, item: dict[str, Any]) -> None:
        self.detail.show(rendering.fields({name: _as_text(value) for name, value in item.items()}))

    async def _fetch(self, cursor: str | None) -> Page[dict[str, Any]]:
        wanted = {"project": self.project, "cursor": cursor}
        request = {name: value for name, value in wanted.items() if name in self._takes}

        page = await self.ask(Page[dict[str, Any]], self._view.operation, **request)
        page.next = page.next if "cursor" in self._takes else None
        return page


def _row(item: dict[str, Any]) -> Text:
    *first, last = [_as_text(value) for value in item.values()][:_COLUMNS] or [""]
    cells = (rendering.cell(text, _COLUMN_WIDTH) for text in first)
    return rendering.row(*cells, rendering.line(last))


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
