"""An agent's settings file, edited so that everything that is not ours stays as it was."""

import copy
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from bethink.errors import ConfigError
from bethink_adapters.cli.config_file import write_settings
from bethink_adapters.cli.setup import jsonc
from bethink_adapters.cli.setup.masked_diff import masked_diff
from bethink_adapters.cli.setup.toml_server import with_our_server


class SettingsFile:
    """TOML by its suffix, or else JSON. Change `data`, then call `prepare` and `write`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._text = self._new_text = self._read()

        try:
            self.data: Any = self._parse(self._text)
        except (ValueError, RecursionError) as error:
            raise self.refusal(f"it cannot be parsed ({error})") from None

        if not isinstance(self.data, dict):
            raise self.refusal("it holds no object")

        self._before = copy.deepcopy(self.data)

    def prepare(self) -> bool:
        """Whether there is anything to write. Refuses a text that would not read back the same."""
        if self.data == self._before:
            return False

        # The user's [mcp_servers] line stays, even with no server under it.
        optional: dict[str, Any] = {"mcp_servers": {}}

        with suppress(ValueError):
            self._new_text = self._edited()
            if optional | self._parse(self._new_text) == optional | self.data:
                return True

        if self.path.suffix == ".toml":
            raise self.refusal("its MCP servers are not written as [mcp_servers.NAME] tables")
        raise self.refusal("its layout cannot be edited safely")

    def part(self, parent: Any, key: str, kind: type[dict[Any, Any] | list[Any]]) -> Any:
        """The object or list under a key, made if it is missing."""
        if parent.get(key) is None:
            parent[key] = kind()

        if not isinstance(parent[key], kind):
            raise self.refusal(f"its {key} is not {'a list' if kind is list else 'an object'}")

        return parent[key]

    def refusal(self, reason: str) -> ConfigError:
        return ConfigError(f"{self.path}: {reason}. No file was changed; correct it and try again")

    def difference(self) -> str:
        return masked_diff(self.path, self._text, self._new_text)

    def write(self) -> None:
        write_settings(self.path, self._new_text.encode(errors="backslashreplace"))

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
            return tomllib.loads(text.removeprefix("\ufeff"))

        return jsonc.loads(text)

    def _edited(self) -> str:
        if self.path.suffix != ".toml":
            return jsonc.rewritten(self._text, self.data)

        mark = "\ufeff" if self._text.startswith("\ufeff") else ""
        entry = self.data.get("mcp_servers", {}).get("bethink")
        return mark + with_our_server(self._text.removeprefix(mark), entry)
