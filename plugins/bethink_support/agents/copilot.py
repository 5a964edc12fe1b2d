"""What Copilot CLI's hooks and transcripts have in common. A hook imports this."""

import json
import re

from bethink_support.agents.contract import Payload, text_at
from bethink_support.agents.events import call_fingerprint

TOOLS = {
    "bash": "Bash",
    "view": "Read",
    "create": "Write",
    "edit": "Edit",
    "apply_patch": "apply_patch",
}
ARGUMENTS = {
    "path": "file_path",
    "file_text": "content",
    "old_str": "old_string",
    "new_str": "new_string",
}


def arguments_of(tool: str, given: object) -> object:
    """A patch is plain text, and older versions give all arguments as JSON in a text."""
    if tool == "apply_patch" and not text_at(given).startswith("{"):
        return {"command": text_at(given) or text_at(given, "input")}

    try:
        return arguments_of(tool, json.loads(given)) if isinstance(given, str) else given
    except ValueError:
        return None


def step_id(payload: Payload) -> str:
    """Its hooks give calls no ids, but the transcript repeats their payloads."""
    tool = text_at(payload, "toolName")
    arguments = arguments_of(tool, payload.get("toolArgs"))
    return f"{payload['timestamp']}/{call_fingerprint(tool, arguments)}"


def shell_result(report: str) -> tuple[str, bool | None]:
    """A command's output, and whether it failed. That is unknown while it still runs."""
    output, _, last = report.rstrip().rpartition("\n")
    ending = re.fullmatch(r"<(?:shellId: \S+ completed|exited) with exit code (-?\d+)>", last)
    if not ending:
        return report, None

    if output.startswith("Output too large to read at once"):
        output = output.partition("\nPreview")[2].partition("\n")[2]

    return output, ending[1] != "0"


def typed_text(prompt: str) -> str:
    """`/skill words` reaches a hook as the whole text of that skill."""
    if not (skill := re.match(r'The user explicitly invoked the "(/[^"\s]+)" skill\.', prompt)):
        return prompt

    _, has_words, words = prompt.rpartition("</skill-context>")[0].rpartition("\nARGUMENTS: ")
    return f"{skill[1]} {words.strip()}" if has_words else skill[1]
