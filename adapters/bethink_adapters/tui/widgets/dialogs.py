"""Questions to the user."""

from collections.abc import Iterable, Mapping

from rich.console import RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.events import Key
from textual.screen import ModalScreen
from textual.widgets import Button, Input, OptionList, Static

from bethink_adapters.tui.rendering import line, plain
from bethink_adapters.tui.widgets.detail import Detail


def frame(title: str) -> Vertical:
    box = Vertical(classes="dialog")
    box.border_title = line(title)
    return box


class Confirm(ModalScreen[bool]):
    AUTO_FOCUS = "#no"
    BINDINGS = [
        Binding("y", "dismiss(True)"),
        Binding("n,escape", "dismiss(False)"),
        Binding("left,right", "app.focus_next"),
    ]

    def __init__(self, question: str, about: str, verb: str, note: str = "") -> None:
        super().__init__()
        self._question, self._about, self._verb, self._note = question, about, verb, note

    def compose(self) -> ComposeResult:
        with frame(self._question):
            yield Static(line(self._about))
            if self._note:
                yield Static(plain(self._note, "yellow"), classes="note")

            with Horizontal(classes="buttons"):
                yield Button(line(f"y {self._verb}"), "error", id="yes", compact=True)
                yield Button("n No", id="no", compact=True)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.dismiss(event.button.id == "yes")


class Picker(ModalScreen[str | None]):
    """Gives the chosen value, or None if it is closed. Typing narrows the choices."""

    BINDINGS = [
        Binding("escape", "dismiss(None)"),
        Binding("down", "move(1)"),
        Binding("up", "move(-1)"),
    ]

    def __init__(self, title: str, choices: Mapping[str, Text], *, or_typed: bool = False) -> None:
        super().__init__()
        self._title, self._choices, self._or_typed = title, choices, or_typed
        self._options = OptionList(compact=True)
        self._options.can_focus = False
        self._values: list[str] = []

    def compose(self) -> ComposeResult:
        with frame(self._title):
            yield Input(placeholder="Type to narrow", compact=True)
            yield self._options

    def on_mount(self) -> None:
        self._narrow("")

    def on_input_changed(self, event: Input.Changed) -> None:
        self._narrow(event.value.strip())

    def on_input_submitted(self) -> None:
        self._options.action_select()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        event.stop()
        self.dismiss(self._values[event.option_index])

    def action_move(self, rows: int) -> None:
        self._options.highlighted = (self._options.highlighted or 0) + rows

    def _narrow(self, typed: str) -> None:
        fitting = {
            value: label
            for value, label in self._choices.items()
            if typed.casefold() in label.plain.casefold()
        }
        if typed and self._or_typed:
            fitting.setdefault(typed, line(typed, "italic"))

        self._values = list(fitting)
        self._options.set_options(fitting.values())
        self._options.highlighted = 0


class TextViewer(ModalScreen[str | None]):
    """A text, and keys that answer it. Gives the key that was pressed, or None."""

    BINDINGS = [Binding("escape,q,question_mark", "dismiss(None)")]

    def __init__(
        self, title: str, parts: Iterable[RenderableType | None], answers: Mapping[str, str] = {}
    ) -> None:
        super().__init__()
        self._title, self._parts, self._answers = title, parts, answers

    def compose(self) -> ComposeResult:
        with frame(self._title):
            yield Detail()

            with Horizontal(classes="buttons"):
                for key, verb in self._answers.items():
                    yield Button(line(f"{key} {verb}"), "primary", name=key, compact=True)
                yield Button("esc Close", compact=True)

    def on_mount(self) -> None:
        self.query_one(Detail).show(*self._parts)

    def on_key(self, event: Key) -> None:
        if event.key in self._answers:
            event.stop()
            self.dismiss(event.key)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.dismiss(event.button.name)
