"""How an anchor is written: `path`, `path::symbol` or `path:10-24`."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from bethink.contracts.code import Lines
from bethink.errors import InvalidInputError

_LINES = re.compile(r":(\d{1,9})(?:-(\d{1,9}))?$")


class AnchorTarget(NamedTuple):
    path: str
    symbol: str | None = None
    lines: Lines | None = None

    @classmethod
    def parse(cls, anchor: str) -> "AnchorTarget":
        path, marked, symbol = anchor.partition("::")
        if marked:
            return cls(path, symbol)
        if found := _LINES.search(path):
            return cls(path[: found.start()], lines=(int(found[1]), int(found[2] or found[1])))

        return cls(path)

    def __str__(self) -> str:
        if self.symbol is not None:
            return f"{self.path}::{self.symbol}"
        if self.lines:
            first, last = self.lines
            return f"{self.path}:{first}" + (f"-{last}" if last != first else "")

        return self.path


def path_of(anchor: str) -> str:
    return AnchorTarget.parse(anchor).path


def relative_anchors(anchors: list[str], cwd: Path | None, root: Path | None) -> list[str]:
    """From the project's root, each once. One that leads out of the project is refused."""
    return list(dict.fromkeys(_relative(anchor, cwd, root) for anchor in anchors))


def _relative(anchor: str, cwd: Path | None, root: Path | None) -> str:
    written = path_of(anchor)
    path = os.path.normpath(written)

    if root and cwd:
        # A path is read from the project's root, unless it only makes sense from where we stand.
        from_root, from_here = root / path, cwd / path
        use_here = path.startswith("..") or (
            not os.path.lexists(from_root) and os.path.lexists(from_here)
        )
        path = _inside(Path(os.path.normpath(from_here if use_here else from_root)), root)

    if not written or os.path.isabs(path) or path.split("/")[0] == "..":
        raise InvalidInputError(f"files: {anchor} is not a path inside the project")

    return path + anchor[len(written) :]


def _inside(path: Path, root: Path) -> str:
    # The root has no links in it, but the caller may have reached it through one.
    return os.path.relpath(path if path.is_relative_to(root) else os.path.realpath(path), root)
