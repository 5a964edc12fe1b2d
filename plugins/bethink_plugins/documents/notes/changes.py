"""Describes the difference between two versions of a text."""

from collections import Counter

from bethink_support.line_diff import unified_diff


def describe(old: str, new: str) -> tuple[str, int]:
    """Such as "Added 3 lines, 20 words", and how many characters were added and removed."""
    lines, words = (
        (Counter(split(old)), Counter(split(new))) for split in (str.splitlines, str.split)
    )
    lines_in, lines_out = lines[1] - lines[0], lines[0] - lines[1]
    words_in, words_out = words[1] - words[0], words[0] - words[1]

    growth = lines_in.total() - lines_out.total()
    added = _amounts("added", max(growth, 0), words_in.total())
    removed = _amounts("removed", max(-growth, 0), words_out.total())
    summary = "; ".join(filter(None, [added, removed])) or "changed the order or spacing"

    in_words = sum(len(word) * count for word, count in (words_in + words_out).items())
    return summary.capitalize(), max(in_words, abs(len(new) - len(old)), 1)


def unified(old: str, new: str, old_name: str, new_name: str) -> str:
    return unified_diff(old.splitlines(), new.splitlines(), (old_name, new_name))


def _amounts(verb: str, lines: int, words: int) -> str:
    counts = (lines, "line"), (words, "word")
    amounts = [f"{n} {noun}{'s' if n > 1 else ''}" for n, noun in counts if n]
    return f"{verb} {', '.join(amounts)}" if amounts else ""
