"""Printing. Results go to stdout, all else to stderr, and stored text cannot drive a terminal.

A terminal gets colour, relative times and tables that fit it. A pipe gets plain, whole lines.
"""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from bethink_adapters.formatting.text import CONTROL, absolute, relative, safe

if TYPE_CHECKING:
    from bethink import Hit, Memory

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_NARROWEST_LAST_COLUMN = 20


def say(text: str = "", **style: Any) -> None:
    """`style` is as for `click.style`."""
    click.echo(_styled(safe(text), style))


def print_info(text: str, **style: Any) -> None:
    click.echo(_styled(safe(text), style), err=True)


def warn(warnings: Iterable[str]) -> None:
    """Each only once in a command."""
    context = click.get_current_context(silent=True)
    told: set[str] = context.meta.setdefault("warnings", set()) if context else set()

    for warning in warnings:
        if warning not in told:
            told.add(warning)
            print_info(f"Warning: {warning}", fg="yellow")


def source_label(memory: "Memory | Hit") -> str:
    from bethink_support.attribution import attribution

    return attribution(memory)


def print_diff(diff: str) -> None:
    for line in diff.split("\n"):
        say(line, fg=_DIFF_COLOURS.get(line[:1]))


def print_json(data: Any) -> None:
    import msgspec

    text = json.dumps(msgspec.to_builtins(data), indent=2, ensure_ascii=False)
    click.echo(CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode())


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "", *, cut: bool = False
) -> None:
    """If there are no rows, it prints only `empty`, to stderr. `cut` keeps a row to one line."""
    if cells := _cells(rows):
        _print_columns([list(header), *cells], has_header=True, cut=cut)
    elif empty:
        print_info(empty)


def print_fields(fields: Iterable[tuple[str, object]]) -> None:
    if cells := _cells(fields):
        _print_columns(cells, has_header=False)


def when(time: datetime | str) -> str:
    moment = datetime.fromisoformat(time) if isinstance(time, str) else time
    return relative(moment) if sys.stdout.isatty() else absolute(moment)


def _styled(text: str, style: dict[str, Any]) -> str:
    """click drops the style again where the stream is no terminal."""
    is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return text if is_plain or not any(style.values()) else click.style(text, **style)


def _cells(rows: Iterable[Sequence[object]]) -> list[list[str]]:
    """A line break in a cell could pass for another row."""
    return [[" ".join(safe(str(cell)).expandtabs(1).splitlines()) for cell in row] for row in rows]


def _print_columns(rows: list[list[str]], *, has_header: bool, cut: bool = False) -> None:
    on_terminal = sys.stdout.isatty()
    lines = _fitted(rows, cut) if on_terminal else _padded(rows)

    for number, line in enumerate(lines):
        say(line.rstrip(), bold=has_header and number == 0)


def _padded(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)) for row in rows]


def _fitted(rows: list[list[str]], cut: bool) -> list[str]:
    """Only the last column wraps, so that an id can still be copied."""
    from rich.cells import cell_len, set_cell_size
    from rich.console import Console
    from rich.text import Text

    console = Console()
    *widths, _ = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    indent = sum(widths) + 2 * len(widths)
    room = console.width - indent
    lines = []

    for *cells, last in rows:
        start = "".join(f"{set_cell_size(*pair)}  " for pair in zip(cells, widths, strict=True))
        if cut and cell_len(last) > (most := max(room, _NARROWEST_LAST_COLUMN)):
            last = set_cell_size(last, most - 1) + "\u2026"

        can_wrap = not cut and room >= _NARROWEST_LAST_COLUMN and " " in last
        first, *more = map(str, Text(last).wrap(console, room)) if can_wrap else [last]
        lines += [start + first, *(" " * indent + line for line in more)]

    return lines
