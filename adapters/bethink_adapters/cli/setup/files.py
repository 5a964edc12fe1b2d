"""An agent's settings file, edited so that everything that is not ours stays as it was."""

import copy
import difflib
import json
import re
import tomllib
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

import tomlkit

from bethink.errors import ConfigError
from bethink_adapters.cli.config_file import write_settings

_OUR_TABLE = re.compile(r"""\s*\[\s*mcp_servers\s*\.\s*["']?bethink["']?\s*[].]""")


class SettingsFile:
    """JSON or TOML, by its suffix. Change `data`, then call `prepare` and `write`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._text = self._new_text = self._read()

        try:
            self.data: Any = self._parse(self._text.removeprefix("\ufeff"))
        except (ValueError, RecursionError) as error:
            raise self.refusal(f"it cannot be parsed ({error})") from None

        if not isinstance(self.data, dict):
            raise self.refusal("it holds no object")

        self._before = copy.deepcopy(self.data)

    def prepare(self) -> bool:
        """Whether there is anything to write. Refuses a text that would not read back the same."""
        if self.data == self._before:
            return False

        self._new_text = self._format(self.data)
        with suppress(ValueError):
            if self._parse(self._new_text.removeprefix("\ufeff")) == self.data:
                return True

        raise self.refusal("its MCP servers are not written as [mcp_servers.NAME] tables")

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
        """No line of the user's shows, not even for a comma, as it may hold a key."""
        is_toml = self.path.suffix == ".toml"
        old_text = self._text if is_toml or not self._text else self._format(self._before)
        old, new = (
            [line.rstrip(",") for line in t.splitlines()] for t in (old_text, self._new_text)
        )

        name = str(self.path)
        return "\n".join(difflib.unified_diff(old, new, name, name, n=0, lineterm=""))

    def write(self) -> None:
        # An escape stands for a lone surrogate, which JSON can hold and UTF-8 cannot.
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
            return tomllib.loads(text)

        return json.loads(text, object_pairs_hook=_without_repeats) if text.strip() else {}

    def _format(self, data: Any) -> str:
        mark = "\ufeff" if self._text.startswith("\ufeff") else ""
        old = self._text.removeprefix(mark).replace("\r\n", "\n")

        if self.path.suffix == ".toml":
            text = _with_our_table(old, data.get("mcp_servers", {}).get("bethink"))
        else:
            indent = re.search(r"\n([ \t]+)\S", old)
            text = json.dumps(data, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"

        return mark + (text.replace("\n", "\r\n") if "\r\n" in self._text else text)


def _with_our_table(text: str, entry: dict[str, Any] | None) -> str:
    """As text: an editor of TOML documents moves other keys about in some layouts."""
    kept = []

    for table in re.split(r"^(?=[ \t]*\[)", text, flags=re.MULTILINE):
        lines = table.splitlines(keepends=True)

        if _OUR_TABLE.match(table):  # the comments at its end belong to the next one
            after = takewhile(lambda line: line.strip()[:1] in ("", "#"), reversed(lines))
            kept.append("".join(reversed(list(after))).lstrip("\n"))
        else:
            kept.append(table)

    ours = tomlkit.dumps({"mcp_servers": {"bethink": entry}}) if entry else ""
    return "\n\n".join(filter(None, ["".join(kept).rstrip("\n"), ours.rstrip("\n")])) + "\n"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Writing it back would drop one of the two."""
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("an object has the same key twice")

    return found
