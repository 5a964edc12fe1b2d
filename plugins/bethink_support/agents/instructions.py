"""Works out which of a project's files an agent has loaded by itself."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from bethink_support.agents.contract import Instructions
from bethink_support.files import text_files

_IMPORT = re.compile(r"(?<![^\s(*])@([\w./-]{1,200}+)")
_CODE = re.compile(r"(?ms)^ *+```.*?(?:^ *+```|\Z)|`[^`\n]*+`")
_DEEPEST_IMPORT = 5
_MOST_FILES = 200


def loaded_files(
    instructions: Instructions, root: Path, started_in: Path, near: Iterable[Path]
) -> dict[Path, str]:
    """The text of each, by its real path. `near` are files whose folders the agent may go to."""
    root = Path(os.path.realpath(root))
    ends = [Path(os.path.realpath(started_in))]
    ends += [file.parent for file in near if instructions.nested]
    folders = {f for end in ends for f in (end, *end.parents) if f.is_relative_to(root)}

    waiting = [file for folder in folders for file in _found_in(folder, root, instructions)]
    texts: dict[Path, str] = {}

    for _ in range(_DEEPEST_IMPORT + 1):
        files, waiting = waiting[:_MOST_FILES], []

        for file in files:
            if (real := _inside(root, file)) and real not in texts and os.path.isfile(real):
                with suppress(text_files.UnreadableError):  # then it has no sections either
                    texts[real] = text = text_files.read(real)[0]
                    names = _IMPORT.findall(_CODE.sub("", text)) if instructions.imports else []
                    waiting += [real.parent / name.rstrip(".") for name in dict.fromkeys(names)]

    return texts


def _found_in(folder: Path, root: Path, instructions: Instructions) -> Iterator[Path]:
    above = [each for each in (folder, *folder.parents) if each.is_relative_to(root)]

    for name in instructions.names:
        preferred = instructions.unless.get(name, ())
        if any(os.path.isfile(each / other) for each in above for other in preferred):
            continue

        if not name.endswith("/"):
            yield folder / name
        elif real := _inside(root, folder / name):
            for inner, _, files in islice(os.walk(real), _MOST_FILES):
                yield from (Path(inner, file) for file in files)


def _inside(root: Path, path: Path) -> Path | None:
    real = Path(os.path.realpath(path))
    return real if real.is_relative_to(root) else None
