"""Real text in bulk: the prose paragraphs of docstrings and documents under some folders."""

import ast
import random
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

_SHORTEST, _LONGEST = 50, 320
_PROSE = re.compile(r"[A-Za-z ]")


def paragraphs(folders: list[Path], count: int) -> list[str]:
    """Distinct paragraphs, in file order, from files that are taken at random."""
    files = sorted(
        path
        for folder in folders
        for path in folder.rglob("*")
        if path.suffix in (".py", ".md", ".rst") and path.is_file()
    )
    random.Random(0).shuffle(files)
    found: dict[str, None] = {}

    for file in files:
        for text in _texts_in(file):
            for block in re.split(r"\n\s*\n", text):
                if _is_prose(line := " ".join(block.split())):
                    found[line] = None

        if len(found) >= count:
            return list(found)[:count]

    raise SystemExit(f"These folders hold only {len(found):,} paragraphs; {count:,} are needed")


def _texts_in(file: Path) -> Iterator[str]:
    source = file.read_text(errors="replace")
    if file.suffix != ".py":
        yield source
        return

    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return  # not Python that this version reads, so not a source of text

    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            yield ast.get_docstring(node) or ""


def _is_prose(line: str) -> bool:
    fits = _SHORTEST <= len(line) <= _LONGEST and line.isprintable()
    return fits and len(_PROSE.findall(line)) > 0.85 * len(line)
