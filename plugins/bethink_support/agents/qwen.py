"""What Qwen Code's hooks and transcripts have in common. A hook imports this."""

SHELL = "run_shell_command"
TOOLS = {"edit": "Edit", "notebook_edit": "NotebookEdit"}


def typed_text(prompt: str, submitted: str) -> str:
    """`prompt` has files and commands expanded, and `submitted` only a mark for a long paste."""
    if submitted.startswith("/") or (submitted and "[Pasted Content " not in submitted):
        return submitted

    for heading in ("referenced files ---", "MCP resource "):
        prompt = prompt.partition(f"\n--- Content from {heading}")[0]

    return prompt


def shell_output(report: str) -> str | None:
    """None if the report is not of a command that ran to its end."""
    body, has_ended, _ = report.rpartition("\nExit Code: ")
    if not has_ended:
        return None

    output = body.partition("\nOutput: ")[2] or body
    return output.removesuffix("\nError: (none)").removeprefix("(empty)")
