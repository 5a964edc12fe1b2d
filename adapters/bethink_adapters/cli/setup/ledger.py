"""Remembers how `setup` found the agents' folders, so that `--remove` can leave them so."""

from contextlib import suppress
from itertools import takewhile
from pathlib import Path

import msgspec

from bethink.errors import ConfigError
from bethink.home import Home
from bethink_adapters.cli.config_file import write_settings
from bethink_adapters.cli.setup.entries import Keys


class Ledger(msgspec.Struct, kw_only=True, rename="camel"):
    made_folders: list[str] = []
    # For each file that was there before us, the places in it that were.
    theirs: dict[str, list[Keys]] = {}
    # The text of those that held only white space.
    blank: dict[str, str] = {}

    @classmethod
    def of(cls, home: Home) -> "Ledger":
        try:
            return msgspec.json.decode(_file(home).read_bytes(), type=cls)
        except (FileNotFoundError, NotADirectoryError):
            return cls()
        except (OSError, msgspec.DecodeError) as error:
            raise ConfigError(f"Cannot read {_file(home)}: {error}. Delete it") from error

    def save(self, home: Home) -> None:
        if self != Ledger.of(home):
            write_settings(_file(home), msgspec.json.encode(self))

    def note_file(self, file: Path, text: str | None, places: list[Keys]) -> None:
        self.theirs.pop(name := str(file), None)
        self.blank.pop(name, None)

        if text is not None:
            self.theirs[name] = places
        if text is not None and not text.strip():
            self.blank[name] = text

    def once_emptied(self, file: Path, text: str) -> str | None:
        """The text for a file in which only braces are left, or None if it is to go."""
        is_theirs = str(file) in self.theirs or file.is_symlink()
        return self.blank.get(str(file), text) if is_theirs else None

    def note_missing_folders(self, file: Path) -> None:
        missing = map(str, takewhile(lambda folder: not folder.exists(), file.parents))
        self.made_folders = sorted({*self.made_folders, *missing})

    def remove_made_folders(self, file: Path) -> None:
        for folder in file.parents:
            if str(folder) in self.made_folders:
                with suppress(OSError):  # it holds something else by now
                    folder.rmdir()
                    self.made_folders.remove(str(folder))


def _file(home: Home) -> Path:
    return home.path / "setup.json"
