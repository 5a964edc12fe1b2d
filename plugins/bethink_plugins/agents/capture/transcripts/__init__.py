"""Reads the agents' transcripts as turns, a line at a time."""

from pathlib import Path

from bethink import InvalidInputError
from bethink_plugins.agents.capture.transcripts import cline
from bethink_plugins.agents.capture.transcripts.base import Transcript
from bethink_plugins.agents.capture.transcripts.claude_code import ClaudeCodeTranscript
from bethink_plugins.agents.capture.transcripts.codex import CodexTranscript
from bethink_plugins.agents.capture.transcripts.copilot_cli import CopilotCliTranscript
from bethink_plugins.agents.capture.transcripts.gemini_cli import GeminiCliTranscript
from bethink_plugins.agents.capture.transcripts.opencode import is_database
from bethink_plugins.agents.capture.transcripts.pi import PiTranscript
from bethink_plugins.agents.capture.transcripts.qwen_code import QwenCodeTranscript
from bethink_support.files import text_files

_KINDS: list[type[Transcript]] = [
    QwenCodeTranscript,  # before Claude Code, whose reader would take its rows too
    ClaudeCodeTranscript,
    cline.ClineTranscript,
    CodexTranscript,
    CopilotCliTranscript,
    GeminiCliTranscript,
    PiTranscript,
]
READERS = {kind.agent: kind for kind in _KINDS}
_SNIFF_BYTES = 2**22


def is_transcript(path: Path) -> bool:
    if is_database(path):
        return True

    try:
        if path.suffix.lower() == ".json" and path.is_file():
            mark = '"sessionId"' if path.name.endswith(cline.SUFFIX) else '"projectHash"'
            return mark in text_files.head_of(path, 1000)

        return path.suffix.lower() == ".jsonl" and bool(open_transcript(path, _SNIFF_BYTES))
    except InvalidInputError:
        return False


def open_transcript(path: Path, within: int | None = None) -> Transcript:
    """Detects the agent from the content, and finds the session and its folder."""
    # Gemini CLI's reads the rows of all. A wrong encoding is reported later, with the turns.
    for row in GeminiCliTranscript(path).rows(within, strict=False):
        for reader in READERS.values():
            if (transcript := reader(path)).recognises(row):
                return transcript

    raise InvalidInputError(f"{path} is no transcript of an agent that Bethink knows")
