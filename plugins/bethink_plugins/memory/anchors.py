"""Anchors tie a memory to code: `path`, `path::symbol` or `path:10-24`."""

import os
import re
from pathlib import Path

from bethink import Caller, InvalidInputError
from bethink.contracts.project import Checkout

_LINES = re.compile(r":\d+(?:-\d+)?$")


def path_of(anchor: str) -> str:
    return _LINES.sub("", anchor.partition("::")[0])


def relative_anchors(anchors: list[str], caller: Caller, checkout: Checkout | None) -> list[str]:
    return list(dict.fromkeys(_relative(anchor, caller, checkout) for anchor in anchors))


def _relative(anchor: str, caller: Caller, checkout: Checkout | None) -> str:
    written = path_of(anchor)
    path = os.path.normpath(written)

    if checkout and caller.cwd:
        # A path is read from the project's root, unless it only makes sense from where we stand.
        from_root, from_here = checkout.root / path, caller.cwd / path
        use_here = path.startswith("..") or (
            not os.path.lexists(from_root) and os.path.lexists(from_here)
        )
        path = _inside(Path(os.path.normpath(from_here if use_here else from_root)), checkout.root)

    if not written or os.path.isabs(path) or path.split("/")[0] == "..":
        raise InvalidInputError(f"files: {anchor} is not a path inside the project")

    return path + anchor[len(written) :]


def _inside(path: Path, root: Path) -> str:
    # The root has no links in it, but the caller may have reached it through one.
    return os.path.relpath(path if path.is_relative_to(root) else os.path.realpath(path), root)
