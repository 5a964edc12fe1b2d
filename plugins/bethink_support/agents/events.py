"""Reduces an agent's prompts and tool calls to what is worth keeping: no bodies, blobs or secrets.

Hooks and transcripts both pass through here. A hook imports it, so patterns compile at first use.
"""

import re
import zlib

from bethink_support.secrets import redact

_READS = ("Read", "read_file")
_WRITES = ("Write", "Edit", "MultiEdit", "NotebookEdit", "write_file", "replace")
_SHELLS = ("Bash", "run_shell_command")

LONGEST_TEXT = 8000
_KEPT_OF_THE_START = 16_000
_KEPT_OF_THE_END = 4000
_LONGEST_READ_WHOLE = 500_000
_LONGEST_COMMAND = 600
# Redaction reads further than what is kept, so that no cut leaves the start of a secret.
_READ_AHEAD = 20_000

_FILE_VIEWERS = "cat head tail sed nl bat less".split()
_READ_ONLY = "ls grep rg find fd wc diff cd pwd echo which test [ tree stat sort uniq true".split()
_FILTERS = "tee awk cut tr egrep jq printf :".split()
_GIT_READ_ONLY = ("git status", "git log", "git diff", "git show", "git grep", "git blame")
_QUOTED = r"'[^']*'" r'|(?<!\\)"(?:[^"\\]|\\.)*+"'


def clean(text: str, limit: int = LONGEST_TEXT) -> str:
    text = text[: limit + _READ_AHEAD].encode(errors="replace").decode()

    if not "".join(text.split()).isprintable():
        text = re.sub(r"\x1b\[[\d;?]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f]", "", text)

    text = redact(text)[0]
    if any(len(word) >= 200 for word in text.split()):
        text = re.sub(r"[A-Za-z0-9+/=_-]{200,}", "[binary]", text)

    return start_of(text.strip(), limit)


def clean_message(text: str) -> str:
    """A prompt or an answer. A long one keeps its end too, where the point usually is."""
    # What hides a secret may begin anywhere before the end, so all of it has to be read.
    if len(text) > _LONGEST_READ_WHOLE:
        return clean(text, _KEPT_OF_THE_START)

    whole = clean(text, 2 * _LONGEST_READ_WHOLE)
    if len(whole) <= _KEPT_OF_THE_START + _KEPT_OF_THE_END:
        return whole

    # Each part closes its own code fence.
    start, end = whole[:_KEPT_OF_THE_START], whole[-_KEPT_OF_THE_END:]
    closing = "\n```" if start.count("```") % 2 else ""
    opening = "```\n" if end.count("```") % 2 else ""
    return f"{start}{closing}\n\u2026\n{opening}{end}"


def start_of(text: str, limit: int = LONGEST_TEXT) -> str:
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


def leaves_a_trail(tool: str) -> bool:
    return tool in (*_READS, *_WRITES, *_SHELLS, "apply_patch")


def file_event(kind: str, paths: list[str]) -> dict[str, object] | None:
    usable = [path for path in dict.fromkeys(paths) if path.isprintable() and 0 < len(path) <= 1000]
    return {"kind": kind, "paths": usable[:100]} if usable else None


def gemini_shell_result(report: str) -> tuple[str, bool]:
    """The output in Gemini CLI's report of a command, and whether the command failed."""
    output, found, code = report.rpartition("\nExit Code: ")
    failed = bool(found) and code[:1] in "123456789" and code.count("\n") <= 4

    output = output if failed else report.partition("\nProcess Group PGID: ")[0]
    return output.partition("Output: ")[2].removeprefix("(empty)"), failed


def is_read_only(command: str) -> bool:
    """Whether it only shows something, so that an error in its output is not its own."""
    return all(map(_is_read_only, _simple_commands(command)))


def call_fingerprint(tool: str, arguments: object) -> str:
    """Stands for the id of an MCP call, for an agent that gives its calls none."""
    fields = sorted(arguments.items()) if isinstance(arguments, dict) else []
    texts = [(name, value) for name, value in fields if isinstance(value, str)]
    return f"{tool}:{zlib.crc32(ascii(texts).encode()):08x}"


