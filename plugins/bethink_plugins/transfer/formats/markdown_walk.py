"""Finds the Markdown files of a folder, and says which it leaves out."""

import os
from collections.abc import Iterator
from pathlib import Path

from bethink import Skipped
from bethink.contracts.transfer import Tally
from bethink_support.files.markdown_syntax import SUFFIXES


def walk(top: Path) -> Iterator[Path | Skipped | Tally]:
    if not top.is_dir():
        yield from [top] if _is_markdown(top.name) else []
        return

    errors: list[OSError] = []
    left_out: list[Path] = []

    for parent, folders, names in os.walk(top, onerror=errors.append):
        for file in (Path(parent, name) for name in sorted(filter(_is_markdown, names))):
            if file.name[0] == ".":
                left_out.append(file)
            else:
                yield file if file.is_file() else Skipped(str(file), "It leads to no regular file")

        children = [Path(parent, name) for name in sorted(folders) if name != ".git"]
        folders[:] = [child.name for child in children if _is_entered(child)]
        left_out += [child for child in children if _hides_markdown(child, top)]

    for error in errors:
        yield Skipped(error.filename, f"It cannot be listed: {error.strerror}")

    if left_out:
        listed = ", ".join(shown(path.relative_to(top)) for path in left_out)
        why = "Markdown that is hidden, in node_modules or in a linked folder is left out"
        yield Tally(warnings=[f"{why}. To import one of these, name it: {listed}"])


def shown(path: Path) -> str:
    return os.fsencode(path).decode(errors="replace")


def _is_markdown(name: str) -> bool:
    # macOS keeps a file's attributes in `._NAME`.
    return name.lower().endswith(SUFFIXES) and not name.startswith("._")


def _is_entered(folder: Path) -> bool:
    # A stranger's repository could link to any folder of the user's.
    return folder.name[0] != "." and folder.name != "node_modules" and not folder.is_symlink()


def _hides_markdown(folder: Path, top: Path) -> bool:
    if _is_entered(folder):
        return False
    if folder.is_symlink():  # it may lead to a whole disk, so it is not searched
        return not Path(os.path.realpath(folder)).is_relative_to(top)

    return any(_is_markdown(name) for _, _, names in os.walk(folder) for name in names)
