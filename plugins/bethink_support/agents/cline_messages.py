"""Reads Cline's prompts and tool calls, for its hooks and its transcripts alike."""

import json
import re

from bethink_support.agents.contract import text_at

# The last four are those of the extension before 4.0.
TOOLS = {
    "run_commands": "Bash",
    "read_files": "Read",
    "editor": "Edit",
    "execute_command": "Bash",
    "read_file": "Read",
    "write_to_file": "Write",
    "replace_in_file": "Edit",
}
# A run that nobody attends gives its answer as this tool's `summary`.
FINAL_TOOL = "submit_and_exit"
QUESTION_TOOL = "ask_question"

# What the extension appends for a mention such as `@/src/cart.py`.
_ATTACHED = (
    r"\n<(?:(?:file|folder|url)_content|workspace_diagnostics|terminal_output|git_working_state"
    r"|git_commit|environment_details)[ >]"
)
_FROM_CLINE = (
    "<cline_internal_prompt",
    "[TASK RESUMPTION]",
    "[SYSTEM] This run is not complete",
    "The user approved switching to act mode. Continue with the approved plan now.",
    "System-delivered teammate async run updates:",
)


def typed_text(prompt: str) -> str:
    """Empty if Cline wrote the prompt itself."""
    prompt = re.sub(r"</?user_(?:input|command)\b[^<>]*>", "", prompt)
    prompt = re.sub(r"<mode_notice>[^<]*</mode_notice>", "", prompt).strip()
    return "" if prompt.startswith(_FROM_CLINE) else re.split(_ATTACHED, prompt, maxsplit=1)[0]


def is_scheduled(manifest: object) -> bool:
    """By the file that Cline keeps beside a session's messages."""
    return text_at(manifest, "metadata", "sessionHistoryOrigin", "mode") == "automation"


def is_unattended(manifest: object) -> bool:
    """Cline may then reply to the agent's question itself, with the first option."""
    return isinstance(manifest, dict) and manifest.get("interactive") is False


def decoded(value: object) -> object:
    """Cline gives some lists, objects and numbers as JSON in a string."""
    try:
        found = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value

    return value if isinstance(found, str) else found


def options_of(arguments: object) -> list[str]:
    """Of a question."""
    return [option for option in _listed(arguments, "options") if isinstance(option, str)]


def parts_of_call(
    tool: str, arguments: object, output: object, failed: bool
) -> list[tuple[object, str, bool | None]]:
    """The standard arguments, output and failure of each command or file that one call names."""
    results = found if isinstance(found := decoded(output), list) else [found]
    parts: list[tuple[object, str, bool | None]] = []

    for place, standard in enumerate(_standard_arguments(tool, arguments)):
        result = results[place] if place < len(results) else None

        if text_at(result, "error").endswith("Command was aborted"):  # by the user
            continue
        if isinstance(result, dict) and "success" in result:
            text = text_at(result, "result") or text_at(result, "error")
            text = re.sub(r"(?m)^\[(?:Command exited with code -?\d+|stderr)\]$", "", text)
            parts.append((standard, text, not result["success"]))
        elif not (failed and tool == "run_commands"):  # or it was refused, and never ran
            text = output if isinstance(output, str) else ""
            parts.append((standard, text, failed or None))

    return parts


def _standard_arguments(tool: str, arguments: object) -> list[object]:
    path = text_at(arguments, "path")

    match TOOLS.get(tool, tool):
        case "Bash":
            commands = _listed(arguments, "commands", "command", "cmd")
            return [{"command": _command_line(command)} for command in commands]
        case "Read":
            files = _listed(arguments, "files", "file_paths", "paths", "path")
            return [{"file_path": text_at(file) or text_at(file, "path")} for file in files]
        case "Edit":
            old, new = text_at(arguments, "old_text"), text_at(arguments, "new_text")
            return [{"file_path": path, "old_string": old, "new_string": new}]
        case "Write":
            return [{"file_path": path, "content": text_at(arguments, "content")}]
        case "apply_patch":
            return [{"command": text_at(arguments) or text_at(arguments, "input")}]

    return [arguments]


def _listed(arguments: object, *names: str) -> list[object]:
    """Cline takes a list or a single item, under one of several names or under none."""
    if isinstance(arguments, dict):
        arguments = next((arguments[name] for name in names if name in arguments), [])

    return found if isinstance(found := decoded(arguments), list) else [arguments]


def _command_line(command: object) -> str:
    if not isinstance(command, dict):
        return text_at(command)

    return " ".join([text_at(command, "command"), *map(str, _listed(command, "args"))])
