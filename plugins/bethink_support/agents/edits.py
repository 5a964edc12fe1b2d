"""Tells which lines an agent edited without keeping their text. A hook imports this."""

import os
import zlib

# Comparing more would take the hook past its deadline, and the whole event would be lost.
_LARGEST_FILE = 1_000_000
_MOST_LINES = 60
_MOST_PLACES = 5


def line_mark(line: str) -> int:
    """Too short to give the line away, and the same however the line is spaced."""
    return zlib.crc32("".join(line.split()).encode(errors="replace")) & 0xFFFFFF


def edited_lines(tool_input: dict[str, object], original: object, cwd: str) -> list[object]:
    """For each path of an edit that has just been made, the numbers and marks of its lines."""
    found: list[object] = []

    for path, replacements in _replacements(tool_input, original).items():
        text = _read(os.path.join(cwd, path))
        lines = text.split("\n")
        numbers = sorted(
            {n for old, new in replacements for n in _changed(text, old, new, original)}
        )

        if numbers := [number for number in numbers if lines[number].strip()]:
            step = -(-len(numbers) // _MOST_LINES)
            marked = [(number + 1, line_mark(lines[number])) for number in numbers[::step]]
            found.append({"path": path, "lines": marked})

    return found


def _replacements(
    arguments: dict[str, object], original: object
) -> dict[str, list[tuple[str, str]]]:
    path, patch, edits = (arguments.get(name) for name in ("file_path", "command", "edits"))
    if not isinstance(path, str):
        return _hunks(patch) if isinstance(patch, str) and len(patch) <= _LARGEST_FILE else {}

    pairs = [(original or "", arguments.get("content"))]
    for edit in edits if isinstance(edits, list) else [arguments]:
        if isinstance(edit, dict):
            pairs.append((edit.get("old_string"), edit.get("new_string")))

    texts = [(old, new) for old, new in pairs if isinstance(old, str) and isinstance(new, str)]
    return {path: [pair for pair in texts if max(map(len, pair)) <= _LARGEST_FILE]}


def _hunks(patch: str) -> dict[str, list[tuple[str, str]]]:
    """Of Codex's patch format."""
    hunks: dict[str, list[list[str]]] = {}
    current: list[list[str]] = [[]]

    for line in patch.splitlines():
        if line.startswith(("*** Add File: ", "*** Update File: ", "*** Move to: ")):
            current = hunks[line.partition(": ")[2]] = [[]]
        elif line.startswith(("@@", "*** ")):
            current.append([])
        else:
            current[-1].append(line)

    def without(sign: str, hunk: list[str]) -> str:
        return "\n".join(line[1:] for line in hunk if not line.startswith(sign))

    return {path: [(without("+", h), without("-", h)) for h in of] for path, of in hunks.items()}


def _changed(text: str, old: str, new: str, original: object) -> list[int]:
    """The indexes of the lines in which `new`, as it now stands in the text, differs from `old`."""
    before, after = (part.replace("\r\n", "\n").split("\n") for part in (old, new))
    known = set(before)
    offsets = [offset for offset, line in enumerate(after) if line.strip() and line not in known]

    if not offsets:  # lines were only removed or moved, so take the last one before that
        pairs = enumerate(zip(before, after, strict=False))
        differs = next((offset for offset, (was, now) in pairs if was != now), len(after))
        filled = [offset for offset, line in enumerate(after[:differs]) if line.strip()]
        offsets = filled[-1:] or [0]

    starts = _starts(text, "\n".join(after)) if new.strip() else []
    if isinstance(original, str) and old and len(starts) != 1:
        places = _starts(original.replace("\r\n", "\n"), "\n".join(before))
        starts = places if len(places) == 1 else starts

    last = text.count("\n")
    return [min(start + offset, last) for start in starts for offset in offsets]


def _starts(text: str, part: str) -> list[int]:
    starts: list[int] = []
    place = -1

    while len(starts) < _MOST_PLACES and (place := text.find(part, place + 1)) >= 0:
        starts.append(text.count("\n", 0, place))

    return starts


def _read(path: str) -> str:
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > _LARGEST_FILE:
            return ""

        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read()
    except OSError:  # the memory is then anchored to the whole file
        return ""
