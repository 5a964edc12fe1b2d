"""The tabs and the project's name."""

from rich.text import Text
from textual.containers import Horizontal
from textual.widgets import Static, Tab, Tabs


class TopBar(Horizontal):
    """Takes a second line for the name where it would cover a tab."""

    def __init__(self, tabs: Tabs) -> None:
        self._project_name = _ProjectName(Text("connecting…", "dim"))
        super().__init__(tabs, self._project_name)

    def name_project(self, name: Text) -> None:
        self._project_name.update(name)
        self.call_after_refresh(self._fit)

    def on_resize(self) -> None:
        self.call_after_refresh(self._fit)

    def _fit(self) -> None:
        tabs_end = max((tab.virtual_region.right for tab in self.query(Tab)), default=0)
        needed = tabs_end + self._project_name.outer_size.width
        self.set_class(needed > self.size.width, "-stacked")


class _ProjectName(Static):
    async def on_click(self) -> None:
        await self.run_action("app.pick_project")
