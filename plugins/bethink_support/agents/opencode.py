"""How opencode words prompts and tool calls, both to its plugin and in its database."""

import re

TOOLS = {
    "bash": "Bash",
    "read": "Read",
    "write": "Write",
    "edit": "Edit",
    "apply_patch": "apply_patch",
}
ARGUMENTS = {
    "filePath": "file_path",
    "oldString": "old_string",
    "newString": "new_string",
    "patchText": "command",
}


def typed_text(prompt: str) -> str:
    """`opencode run` puts quotes around its argument, and adds its input on the next line."""
    quoted = re.match(r'"((?:\\"|[^"])*+)"(?=\n|$)', prompt)
    return quoted[1].replace('\\"', '"') + prompt[quoted.end() :] if quoted else prompt


def outcome(output: str, metadata: object) -> tuple[str, bool] | None:
    """A tool's own output, and whether it failed. None if it listed a folder or was stopped."""
    is_a_folder = output.partition("\n")[2].startswith("<type>directory</type>")
    if is_a_folder or output.endswith("User aborted the command\n</shell_metadata>"):
        return None

    # A command that ran out of time has null for its code.
    failed = isinstance(metadata, dict) and metadata.get("exit", 0) != 0
    return re.sub(r"</?shell_metadata>", "", output.removeprefix("(no output)")), failed


def replies(answers: list[list[str]]) -> list[str]:
    """What the user chose or typed for each question."""
    return [", ".join(choices).replace(" (Recommended)", "") for choices in answers]
