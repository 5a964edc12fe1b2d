"""Edits the config file, keeping its comments, and never writes one that would not load."""

import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bethink.errors import ConfigError
from bethink.home import Home
from bethink_adapters.cli.output import print_info
from bethink_support.files.atomic import write_atomically

if TYPE_CHECKING:
    from bethink.runtime import Runtime


def load(home: Home, text: str | None = None) -> "Runtime":
    """The plugins of the file, or of this text. The store is not opened."""
    from bethink.loading import Plugins
    from bethink.runtime import Runtime

    return Runtime(Plugins(home, config_text=text))


def edited(home: Home, values: Mapping[str, str]) -> str:
    """The file's text with these dotted keys set. A value is TOML, or else a plain string."""
    text = home.read_config() if home.config_file.exists() else ""

    try:
        for key, value in values.items():
            text = _with_value(home, text, key.split("."), _parsed(value))
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{home.config_file}: not valid TOML: {error}") from None

    return text


def _parsed(value: str) -> Any:
    try:
        return tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return value


def _with_value(home: Home, text: str, path: list[str], value: Any) -> str:
    import tomlkit

    expected, document = tomllib.loads(text), tomlkit.parse(text)
    plain: Any = expected
    table: Any = document

    for section in path[:-1]:
        if not isinstance(plain := plain.setdefault(section, {}), dict):
            raise ConfigError(f"{home.config_file}: {section} is not a section")
        table = table.setdefault(section, tomlkit.table(is_super_table=section == "plugins"))

    plain[path[-1]] = table[path[-1]] = value

    # Among dotted keys, tomlkit may put a new section where it captures the lines after it.
    dotted = f"{tomlkit.key(path).as_string()} = {tomlkit.item([value]).as_string()[1:-1]}"
    for candidate in (tomlkit.dumps(document), f"{dotted}\n{text}"):
        with suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(candidate) == expected:
                return candidate

    raise ConfigError(f"{home.config_file}: its layout is too unusual to edit; set it by hand")


def write_checked(home: Home, text: str) -> None:
    load(home, text)
    write_settings(home.config_file, text.encode(), private=True)
    print_info(f"Wrote {home.config_file}")


def write_settings(path: Path, data: bytes, *, private: bool = False) -> None:
    file = path.resolve()  # a dotfiles manager's link stays a link

    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(file, data, private=private)
    except OSError as error:
        raise ConfigError(f"Cannot write {file}: {error.strerror}") from error
