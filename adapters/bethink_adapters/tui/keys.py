"""Describes the keys that work at present, for the help and the command palette."""

from collections.abc import Iterator

from textual.app import App
from textual.binding import Binding
from textual.dom import DOMNode

from bethink_adapters.tui.rendering import fields, section
from bethink_adapters.tui.widgets.dialogs import TextViewer

_MOVING = {
    "1 to 9, 0": "Go to a view",
    "↑ ↓ j k": "Move, or scroll",
    "g G pgup pgdn": "Move further",
    "tab": "Go to the next pane",
    "enter": "Open",
    "esc": "Go back",
    "^p": "Open the command palette, which also has the themes",
}


def bindings_of(node: DOMNode) -> Iterator[Binding]:
    for binding in Binding.make_bindings(node.BINDINGS):
        if binding.description:
            yield binding


def help_for(app: App[None], title: str, view: DOMNode | None) -> TextViewer:
    def table(node: DOMNode) -> dict[str, str]:
        return {app.get_key_display(b): b.tooltip or b.description for b in bindings_of(node)}

    own = table(view) if view else {}
    return TextViewer(
        "Keys",
        [
            section(title, [fields(own)] if own else []),
            section("Everywhere", [fields(table(app) | _MOVING)]),
        ],
    )
