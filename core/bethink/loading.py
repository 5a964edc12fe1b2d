"""Finds plugins through entry points, and imports only those that the config selects."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import pluggy

from bethink import hookspecs
from bethink.config import DEFAULT_PLUGINS, Config, Settings, parse_config, parse_settings
from bethink.errors import BethinkError, ConfigError, PluginError, suggest
from bethink.home import Home

GROUP = "bethink.plugins"
BACKEND_KEYS = ("storage", "vectors", "embedder", "ranker")


def installed_plugins() -> dict[str, list[EntryPoint]]:
    found: dict[str, list[EntryPoint]] = {}
    for entry in entry_points(group=GROUP):
        found.setdefault(entry.name, []).append(entry)

    return found


def selected_plugins(config: Config, home: Home, installed: set[str]) -> list[str]:
    backends = {key: getattr(config, key) for key in BACKEND_KEYS}
    mentions = [
        *backends.items(),
        *(("enable", name) for name in config.enable),
        *(("disable", name) for name in config.disable),
        *((f"plugins.{name}", name) for name in config.plugins),
    ]

    for key, name in mentions:
        if name not in installed:
            raise ConfigError(
                f"{home.config_file}: {key}: no plugin named {name} is installed"
                + suggest(name, installed)
            )
        if name in config.disable and (key in backends or key == "enable"):
            raise ConfigError(f"{home.config_file}: {name} is named by both {key} and disable")

    names = dict.fromkeys([*backends.values(), *DEFAULT_PLUGINS, *config.enable])
    if config.is_team:  # search is on the server, which has not got this machine's Markdown
        names = dict.fromkeys([*(name for name in names if name != "markdown"), "team"])

    return [name for name in names if name not in config.disable]


class Plugins:
    """The plugins that a config selects, imported and with their settings checked."""

    def __init__(
        self, home: Home, extra: dict[str, object] | None = None, config_text: str | None = None
    ) -> None:
        """`extra` holds plugin objects that stand in for, or add to, the installed ones."""
        extra = extra or {}
        installed = installed_plugins()

        self.home = home
        self.config_text = home.read_config() if config_text is None else config_text
        self.config = parse_config(self.config_text, home)
        self.names = selected_plugins(self.config, home, {*installed, *extra})

        self._manager = pluggy.PluginManager("bethink")
        self._manager.add_hookspecs(hookspecs)

        for name in self.names:
            with blame(name, "load"):
                plugin = extra[name] if name in extra else _import(name, installed.get(name, []))
                self._manager.register(plugin, name)
                self._manager.check_pending()

        kinds = dict(self.call("bethink_settings"))
        self.settings: dict[str, Settings] = {
            name: parse_settings(self.config, name, kinds.get(name, Settings), home)
            for name in self.names
        }

    def implementations(self, hook: str) -> list[pluggy.HookImpl]:
        return list(getattr(self._manager.hook, hook).get_hookimpls())

    def call(self, hook: str, **arguments: object) -> Iterator[tuple[str, Any]]:
        """Each plugin's name and answer. One call each, so that a failure has a name."""
        for implementation in self.implementations(hook):
            with blame(implementation.plugin_name, f"run {hook}"):
                answer = invoke(implementation, arguments)

            if answer is not None:
                yield implementation.plugin_name, answer

    def collect(self, hook: str, **arguments: object) -> Iterator[tuple[str, Any]]:
        """Each item that a plugin lists or yields, with the plugin's name."""
        for name, items in self.call(hook, **arguments):
            with blame(name, f"run {hook}"):
                for item in items:
                    yield name, item


def invoke(implementation: pluggy.HookImpl, arguments: dict[str, object]) -> Any:
    return implementation.function(*(arguments[name] for name in implementation.argnames))


@contextmanager
def blame(plugin: str, action: str) -> Iterator[None]:
    """Put the plugin's name on any unexpected failure."""
    try:
        yield
    except BethinkError:
        raise
    except Exception as error:
        raise PluginError(
            f"The plugin {plugin} failed to {action}: {type(error).__name__}: {error}"
        ) from error


def _import(name: str, entries: list[EntryPoint]) -> object:
    if not entries:
        raise PluginError(f"The plugin {name} is missing; reinstall Bethink")

    if len({entry.value for entry in entries}) > 1:
        owners = " and ".join(sorted(entry.value for entry in entries))
        raise PluginError(f"Two packages provide a plugin named {name} ({owners}); remove one")

    return entries[0].load()
