"""Edits Bethink's [mcp_servers.bethink] table in a TOML text, and no byte outside it.

Only that table goes through tomlkit, which moves other keys about in some layouts.
"""

import re
from itertools import takewhile
from typing import Any

import tomlkit

_OUR_TABLE = re.compile(r"""\s*\[\s*mcp_servers\s*\.\s*["']?bethink["']?\s*[].]""")


def with_our_server(text: str, entry: dict[str, Any] | None) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    # The text around our tables: the entry's own, and those under it, such as its `env`.
    around, ours = [""], []

    for table in re.split(r"^(?=[ \t]*\[)", text, flags=re.MULTILINE):
        if _OUR_TABLE.match(table):
            ours.append(_without_last_comments(table))
            around.append(table[len(ours[-1]) :])
        else:
            around[-1] += table

    # A table goes with the blank line before it, which is how it is added below.
    before, *between = [re.sub(r"(\r?\n){1,2}\Z", "", part) for part in around[:-1]] + around[-1:]
    after = "".join(between)

    if entry is None:
        return before + after if around[0] else after.lstrip("\r\n")

    document = tomlkit.parse("\n\n".join(ours).replace("\r\n", "\n") + "\n" if ours else "")
    if ours:
        _update(document, {"mcp_servers": {"bethink": entry}})
    else:
        document["mcp_servers"] = {"bethink": entry}
    table = tomlkit.dumps(document).strip("\n").replace("\n", newline)

    if ours:
        return around[0] + table + after
    if not text:
        return table + newline

    before = re.sub(r"\r?\n\Z", "", text)
    return before + newline * 2 + table + text[len(before) :]


def _without_last_comments(table: str) -> str:
    """They belong to the next table."""
    lines = table.split("\n")
    last = list(takewhile(lambda line: line.strip()[:1] in ("", "#"), reversed(lines)))
    return "\n".join(lines[: len(lines) - len(last)]).removesuffix("\r")


def _update(table: Any, wanted: dict[str, Any]) -> None:
    """Key by key, so that the user's comments in it stay."""
    for key in [key for key in table if key not in wanted]:
        del table[key]

    for key, value in wanted.items():
        if isinstance(value, dict) and isinstance(table.get(key), dict):
            _update(table[key], value)
        elif table.get(key) != value:
            table[key] = value
