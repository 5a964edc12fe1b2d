"""A dialog for writing: one long text and a few short ones."""

from collections.abc import Awaitable, Callable, Mapping, Sequence

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.screen import ModalScreen
from textual.widgets import Button, Input, Label, Static, TextArea

from bethink import BethinkError, InvalidInputError
from bethink_adapters.tui.calls import has_running_workers, start
from bethink_adapters.tui.rendering import line, plain
from bethink_adapters.tui.widgets.dialogs import Confirm, frame

_LONGEST_EDITED = 200_000
_SIGNS = dict(zip("\r\v\f\x1c\x1d\x1e\x85\u2028\u2029", "␍␋␌␜␝␞␤⏎¶", strict=True))

# Takes `content` and the short fields, each only if it has been changed.
Save = Callable[[dict[str, str]], Awaitable[object]]


class Form(ModalScreen[None]):
    """It stays open until saving has worked, so a refusal costs nothing that was typed."""

    AUTO_FOCUS = "TextArea"
    BINDINGS = [
        Binding("ctrl+s", "save", priority=True),
        Binding("escape", "cancel", priority=True),
    ]

    def __init__(
        self,
        title: str,
        content: str,
        fields: Mapping[str, str],
        save: Save,
        about: Sequence[str] = (),
    ) -> None:
        if len(content) > _LONGEST_EDITED:
            raise InvalidInputError(
                f"A text of over {_LONGEST_EDITED:,} characters cannot be edited here"
            )

        super().__init__()
        self._title, self._save, self._about = title, save, about
        # TextArea would make these all the same line end.
        self._stand_ins = {
            odd: sign for odd, sign in _SIGNS.items() if odd in content and sign not in content
        }
        shown = content.translate(str.maketrans(self._stand_ins))

        self._content = TextArea(shown, compact=True, highlight_cursor_line=False)
        self._inputs = {name: Input(value, compact=True) for name, value in fields.items()}
        self._problem = Static(id="problem")
        self._at_first = {"content": self._text(), **fields}

    def compose(self) -> ComposeResult:
        with frame(self._title):
            yield from (Static(line(text), classes="about") for text in self._about)
            yield self._content

            for name, field in self._inputs.items():
                yield Horizontal(Label(name), field, classes="field")

            yield self._problem
            with Horizontal(classes="buttons"):
                yield Button("^s Save", "primary", action="screen.save", compact=True)
                yield Button("esc Cancel", action="screen.cancel", compact=True)

    def on_input_submitted(self) -> None:
        self.action_save()

    def action_save(self) -> None:
        if not has_running_workers(self, "saving"):
            start(self, "saving", self._try_saving)

    def action_cancel(self) -> None:
        def answered(discard: bool | None) -> None:
            if discard:
                self.dismiss()

        if self.changes():
            is_sent = has_running_workers(self, "saving")
            state = "They were sent, and may still arrive." if is_sent else "They are not saved."
            question = Confirm("Discard your changes?", state, "Discard")
            self.app.push_screen(question, answered)
        else:
            self.dismiss()

    def _text(self) -> str:
        return self._content.text.translate(
            {ord(sign): odd for odd, sign in self._stand_ins.items()}
        )

    def changes(self) -> dict[str, str]:
        now = {"content": self._text(), **{n: i.value for n, i in self._inputs.items()}}
        return {name: value for name, value in now.items() if value != self._at_first[name]}

    async def _try_saving(self) -> None:
        try:
            await self._save(self.changes())
        except BethinkError as error:
            self._problem.update(plain(str(error), "red"))
        else:
            # A question about discarding may have been opened meanwhile.
            if not self.is_active:
                await self.app.pop_screen()
            self.dismiss()
