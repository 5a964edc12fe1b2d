"""Printing. Results go to stdout, all else to stderr, and stored text cannot drive a terminal."""

import json
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import click

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: str) -> str:
    """With each control character written out, as \\x1b."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def say(text: str = "") -> None:
    click.echo(safe(text))


def remark(text: str) -> None:
    click.echo(safe(text), err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        remark(f"Warning: {warning}")


def print_json(data: Any) -> None:
    import msgspec

    text = json.dumps(msgspec.to_builtins(data), indent=2, ensure_ascii=False)
    click.echo(_CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode())


def print_table(rows: Sequence[Sequence[object]]) -> None:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]

    for row in cells:
        say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def indented(text: str) -> str:
    return "\n".join(f"    {line}" for line in text.replace("\r\n", "\n").split("\n"))


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def local_time(written: str) -> str:
    return f"{datetime.fromisoformat(written).astimezone():%Y-%m-%d %H:%M}"
