"""Finds in Gemini CLI's files what it does not tell its hooks. A hook imports this."""

import json
import mmap
import os
import zlib

from bethink_support.agents.contract import text_at

DELEGATING_TOOL = "invoke_agent"
# A compaction writes its summary, this reply, and then the messages that it keeps.
COMPACTION_REPLY = "Got it. Thanks for the additional context!"

_REPLY_ROW = b'"type":"gemini"'
_COMPACTION_ROW = _REPLY_ROW + f',"content":[{{"text":"{COMPACTION_REPLY}"}}]'.encode()
_SEARCHED_BYTES = 2**24
# The other built-in ones only read Gemini CLI's manual, or drive a browser.
_BUILT_IN_SUBAGENTS = ("generalist", "codebase_investigator")


def last_compaction(transcript: str) -> str:
    """An id for it, or nothing if there was none."""
    row = _last_row_with(_COMPACTION_ROW, transcript)
    return f"{zlib.crc32(row):08x}" if row else ""


def subagent_calling(tool: str, arguments: object, transcript: str) -> str:
    """An id for the subagent that made this call, or nothing if the main agent did."""
    row = _last_row_with(_REPLY_ROW, transcript)
    if DELEGATING_TOOL.encode() not in row or not row.endswith(b"\n"):
        return ""

    calls = json.loads(row).get("toolCalls") or ()
    if any((call.get("name"), call.get("args")) == (tool, arguments) for call in calls):
        return ""

    unfinished = (call for call in calls if call.get("status") in ("scheduled", "executing"))
    return next((text_at(c, "id") for c in unfinished if c.get("name") == DELEGATING_TOOL), "")


def is_local_subagent(name: str, project: str) -> bool:
    """A remote one is somebody else's service, which must not be sent the user's memories."""
    import re
    from glob import escape, glob

    home = os.environ.get("GEMINI_CLI_HOME") or os.path.expanduser("~")
    tops = [f"{escape(top)}/.gemini" for top in (project, home)]
    files = [
        file for top in (*tops, f"{tops[1]}/extensions/*") for file in glob(f"{top}/agents/*.md")
    ]

    naming = re.compile(rf"""\bname["']?\s*:\s*["']?{re.escape(name)}(?![\w-])""")
    definitions = list(filter(naming.search, map(_text_of, files)))
    is_known = bool(definitions) or name in _BUILT_IN_SUBAGENTS

    return is_known and not any("agent_card" in text for text in definitions)


def _text_of(path: str) -> str:
    try:
        with open(path, errors="replace") as file:
            return file.read()
    except OSError:  # so Gemini CLI has not loaded it either
        return ""


def _last_row_with(mark: bytes, path: str) -> bytes:
    """No message's text can hold the mark, as its quotes would be escaped."""
    if not (os.path.isfile(path) and os.path.getsize(path)):
        return b""

    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if (place := data.rfind(mark, max(len(data) - _SEARCHED_BYTES, 0))) < 0:
            return b""

        data.seek(data.rfind(b"\n", 0, place) + 1)
        return data.readline()
