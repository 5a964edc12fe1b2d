"""Makes a file's name of a text."""

import unicodedata

_LONGEST_BYTES = 80


def slug(text: str) -> str:
    """In one case, as some file systems tell none apart."""
    folded = unicodedata.normalize("NFKC", text).lower().replace("'", "")
    kept = (
        c if c.isalnum() or c == "_" or unicodedata.category(c)[0] == "M" else " " for c in folded
    )
    name = "-".join("".join(kept).split())
    return name.encode()[:_LONGEST_BYTES].decode(errors="ignore").strip("-")
