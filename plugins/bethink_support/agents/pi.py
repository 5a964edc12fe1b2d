"""How pi words prompts and tool calls, both to its extension and in its session files."""

import os
import re

TOOLS = {"bash": "Bash", "read": "Read", "write": "Write", "edit": "Edit"}


def typed_text(prompt: str) -> str:
    """Without the files that `@` names, and with a skill's text as the command that called it."""
    if skill := re.match(r'<skill name="([^"\n]+)" location="', prompt):
        return f"/skill:{skill[1]} {prompt.rpartition('</skill>')[2].strip()}".strip()

    # A file may hold these tags too, so all from the first to the last goes.
    before, _, files = prompt.partition('<file name="/')
    _, closed, after = files.rpartition("</file>\n")
    return before + after if closed else prompt


def standard_arguments(arguments: object) -> object:
    """With the path under its standard name. pi's tools take `~` for the home folder."""
    if not (isinstance(arguments, dict) and isinstance(path := arguments.get("path"), str)):
        return arguments

    others = {name: value for name, value in arguments.items() if name != "path"}
    return {**others, "file_path": os.path.expanduser(path) if path[:2] == "~/" else path}


def failed_output(result: str) -> str | None:
    """Of a command that failed. None if it was stopped or refused, or if this is no command."""
    output, _, status = result.rpartition("\n\n")
    if status.startswith("Command exited with code"):
        return output.removeprefix("(no output)")

    return result if status.startswith("Command timed out") else None
