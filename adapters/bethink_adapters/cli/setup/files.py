"""An agent's settings file, edited so that everything that is not ours stays as it was."""

import copy
import difflib
import json
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from bethink.errors import ConfigError


class SettingsFile:
    """JSON or TOML, by its suffix. Change `data`, then call `write`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._text = self._read()

        try:
            self.data: Any = self._parse(self._text.removeprefix("\ufeff"))
        except (ValueError, TOMLKitError, RecursionError) as error:
            raise self.refusal(f"it cannot be parsed ({error})") from None

        if not isinstance(self.data, dict):
            raise self.refusal("it holds no object")

        self._before = copy.deepcopy(self.data)

    @property
    def is_changed(self) -> bool:
        return bool(self.data != self._before)

    def part(self, parent: Any, key: str, kind: type[dict[Any, Any] | list[Any]]) -> Any:
        """The object or list under a key, made if it is missing."""
        if parent.get(key) is None:
            is_toml = self.path.suffix == ".toml"
            parent[key] = tomlkit.table(is_super_table=parent is self.data) if is_toml else kind()

        if not isinstance(parent[key], kind):
            raise self.refusal(f"its {key} is not {'a list' if kind is list else 'an object'}")

        return parent[key]

    def refusal(self, reason: str) -> ConfigError:
        return ConfigError(f"{self.path}: {reason}. No file was changed; correct it and try again")

    def difference(self) -> str:
        """Without context lines, as the file may hold keys."""
        before = self._format(self._before).splitlines() if self._text else []
        after, name = self._format(self.data).splitlines(), str(self.path)
        return "\n".join(difflib.unified_diff(before, after, name, name, n=0, lineterm=""))

    def write(self) -> None:
        file = self.path.resolve()  # a dotfiles manager's link stays a link

        try:
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor, draft = tempfile.mkstemp(dir=file.parent)
            with os.fdopen(descriptor, "wb") as stream:
                # An escape stands for a lone surrogate, which JSON can hold and UTF-8 cannot.
                stream.write(self._format(self.data).encode(errors="backslashreplace"))

            if file.exists():
                shutil.copymode(file, draft)
            Path(draft).replace(file)
        except OSError as error:
            raise ConfigError(f"Cannot write {file}: {error.strerror}") from error

    def _read(self) -> str:
        try:
            return self.path.read_bytes().decode()
        except FileNotFoundError:
            return ""
        except UnicodeDecodeError:
            raise self.refusal("it is not UTF-8") from None
        except OSError as error:
            raise self.refusal(f"it cannot be read ({error.strerror})") from None

    def _parse(self, text: str) -> Any:
        if self.path.suffix == ".toml":
            return tomlkit.parse(text)

        return json.loads(text, object_pairs_hook=_without_repeats) if text.strip() else {}

    def _format(self, data: Any) -> str:
        mark = "\ufeff" if self._text.startswith("\ufeff") else ""
        if self.path.suffix == ".toml":
            return mark + tomlkit.dumps(data)

        indent = re.search(r"\n([ \t]+)\S", self._text)
        text = json.dumps(data, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
        return mark + (text.replace("\n", "\r\n") if "\r\n" in self._text else text)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Writing it back would drop one of the two."""
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("an object has the same key twice")

    return found
