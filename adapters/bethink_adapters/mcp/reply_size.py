"""How large a reply may be. Standard library only, as the relay imports it."""

import json
from bisect import bisect_right
from collections.abc import Callable

# Claude Code accepts 25,000 tokens, and in dense text each byte can be one. Codex and Gemini CLI
# cut at about 40,000 bytes, and Codex may count JSON's escapes, so `size_of` does too.
MAX_REPLY_BYTES = 24_000
MAX_MESSAGE_BYTES = 3_000

_GAP = " [\u2026 {:,} characters left out \u2026] "


def size_of(text: str) -> int:
    """Its bytes inside a JSON string."""
    return len(json.dumps(text, ensure_ascii=False).encode(errors="replace")) - 2


def start_of(text: str, room: int, size: Callable[[str], int] = size_of) -> str:
    """As much of the text's start as fits."""
    lengths = range(1, min(len(text), room) + 1)
    return text[: bisect_right(lengths, room, key=lambda length: size(text[:length]))]


def shortened(message: str, room: int = MAX_MESSAGE_BYTES) -> str:
    """Without its middle if need be: an error that quotes its input has its advice at the end."""
    if size_of(message) <= room:
        return message

    half = (room - size_of(_GAP.format(len(message)))) // 2
    head, tail = start_of(message, half), start_of(message[: -half - 1 : -1], half)[::-1]
    return head + _GAP.format(len(message) - len(head) - len(tail)) + tail
