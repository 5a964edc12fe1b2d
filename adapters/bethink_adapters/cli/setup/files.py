"""An agent's settings file, edited so that everything that is not ours stays as it was."""

import copy
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from bethink.errors import ConfigError
from bethink_adapters.cli.setup import jsonc
from bethink_adapters.cli.setup.toml_server import with_our_server


class SettingsFile:
    """TOML by its suffix, or else JSON. Change `data`, then ask for `new_text`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = self._read()

        try:
            self.data: Any = self._parse(self.text)
        except (ValueError, RecursionError) as error:
            raise self.refusal(f"it cannot be parsed ({error})") from None

        if not isinstance(self.data, dict):
            raise self.refusal("it holds no object")

        self._before = copy.deepcopy(self.data)

    def new_text(self) -> str:
        """Refuses a text that would not read back the same."""
        if self.data == self._before:
            return self.text

        # The user's [mcp_servers] line stays, even with no server under it.
        optional: dict[str, Any] = {"mcp_servers": {}}

        with suppress(ValueError):
            if optional | self._parse(text := self._edited()) == optional | self.data:
                return text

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
            return jsonc.rewritten(self.text, self.data)

        mark = "\ufeff" if self.text.startswith("\ufeff") else ""
        entry = self.data.get("mcp_servers", {}).get("bethink")
        return mark + with_our_server(self.text.removeprefix(mark), entry)
