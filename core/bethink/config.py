"""The one TOML file that selects every backend and plugin."""

import os
import re
import tomllib
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

import msgspec

from bethink.errors import ConfigError, InvalidInputError
from bethink.home import Home
from bethink.paths import VARIABLE
from bethink.validation import convert

Secret = Annotated[str, msgspec.Meta(extra={"secret": True})]
"""A setting that is never shown."""

_SECRET_NAME = re.compile(r"(?:key|token|secret|password|credentials?)$", re.IGNORECASE)
_URL_SECRET = re.compile(
    r"(?<=://)(?P<user>[^/:@\s]*:)?.*(?=@)"
    r"|(?P<name>(?:password|token|key|secret)\s*=\s*)(?:'[^']*'|[^\s&]+)",
    re.IGNORECASE,
)
_HIDDEN = "***"

T = TypeVar("T")


class Settings(msgspec.Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """The base of a plugin's `[plugins.NAME]` section."""


class Config(Settings, frozen=True):
    # An empty backend is left to the `Distribution`.
    storage: str = ""
    vectors: str = ""
    embedder: str = ""
    ranker: str = ""
    shared: bool = True
    user: str = ""
    enable: list[str] = []
    disable: list[str] = []
    plugins: dict[str, dict[str, Any]] = {}


def parse_config(text: str, home: Home) -> Config:
    try:
        data = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{home.config_file}: not valid TOML: {error}") from None

    # A plugin's section is expanded when it loads, so an unused one needs no variables.
    sections = data.pop("plugins", {})
    return _convert({**_expand(data, home, ""), "plugins": sections}, Config, home, "")


def parse_settings(config: Config, plugin: str, kind: type[T], home: Home) -> T:
    prefix = f"plugins.{plugin}"
    return _convert(_expand(config.plugins.get(plugin, {}), home, prefix), kind, home, prefix)


def describe_config(config: Config, settings: Mapping[str, Settings]) -> dict[str, Any]:
    """The config in force, defaults included, with no secret in it."""
    sections = {}

    for plugin, values in settings.items():
        written = config.plugins.get(plugin, {})
        section = msgspec.to_builtins(values)

        for field in msgspec.structs.fields(values):
            if re.search(VARIABLE, str(written.get(field.name))):
                section[field.name] = written[field.name]
            if section[field.name] and field.type in (Secret, Secret | None):
                section[field.name] = _HIDDEN

        if section:
            sections[plugin] = _without_secrets(section)

    return {**msgspec.to_builtins(config), "plugins": sections}


def hide_credentials(text: str) -> str:
    """Blank the password in a URL or connection string."""
    return _URL_SECRET.sub(lambda found: (found["user"] or found["name"] or "") + _HIDDEN, text)


def check_http_url(url: str) -> None:
    """For a setting that may be empty. The message does not quote it, as it may hold a password."""
    if url and not re.match(r"https?://[^\s/]", url):
        raise ValueError("url must start with http:// or https://")


def _without_secrets(value: Any, name: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _without_secrets(inner, key) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_without_secrets(inner, name) for inner in value]
    if isinstance(value, str) and value:
        return _HIDDEN if _SECRET_NAME.search(name) else hide_credentials(value)

    return value


def _convert(data: object, kind: type[T], home: Home, prefix: str) -> T:
    try:
        return convert(data, kind, prefix=prefix, noun="key")
    except InvalidInputError as error:
        raise ConfigError(f"{home.config_file}: {error}") from None


def _expand(value: Any, home: Home, key: str) -> Any:
    """Replace each ${NAME} with the environment variable."""
    if isinstance(value, dict):
        return {name: _expand(v, home, f"{key}.{name}".lstrip(".")) for name, v in value.items()}
    if isinstance(value, list):
        return [_expand(inner, home, key) for inner in value]
    if not isinstance(value, str):
        return value

    try:
        return re.sub(VARIABLE, lambda found: os.environ[found[1]], value)
    except KeyError as error:
        raise ConfigError(
            f"{home.config_file}: {key} needs the environment variable {error.args[0]},"
            " which is not set"
        ) from None