def _command_event(command: str, output: str, failed: bool | None) -> dict[str, object]:
    if "<<" in command:  # a here-document is often a file's body
        line = re.search(r"<<-?\s*+\\?['\"]?\w.*", command)
        if line and line.end() < len(command):
            command = f"{command[: line.end()]} \u2026"

    if ">" in command or "tee" in command:  # and so is this
        command = _without_written_text(command)

    whole = clean(command, _READ_AHEAD)
    text = start_of(whole, _LONGEST_COMMAND)
    event: dict[str, object] = {"kind": "command_run", "text": text}
    if text != whole:  # an excluded path may be named past the cut
        event["uncut"] = whole

    parts = _simple_commands(text)
    sources = _simple_commands(text, filters=False)
    # Codex reads files with the shell. Which of these words are files is decided later.
    viewed = [word for words in sources if words[0] in _FILE_VIEWERS for word in words[1:]]
    paths = [word for word in viewed if word[0] != "-" and not word.isdigit()][:12]

    if failed is False and _hides_its_status(text, parts):
        failed = None
    if failed is False or all(map(_is_read_only, parts if failed else sources)):
        return event | {"paths": paths}

    from bethink_support.agents.errors import error_lines, may_name_an_error

    # Beside a file's text, only a line that names an error is taken, and only if it surely failed.
    tail = output[-_READ_AHEAD:]
    is_text = "\0" not in tail and tail.count("\ufffd") <= 8
    error = ""
    if is_text and (failed or (not paths and may_name_an_error(tail))):
        error = error_lines(clean(tail, _READ_AHEAD), any_line=bool(failed) and not paths)

    return event | {"failed": bool(failed or error), "error": error}


def _hides_its_status(command: str, parts: list[list[str]]) -> bool:
    """As `pytest | tail` and `make || true` do, which succeed whatever their first part did."""
    last = command.rpartition("&&")[2]
    is_followed = len(parts) > 1 and any(mark in last for mark in "|;\n")
    return is_followed and (_is_read_only(parts[-1]) or parts[-1][0] in _FILTERS)


def _without_written_text(command: str) -> str:
    """Elides what `echo`, `printf` or a here-string puts into a file."""

    def elided(found: re.Match[str]) -> str:
        return f"{found[1]} \u2026 {found[2]}" if found[2] else found[0]

    # The end is optional, so that every try matches, and no text is read twice.
    into_a_file = r"&?>(?!&|\s*/dev/)|\|\s*(?:sudo\s+)?tee\b"
    arguments = rf"(?:{_QUOTED}|\\[\s\S]|\$\([^()]*\)|[^|;&<>\n])*+"
    command = re.sub(rf"\b(echo|printf)\s{arguments}({into_a_file})?", elided, command)
    return re.sub(rf"<<<\s*(?:{_QUOTED}|[^\s|;&<>])++", "<<< \u2026", command)


def _simple_commands(command: str, *, filters: bool = True) -> list[list[str]]:
    """The words of each, roughly. A quoted text that is more than a name becomes `_`.

    Without `filters`, those that read from a pipe are left out.
    """
    if "'" in command or '"' in command:
        command = re.sub(_QUOTED, _unquoted, command)

    for harmless in ("2>&1", "2>/dev/null", ">/dev/null"):
        command = command.replace(harmless, "")
    for separator in ("||", "&", ";"):
        command = command.replace(separator, "\n")

    pipelines = (line.split("|")[: None if filters else 1] for line in command.splitlines())
    return [words for pipeline in pipelines for part in pipeline if (words := part.split())]


def _unquoted(quoted: re.Match[str]) -> str:
    inside = quoted[0][1:-1]
    return inside if inside and set(inside).isdisjoint(" \t\n&|;>") else "_"


def _is_read_only(words: list[str]) -> bool:
    edits = words[0] == "sed" and any(word.startswith(("-i", "--in-place")) for word in words)
    shows = words[0] in _FILE_VIEWERS + _READ_ONLY or " ".join(words[:2]) in _GIT_READ_ONLY

    return shows and not edits and not any(">" in word for word in words)
