"""How a folder lies among others."""

import os
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from bethink import InvalidInputError
from bethink_plugins.code.projects.observation import Observation
from bethink_support.git import holds_everything, locate, read_text

_SUBMODULE = re.compile(r'^[ \t]*path[ \t]*=[ \t]*"?([^"\r\n]+)', re.MULTILINE)


def folders_around(cwd: Path) -> Iterator[Path]:
    """The folders above one without git, or the repositories that a submodule is part of."""
    location = locate(cwd)
    if location.git_dir is None:
        yield from takewhile(lambda folder: not holds_everything(folder), cwd.parents)
        return

    while (above := locate(location.root.parent)).git_dir and above.root != location.root:
        paths = map(str.strip, _SUBMODULE.findall(read_text(above.root / ".gitmodules")))
        if str(location.root.relative_to(above.root)) not in paths:
            return

        location = above
        yield location.root


def check_not_removed(seen: Observation) -> None:
    """A folder that was removed may have been a worktree. One of another machine has its path."""
    if seen.exists:
        return

    parts = Path(seen.path).parts
    # As `/Users/ada/shop` is where there is no `/Users/ada`.
    is_foreign = len(parts) > 3 and parts[1] != "tmp" and not os.path.exists(Path(*parts[:3]))

    if not is_foreign:
        raise InvalidInputError(
            f"The folder {seen.path} no longer exists, so its project cannot be told;"
            " name one with --project"
        )
