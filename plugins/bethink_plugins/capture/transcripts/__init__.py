"""Reads the three agents' transcripts as turns, a line at a time."""

from pathlib import Path

from bethink import InvalidInputError
from bethink_plugins.capture.events import Agent
from bethink_plugins.capture.transcripts.claude_code import ClaudeCodeTranscript
from bethink_plugins.capture.transcripts.codex import CodexTranscript
from bethink_plugins.capture.transcripts.gemini_cli import GeminiCliTranscript
from bethink_plugins.capture.transcripts.reading import Transcript

READERS: dict[Agent, type[Transcript]] = {
    "claude-code": ClaudeCodeTranscript,
    "codex": CodexTranscript,
    "gemini-cli": GeminiCliTranscript,
}


def open_transcript(path: Path) -> Transcript:
    """Tells the agent by the content, and learns the session and its folder."""
    for row in CodexTranscript(path).rows():  # all of them read rows alike
        for reader in READERS.values():
            if (transcript := reader(path)).recognises(row):
                return transcript

    raise InvalidInputError(f"{path} is no transcript of Claude Code, Codex or Gemini CLI")
