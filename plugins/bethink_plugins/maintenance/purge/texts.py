"""Ways to take a secret out of a text."""

import re
from bisect import bisect_left
from collections.abc import Collection

from bethink.contracts.purge import Redact
from bethink_support.purging import PREVIEW

MARKER = "[REDACTED purged]"

_ANY_MARKER = re.compile(r"(\[REDACTED[^\]]{0,100}\])")
# A shorter end of a preview is more likely to be chance than the start of the secret.
_SHORTEST_START = 4
# A preview without an ellipsis is not cut to less than this.
_SHORTEST_CUT = 100


def without(secret: str) -> Redact:
    """Any white space in it matches any other, as previews and titles are put on one line."""
    words = secret.split()
    pattern, one_line = re.compile(r"\s+".join(map(re.escape, words))), " ".join(words)

    def redact(text: str, name: str) -> str:
        # Otherwise a word of the marker could be purged from it without end.
        spans = [marker.span() for marker in _ANY_MARKER.finditer(text)]

        def replace(found: re.Match[str]) -> str:
            begun = bisect_left(spans, (found.start() + 1,))
            in_marker = begun and found.end() <= spans[begun - 1][1]
            return found[0] if in_marker else MARKER

        text = pattern.sub(replace, text)
        kept = text.removesuffix("...")
        if name == PREVIEW and (kept != text or len(text) >= _SHORTEST_CUT):
            for length in range(min(len(one_line), len(kept)), _SHORTEST_START - 1, -1):
                if kept.endswith(one_line[:length]):
                    return kept[:-length] + MARKER

        return text

    return redact


def as_redacted_in(text: str, redacted: Collection[str]) -> str:
    """What became of an old text, given all that its item says since the purge.

    The secret is not known any more, so a text that the item no longer has is dropped whole.
    """
    if text in redacted:
        return text

    return max((new for new in redacted if _became(text, new)), key=len, default=MARKER)


def _became(old: str, new: str) -> bool:
    first, *rest = _ANY_MARKER.split(new)[::2]
    if not (rest and old.startswith(first) and old.endswith(rest[-1])):
        return False

    place = len(first)
    for piece in rest:
        if (found := old.find(piece, place)) < 0:
            return False
        place = found + len(piece)

    return True
