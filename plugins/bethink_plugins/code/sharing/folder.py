"""The folder of shared memories in a working tree. No symbolic link in it or to it is followed."""

import os
import posixpath
from itertools import accumulate
from pathlib import Path

from bethink import InvalidInputError, StorageError
from bethink_support.files.atomic import write_atomically
from bethink_support.files.folders import SUFFIXES
from bethink_support.files.text_files import TextFormat
from bethink_support.git import storable
from bethink_support.tree_mirror.source import IS_A_LINK, FileList

FOLDER = ".bethink/memories"

_LONGEST_PATH = 400
_BAD_NAME = "its name is too long, is not UTF-8 or holds a control character; rename it"


def list_files(root: Path) -> FileList:
    """Also in subfolders, but no hidden file and no README."""
    listing = FileList([], [root / ".bethink", root / FOLDER], {})
    if link := _link_on_the_way(root, FOLDER):
        return listing._replace(problems={link: IS_A_LINK})

    waiting = [FOLDER]
    while waiting:
        folder = waiting.pop()
        try:
            with os.scandir(root / folder) as found:
                entries = [entry for entry in found if not entry.name.startswith(".")]
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            listing.problems[folder] = str(error.strerror).lower()
            continue

        for entry in entries:
            path, name = f"{folder}/{entry.name}", entry.name.lower()
            is_a_memory = name.endswith(SUFFIXES) and name.rpartition(".")[0] != "readme"

            if entry.is_symlink():
                listing.problems[storable(path)] = IS_A_LINK
            elif not (entry.is_dir() or is_a_memory):
                continue
            elif len(path) > _LONGEST_PATH or not path.replace("\xa0", " ").isprintable():
                listing.problems[storable(path)] = _BAD_NAME
            elif entry.is_dir():
                waiting.append(path)
                listing.watched.append(root / path)
            else:
                listing.paths.append(path)

    listing.paths.sort()
    return listing


def write(root: Path, path: str, text: str, form: TextFormat | None = None) -> None:
    file = _inside(root, path)

    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        is_new = not file.exists()
        write_atomically(file, (form or TextFormat()).whole_file(text))
        if is_new:  # like its neighbours, and not for its owner alone
            file.chmod(file.parent.stat().st_mode & 0o666)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}") from error


def remove(root: Path, path: str) -> None:
    """With the folders that this leaves empty."""
    try:
        (file := _inside(root, path)).unlink(missing_ok=True)
        for folder in file.parents[: path.count("/")]:
            if any(folder.iterdir()):
                break
            folder.rmdir()
    except OSError as error:
        raise StorageError(f"Cannot remove {path}: {error.strerror}") from error


def _inside(root: Path, path: str) -> Path:
    """The path may have come with an import."""
    if os.path.normpath(path) != path or not path.startswith(f"{FOLDER}/"):
        raise InvalidInputError(f"Cannot change {path}: it is not in {FOLDER}")
    if link := _link_on_the_way(root, path):
        raise InvalidInputError(f"Cannot change {link}: {IS_A_LINK}")

    return root / path


def _link_on_the_way(root: Path, path: str) -> str | None:
    steps = accumulate(path.split("/"), posixpath.join)
    return next((step for step in steps if os.path.islink(root / step)), None)
