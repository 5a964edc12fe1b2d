"""Filters a file's text without moving its lines."""

from bethink.contracts.host import FilterText
from bethink_support.line_diff import LineMatcher


def filtered_in_place(text: str, filter_text: FilterText) -> str:
    """As a whole, since a secret may span pieces. The lines after it keep their numbers."""
    before, after = text.split("\n"), filter_text(text).text.split("\n")
    if len(before) == len(after):
        return "\n".join(after)

    lines: list[str] = []
    for _, _, old_end, start, end in LineMatcher(before, after).get_opcodes():
        lines += after[start:end]
        lines += [""] * (old_end - len(lines))

    return "\n".join(lines)
