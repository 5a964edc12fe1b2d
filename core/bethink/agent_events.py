"""Reduces an agent's prompts and tool calls to what is worth keeping: no bodies, blobs or secrets.

Hooks and transcripts both pass through here. A hook imports it, so patterns compile at first use.
"""

import re
import zlib

from bethink.secrets import redact

_READS = ("Read", "read_file")
_WRITES = ("Write", "Edit", "MultiEdit", "NotebookEdit", "write_file", "replace")
_SHELLS = ("Bash", "run_shell_command")

LONGEST_TEXT = 8000
_LONGEST_COMMAND = 600
_LONGEST_LINE = 240
_ERROR_LINES = 4
# Redaction reads further than what is kept, so that no cut leaves the start of a secret.
_READ_AHEAD = 20_000

_ERROR = (
    r"\b\w*(?:Error|Exception)(?:\[\w+\])?(?::| TS\d)|\b(?:error|ERROR|fatal|panic)(?:\[\w+\])?:"
    r"|\berror (?:TS|CS)\d|^npm (?:ERR!|error)|^(?:FAILED|FAIL|--- FAIL:|ERROR) |: \*\*\* "
    r"|: (?:command )?not found|No such file or directory|Permission denied|No module named"
    r"|Connection refused|Segmentation fault|panicked at"
)
_FILE_VIEWERS = "cat head tail sed nl bat less".split()
_LOOKERS = "ls grep rg find fd wc diff cd pwd echo which test [ tree stat".split()


def clean(text: str, limit: int = LONGEST_TEXT) -> str:
    text = text[: limit + _READ_AHEAD].encode(errors="replace").decode()

    if not "".join(text.split()).isprintable():
        text = re.sub(r"\x1b\[[\d;?]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f]", "", text)

    text = redact(text)[0]
    if any(len(word) >= 200 for word in text.split()):
        text = re.sub(r"[A-Za-z0-9+/=_-]{200,}", "[binary]", text)

    text = text.strip()
    return text if len(text) <= limit else text[: limit - 1] + "\u2026"


def tool_event(
    tool: str, arguments: object, output: str = "", failed: bool | None = False
) -> dict[str, object] | None:
    """None for a call that leaves no trail. `failed` is None if the agent does not say."""
    if not isinstance(arguments, dict):
        return None

    path = arguments.get("file_path") or arguments.get("notebook_path")
    command = arguments.get("command")

    if tool in _SHELLS and isinstance(command, str) and command.strip():
        return _command_event(command, output, failed)
    if failed:
        return None
    if tool == "apply_patch" and isinstance(command, str):
        headers = r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$"
        return file_event("file_write", re.findall(headers, command, re.MULTILINE))
    if tool in _READS + _WRITES and isinstance(path, str):
        return file_event("file_read" if tool in _READS else "file_write", [path])

    return None


def file_event(kind: str, paths: list[str]) -> dict[str, object] | None:
    usable = [path for path in dict.fromkeys(paths) if path.isprintable() and 0 < len(path) <= 1000]
    return {"kind": kind, "paths": usable[:100]} if usable else None


def gemini_shell_result(report: str) -> tuple[str, bool]:
    """The output in Gemini CLI's report of a command, and whether the command failed."""
    output, found, code = report.rpartition("\nExit Code: ")
    failed = bool(found) and code[:1] in "123456789" and code.count("\n") <= 4

    return output.partition("Output: ")[2].removeprefix("(empty)"), failed


def only_looks(command: str) -> bool:
    """Whether it just shows something. What it shows is then no error of its own."""
    words = command.split()
    if words[:1] == ["cd"] and "&&" in command:
        return only_looks(command.partition("&&")[2])

    changes = "-i" in words or any(sign in command for sign in (" >", "&&", ";"))
    git_looks = words[:1] == ["git"] and words[1:2] in (["status"], ["log"], ["diff"], ["show"])
    return not words or (not changes and (git_looks or words[0] in _FILE_VIEWERS + _LOOKERS))


def error_lines(output: str, *, surely_failed: bool = True) -> str:
    """The few lines of a command's output that name the error."""
    tail = output[-_READ_AHEAD:]
    if "\0" in tail or tail.count("\ufffd") > 8:
        return ""

    lines = [line.strip() for line in clean(tail, _READ_AHEAD).splitlines() if line.strip()]
    telling = [line for line in lines if re.search(_ERROR, line[:1000])]
    kept = list(dict.fromkeys(telling))[:_ERROR_LINES] or (lines[-2:] if surely_failed else [])

    return "\n".join(line[:_LONGEST_LINE] for line in kept)


def call_fingerprint(tool: str, arguments: object) -> str:
    """Stands for the id of an MCP call, for an agent that gives its calls none."""
    fields = sorted(arguments.items()) if isinstance(arguments, dict) else []
    texts = [(name, value) for name, value in fields if isinstance(value, str)]
    return f"{tool}:{zlib.crc32(ascii(texts).encode()):08x}"


def _command_event(command: str, output: str, failed: bool | None) -> dict[str, object]:
    if "<<" in command:  # a here-document is often a file's body
        command = re.sub(r"(<<-?\s*\\?['\"]?\w+['\"]?.*)\n[\s\S]*", "\\1 \u2026", command, count=1)

    event: dict[str, object] = {"kind": "command_run", "text": clean(command, _LONGEST_COMMAND)}
    words = [word.strip("'\"") for word in str(event["text"]).split()]

    if only_looks(command):
        # Codex reads files with the shell. Which of these words are files is decided later.
        named = words[1:] if words[:1] and words[0] in _FILE_VIEWERS else []
        return {**event, "paths": [word for word in named if word[:1] not in "-|"][:8]}

    error = "" if failed is False else error_lines(output, surely_failed=bool(failed))
    return {**event, "failed": bool(failed or error), "error": error}
