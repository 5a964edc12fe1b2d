"""A dark and a light theme, each with its meaning of Rich's `red`, `green` and so on."""

from rich.color import Color
from rich.terminal_theme import TerminalTheme
from textual.theme import Theme

# Black, red, green, yellow, blue, magenta, cyan and white.
_DARK = "#16181f #f2777f #8fcf7e #e6c069 #79a8f5 #c79bf0 #66c7d4 #d8dce6".split()
_LIGHT = "#23262e #b92532 #237032 #8a5d00 #1f5bc4 #7d3fb5 #0a6d7c #fafaf7".split()


def _theme(name: str, colours: list[str], text: str, background: str, panel: str) -> Theme:
    _, red, green, yellow, blue, magenta, cyan, _ = colours

    return Theme(
        name=name,
        dark=name == "dark",
        primary=blue,
        secondary=magenta,
        accent=cyan,
        warning=yellow,
        error=red,
        success=green,
        foreground=text,
        background=background,
        surface=background,
        panel=panel,
    )


def _terminal(colours: list[str], text: str, background: str) -> TerminalTheme:
    back, front, *named = (Color.parse(c).get_truecolor() for c in (background, text, *colours))
    return TerminalTheme(back, front, list(named))


DARK = _theme("dark", _DARK, _DARK[-1], _DARK[0], "#242835")
LIGHT = _theme("light", _LIGHT, _LIGHT[0], _LIGHT[-1], "#e6e7e3")
DARK_TERMINAL = _terminal(_DARK, _DARK[-1], _DARK[0])
LIGHT_TERMINAL = _terminal(_LIGHT, _LIGHT[0], _LIGHT[-1])
