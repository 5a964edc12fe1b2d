"""Finds plugins through entry points, and imports only those that the config selects."""

import logging
from collections.abc import Callable, Iterable
from importlib.metadata import EntryPoint, entry_points

from bethink.config import Config, Settings, parse_config, parse_settings
from bethink.contracts.storage import Table
from bethink.distribution import distribution
from bethink.errors import BethinkError, ConfigError, PluginError, suggest
from bethink.home import Home
from bethink.hook_calls import Hooks, blame

log = logging.getLogger(__name__)

GROUP = "bethink.plugins"
BACKEND_KEYS = ("storage", "vectors", "embedder", "ranker")


def installed_plugins() -> dict[str, list[EntryPoint]]:
    found: dict[str, list[EntryPoint]] = {}
    for entry in entry_points(group=GROUP):
        found.setdefault(entry.name, []).append(entry)

    return found


def load_config(home: Home, text: str | None = None) -> Config:
    """The home's config, or this text in its place, with every backend filled in."""
    config = parse_config(home.read_config() if text is None else text, home)

    try:
        return distribution().with_backends(config)
    except ValueError as error:
        raise ConfigError(f"{home.config_file}: {error}") from None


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

    names = [*backends.values(), *distribution().default_plugins(config), *config.enable]
    return [name for name in dict.fromkeys(names) if name not in config.disable]


class Plugins:
    """The plugins that a config selects, imported and with their settings checked."""

    def __init__(
        self,
        home: Home,
        extra: dict[str, object] | None = None,
        config_text: str | None = None,
        only: Callable[[EntryPoint], bool] | None = None,
    ) -> None:
        """`extra` holds plugin objects that stand in for, or add to, the installed ones.

        `only` narrows the selection, for a caller that cannot spare the time to import them all.
        """
        self._extra = extra or {}
        self._installed = installed_plugins()

        self.home = home
        self.config_text = home.read_config() if config_text is None else config_text
        self.config = load_config(home, self.config_text)
        self.names = selected_plugins(self.config, home, {*self._installed, *self._extra})
        if only:
            self.names = [n for n in self.names if any(map(only, self._installed.get(n, [])))]

        self.hooks = Hooks({name: self._import(name) for name in self.names})

        kinds = dict(self.hooks.by_plugin("bethink_settings"))
        self.settings: dict[str, Settings] = {
            name: parse_settings(self.config, name, kinds.get(name, Settings), home)
            for name in self.names
        }

    def tables(self, also_of: Iterable[str] = ()) -> dict[str, Table]:
        """See `Host.tables`."""
        installed = {*self._installed, *self._extra}
        tables: list[Table] = []

        for name in sorted(installed.intersection(also_of).difference(self.names)):
            try:
                tables += Hooks({name: self._import(name)}).collect("bethink_tables")
            except BethinkError:  # it may be off for that very reason, and must block no recovery
                log.exception("The plugin %s failed, so its tables get the default treatment", name)

        tables += self.hooks.collect("bethink_tables")
        return {table.name.lower(): table for table in tables}

    def _import(self, name: str) -> object:
        if name in self._extra:
            return self._extra[name]

        if not (entries := self._installed.get(name)):
            raise PluginError(f"The plugin {name} is missing; reinstall Bethink")

        if len({entry.value for entry in entries}) > 1:
            owners = " and ".join(sorted(entry.value for entry in entries))
            raise PluginError(f"Two packages provide a plugin named {name} ({owners}); remove one")

        with blame(name, "load"):
            return entries[0].load()
