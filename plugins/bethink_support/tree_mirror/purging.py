"""A purge changes no file of a repository, so it names those that would bring the text back."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from bethink import Caller
from bethink.contracts.purge import Redacted
from bethink_support.files.text_files import UnreadableError
from bethink_support.tree_mirror.mirror import TreeMirror
from bethink_support.tree_mirror.source import read_inside


def name_holders(
    mirror: TreeMirror, request: Any, caller: Caller, run: Callable[[Any], Redacted]
) -> Redacted:
    """Wraps `store.purge`."""
    result = run(request)
    result.warnings += (
        f"{file} holds it, and so may git's history; edit the file, or the text will be read again"
        for root in mirror.roots()
        for file in _holding(request.text.strip(), mirror, root)
    )
    return result


def _holding(text: str, mirror: TreeMirror, root: Path) -> Iterator[Path]:
    for path in mirror.source.files(root).paths:
        with suppress(UnreadableError):  # then it is not indexed either
            if text in read_inside(root, path)[0]:
                yield root / path
