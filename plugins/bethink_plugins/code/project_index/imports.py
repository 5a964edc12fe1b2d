"""Reads what a Python, JavaScript or TypeScript file imports."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ast_grep_py import SgNode

LANGUAGES = ("python", "javascript", "typescript")

_PYTHON_IMPORT = re.compile(r"(?m)^[ \t]*(?:from \S+ )?import (?:\([^)]*\)?|(?:.*\\\r?\n)*.*)")
_SCRIPT_IMPORT = re.compile(r"(?:from|import|require)\s*+\(?\s*+['\"].*")
# A specifier is a name, and never a data URL or an address with a password in it.
_SPECIFIER = re.compile(r"(?:node:)?[\w@~$./ +\[\]()-]{1,300}")


def read_imports(path: str, language: str, text: str) -> list[str]:
    """As written; for Python's `from a import b`, `a:b`."""
    from ast_grep_py import SgRoot

    # Parsing is most of a scan, so it stops after the last thing that looks like an import.
    likely = _PYTHON_IMPORT if language == "python" else _SCRIPT_IMPORT
    if not (end := max((found.end() for found in likely.finditer(text)), default=0)):
        return []

    parser = "tsx" if path.endswith(".tsx") else language
    root = SgRoot(text[:end], parser).root()
    return list(dict.fromkeys(_of_python(root) if language == "python" else _of_script(root)))


def _of_python(root: SgNode) -> Iterator[str]:
    kinds = ("import_statement", "import_from_statement")
    for node in root.find_all(any=[{"kind": kind} for kind in kinds]):
        if "\ufffd" in re.sub("#.*", "", node.text()):  # a name that is not Unicode
            continue

        names = [(name.field("name") or name).text() for name in node.field_children("name")]

        if module := node.field("module_name"):
            yield from (f"{module.text()}:{name}" for name in names or ["*"])
        else:
            yield from names


def _of_script(root: SgNode) -> Iterator[str]:
    """From the statements down, as finding a string's parent takes a step for each level."""
    kinds = ("import_statement", "export_statement", "call_expression")

    for node in root.find_all(any=[{"kind": kind} for kind in kinds]):
        function, arguments = node.field("function"), node.field("arguments")
        if node.kind() != "call_expression":  # the child is TypeScript's `a = require("b")`
            sources = [each.field("source") for each in (node, *node.named_children())]
        elif function and function.kind() in ("identifier", "import") and arguments:
            is_import = function.text() in ("require", "import")
            sources = [*arguments.named_children()] if is_import else []
        else:
            continue

        strings = (each.text()[1:-1] for each in sources if each and each.kind() == "string")
        yield from filter(_SPECIFIER.fullmatch, strings)
