"""Edits the config file, keeping its comments, and never writes one that would not load."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bethink.errors import ConfigError
from bethink.home import Home
from bethink_adapters.cli.output import remark

if TYPE_CHECKING:
    from bethink.runtime import Runtime


def load(home: Home, text: str | None = None) -> "Runtime":
    """The plugins of the file, or of this text. The store is not opened."""
    from bethink.loading import Plugins
    from bethink.runtime import Runtime

    return Runtime(Plugins(home, config_text=text))


def edited(home: Home, values: Mapping[str, str]) -> str:
    """The file's text with these dotted keys set. A value is TOML, or else a plain string."""
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    try:
        document = tomlkit.parse(home.read_config() if home.config_file.exists() else "")
    except TOMLKitError as error:
        raise ConfigError(f"{home.config_file}: not valid TOML: {error}") from None

    for key, value in values.items():
        *sections, name = key.split(".")
        table: Any = document

        for section in sections:
            table = table.setdefault(section, tomlkit.table(is_super_table=section == "plugins"))
            if not isinstance(table, dict):
                raise ConfigError(f"{home.config_file}: {section} is not a section")

        try:
            table[name] = tomlkit.parse(f"value = {value}")["value"]
        except TOMLKitError:
            table[name] = value

    return tomlkit.dumps(document)


def write_checked(home: Home, text: str) -> None:
    load(home, text)
    file = home.config_file.resolve()  # a dotfiles manager's link stays a link

    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=file.parent)
        with os.fdopen(descriptor, "w", encoding="utf-8", newline="") as stream:
            stream.write(text)
        Path(draft).replace(file)
    except OSError as error:
        raise ConfigError(f"Cannot write {file}: {error.strerror}") from error

    remark(f"Wrote {home.config_file}")
