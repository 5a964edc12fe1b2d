"""Turns a hook's command into a program and its arguments. No shell ever sees it."""

import json
import re
import shlex
from collections.abc import Collection, Mapping
from typing import Any

from bethink import ForbiddenError

_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.""", re.DOTALL)
_OPERATOR = re.compile(r"\$\(|[;|&`<>()\n]")
_STARTS_A_COMMAND = re.compile(r"[;|&`(\n][^\S\n]*+([^\s;|&`<>()$]+)")
# In a longer word, a value could become part of a script for `sh -c` or the like.
_VARIABLE = re.compile(r"([\w=:./-]*)\$(\w+)([./][\w./-]*)?")
_LONGEST_VALUE = 8000


def parse_command(command: str, allowed: Collection[str]) -> list[str]:
    """It raises ForbiddenError for anything but one allowed program with arguments."""
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise ForbiddenError(f"Command not allowed: {str(error).lower()}") from None

    bare = _QUOTED.sub("_", command.strip())
    operator = _OPERATOR.search(bare)
    programs = _STARTS_A_COMMAND.findall(f";{bare}") if operator else words[:1] or ["(nothing)"]

    for program in (program for program in programs if program not in allowed):
        raise ForbiddenError(f"Command not allowed: {program}")
    if operator:
        raise ForbiddenError(f"Command not allowed: {operator[0]!r} needs a shell; use a script")

    return words


def substitute_variables(arguments: list[str], variables: Mapping[str, str]) -> list[str]:
    def filled(word: str) -> str:
        found = _VARIABLE.fullmatch(word)
        return found[1] + variables.get(found[2], "") + (found[3] or "") if found else word

    return list(map(filled, arguments))


def variables_of(context: Mapping[str, Any]) -> dict[str, str]:
    fields = {
        "BETHINK_EVENT": context["event"],
        "BETHINK_ID": context.get("id"),
        "BETHINK_PROJECT": context.get("project"),
        "SESSION_ID": context.get("sessionId"),
        "TOOL_NAME": context.get("toolName"),
    }
    fields |= {f"TOOL_INPUT_{name}": value for name, value in context.get("toolInput", {}).items()}

    return {
        re.sub(r"\W", "_", name, flags=re.ASCII): _as_text(value)
        for name, value in fields.items()
        if value is not None
    }


def _as_text(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    return text.replace("\0", "")[:_LONGEST_VALUE]
