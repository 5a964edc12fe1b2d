"""Rules: the standing instructions that agents are given."""

from rich.text import Text
from textual.binding import Binding

from bethink import Client, InvalidInputError, Page
from bethink.contracts.rules import AddedRule, Rule
from bethink_adapters.formatting.muting import since_and_why
from bethink_adapters.formatting.rules import NO_RULES, NOT_BACK, source, whose
from bethink_adapters.formatting.text import absolute
from bethink_adapters.tui import rendering
from bethink_adapters.tui.views import memory_editing
from bethink_adapters.tui.widgets.form import Form
from bethink_adapters.tui.widgets.paged_list import Source
from bethink_adapters.tui.widgets.pane import Browser

_TOLD_SECONDS = 8


class Rules(Browser[Rule]):
    TITLE = "Rules"
    WITHOUT_AN_ITEM = ("add", "include_history")
    BINDINGS = [
        Binding("a", "add", "Add", tooltip="Add a rule"),
        Binding("e", "edit", "Edit", tooltip="Edit this rule"),
        Binding("m", "mute", "Mute", tooltip="Mute this rule for your agents, or unmute it"),
        Binding("x", "drop", "Drop", tooltip="Stop giving this rule to agents"),
        Binding("A", "include_history", "History", tooltip="Include old rules, or not"),
    ]

    def __init__(self, client: Client, project: str | None) -> None:
        super().__init__(client, project)
        self._include_history = False

    def source(self) -> Source[Rule]:
        request = {"project": self.project, "includeHistory": self._include_history}

        return Source(
            fetch=self.pages(Page[Rule], "rule.list", **request),
            row=_row,
            if_empty=f"{NO_RULES}, or press a to add one.",
        )

    async def describe(self, item: Rule) -> None:
        about = {
            "status": item.status,
            "muted": since_and_why(item.muted) if item.muted else None,
            "replaced by": item.replaced_by,
            "by": whose(item),
            "stated": absolute(item.stated_at),
            "source": source(item),
            "session": item.session_id,
            "scope": item.scope,
            "id": item.id,
        }
        self.detail.show(rendering.prose(item.content), rendering.fields(about))

    def action_add(self) -> None:
        self.app.push_screen(Form("New rule", "", {"scope": "project"}, self._add))

    def action_edit(self) -> None:
        self.with_current(lambda item: memory_editing.edit(self, item.id))

    def action_mute(self) -> None:
        self.with_current(lambda item: memory_editing.toggle_muted(self, item.id))

    def action_drop(self) -> None:
        self.with_current(self._drop)

    def action_include_history(self) -> None:
        self._include_history = not self._include_history
        self.listing.set_title("Rules, with their history" if self._include_history else self.TITLE)
        self.start_over()

    async def _add(self, changes: dict[str, str]) -> None:
        if not changes.get("content", "").strip():
            raise InvalidInputError("Write the rule")

        added = await self.ask(AddedRule, "rule.add", project=self.project, **changes)
        replaced = [f"It replaces: {old.content}" for old in added.replaced]

        done = "Added" if added.status == "created" else "A rule already says so"
        self.tell(done, added.warnings + replaced)
        self.start_over()

    async def _drop(self, item: Rule) -> None:
        """It asks no question, as the rule stays in the history."""
        dropped = await self.ask(dict, "rule.drop", id=item.id, project=self.project)
        replaced = [f"{NOT_BACK}: {old['content']}" for old in dropped["replaced"]]

        self.tell(f"Dropped: {item.content}", replaced, _TOLD_SECONDS)
        self.reload()


def _row(rule: Rule) -> Text:
    marks = {
        whose(rule): rule.by != "user",
        "global": rule.scope == "global",
        "muted": bool(rule.muted),
        rule.status: rule.status != "active",
    }
    return rendering.row(
        rendering.age(rule.stated_at),
        rendering.line(", ".join(mark for mark, applies in marks.items() if applies), "magenta"),
        rendering.line(rule.content, "" if rule.status == "active" else "dim"),
    )
