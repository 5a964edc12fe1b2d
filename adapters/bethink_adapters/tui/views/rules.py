"""Rules: the standing instructions that agents are given."""

from rich.text import Text
from textual.binding import Binding

from bethink import Client, InvalidInputError, Memory, Page
from bethink.contracts.rules import RULE_TYPE, AddedRule, Rule
from bethink_adapters.formatting.muting import since_and_why
from bethink_adapters.formatting.rules import NO_RULES, NOT_BACK, source, whose
from bethink_adapters.formatting.text import absolute, one_line
from bethink_adapters.tui import rendering
from bethink_adapters.tui.views import memory_editing, sharing
from bethink_adapters.tui.views.memory_text import file_heading, with_file
from bethink_adapters.tui.widgets.form import Form
from bethink_adapters.tui.widgets.paged_list import Source
from bethink_adapters.tui.widgets.pane import Browser
from bethink_support.attribution import is_a_shared_id, is_shared

_TOLD_SECONDS = 8
_LONGEST_NAME = 20
# It starts the cursors of the shared rules, which follow the stored ones.
_SHARED = "shared:"


class Rules(Browser[Rule]):
    TITLE = "Rules"
    WITHOUT_AN_ITEM = ("add", "include_history")
    BINDINGS = [
        Binding("a", "add", "Add", tooltip="Add a rule"),
        Binding("e", "edit", "Edit", tooltip="Edit this rule"),
        Binding("m", "mute", "Mute", tooltip="Mute this rule for your agents, or unmute it"),
        Binding("x", "drop", "Drop", tooltip="Stop giving this rule to agents"),
        sharing.SHARE_KEY,
        Binding("A", "include_history", "Include old rules, or not", show=False),
    ]

    def __init__(self, client: Client, project: str | None) -> None:
        super().__init__(client, project)
        self._include_history = False
        self._files = sharing.SharedFiles(self)

    def source(self) -> Source[Rule]:
        request = {"project": self.project, "includeHistory": self._include_history}
        stored = self.pages(Page[Rule], "rule.list", **request)

        async def fetch(cursor: str | None) -> Page[Rule]:
            if cursor and cursor.startswith(_SHARED):
                return await self._shared_rules(cursor.removeprefix(_SHARED))

            page = await stored(cursor)
            await self._files.look_up(page.items)
            if not page.next:
                shared = await self._shared_rules(None)
                page.items, page.next = page.items + shared.items, shared.next

            return page

        return Source(
            fetch=fetch,
            row=lambda rule: _row(rule, self._file_of(rule)),
            if_empty=f"{NO_RULES}, or press a to add one.",
        )

    async def describe(self, item: Rule) -> None:
        await self._files.look_up([item])
        about = {
            "status": item.status,
            "muted": since_and_why(item.muted) if item.muted else None,
            "replaced by": item.replaced_by,
            "by": whose(item),
            "stated": absolute(item.stated_at),
            "source": None if is_a_shared_id(item.id) else source(item),
            "session": item.session_id,
            "scope": item.scope,
            "id": item.id,
        }
        heading = file_heading(file) if (file := self._file_of(item)) else None
        self.detail.show(heading, rendering.prose(item.content), rendering.fields(about))

    def action_add(self) -> None:
        self.app.push_screen(Form("New rule", "", {"scope": "project"}, self._add))

    def action_edit(self) -> None:
        self.with_current(lambda item: memory_editing.edit(self, item.id))

    def action_mute(self) -> None:
        self.with_current(lambda item: memory_editing.toggle_muted(self, item.id))

    def action_drop(self) -> None:
        self.with_current(self._drop)

    def action_share(self) -> None:
        self.with_current(lambda item: sharing.toggle(self, item.id))

    def action_include_history(self) -> None:
        self._include_history = not self._include_history
        self.listing.set_title("Rules, with their history" if self._include_history else self.TITLE)
        self.start_over()

    async def _shared_rules(self, cursor: str | None) -> Page[Rule]:
        filters = {"eventType": RULE_TYPE, "origin": "mirror"}
        request = {"filters": filters, "cursor": cursor, "limit": 100, "project": self.project}
        page = await self.ask(Page[Memory], "memory.list", **request)

        rules = [_as_rule(memory) for memory in page.items if is_shared(memory)]
        return Page(items=rules, next=page.next and _SHARED + page.next)

    def _file_of(self, rule: Rule) -> sharing.SharedFile | None:
        if is_a_shared_id(rule.id):
            return sharing.SharedFile(rule.id, rule.source or "")

        return self._files.of(rule.id)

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
        if is_a_shared_id(item.id):
            await sharing.toggle(self, item.id)
            return

        dropped = await self.ask(dict, "rule.drop", id=item.id, project=self.project)
        replaced = [f"{NOT_BACK}: {old['content']}" for old in dropped["replaced"]]

        self.tell(f"Dropped: {item.content}", dropped["warnings"] + replaced, _TOLD_SECONDS)
        self.reload()


def _as_rule(file: Memory) -> Rule:
    return Rule(
        id=file.id,
        content=file.content,
        scope=file.scope,
        by="teammate",
        owner=file.author or "someone",
        stated_at=file.timestamp,
        created_at=file.created_at,
        source=file.source,
        muted=file.muted,
    )


def _row(rule: Rule, file: sharing.SharedFile | None) -> Text:
    marks = [
        (one_line(whose(rule), _LONGEST_NAME), rule.by != "user"),
        ("global", rule.scope == "global"),
        ("muted", bool(rule.muted)),
        (rule.status, rule.status != "active"),
    ]
    text = rendering.line(rule.content, "" if rule.status == "active" else "dim")

    return rendering.row(
        rendering.age(rule.stated_at),
        rendering.line(", ".join(mark for mark, applies in marks if applies), "magenta"),
        with_file(file, text) if file else text,
    )
