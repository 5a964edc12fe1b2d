"""Wires the selected plugins together in this process."""

import os
import pwd
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from bethink.causes import because_of, current_causes
from bethink.clock import Clock, SystemClock
from bethink.config import Settings, describe_config
from bethink.contracts.embedding import Embedder
from bethink.contracts.host import Service
from bethink.contracts.indexes import VectorIndex
from bethink.contracts.ranking import Ranker
from bethink.contracts.scheduling import Scheduler, Task
from bethink.contracts.storage import Migration, Storage, Table
from bethink.dispatch import Dispatcher
from bethink.distribution import distribution
from bethink.errors import ConfigError, PluginError
from bethink.events import Event
from bethink.filtering import Filtered, filter_text
from bethink.home import Home
from bethink.hook_calls import blame
from bethink.loading import BACKEND_KEYS, Plugins
from bethink.operations import Caller, Operation
from bethink.paths import inherited_causes, open_private

T = TypeVar("T")
S = TypeVar("S", bound=Settings)

_BACKEND_CONTRACTS = dict(zip(BACKEND_KEYS, (Storage, VectorIndex, Embedder, Ranker), strict=True))

_START_SECONDS = 1
_FINISH_SECONDS = 5


class Runtime:
    """The core's implementation of `Host`."""

    def __init__(self, plugins: Plugins, *, clock: Clock | None = None) -> None:
        self.plugins = plugins
        self.plugin_names = plugins.names
        self.home = plugins.home
        self.config = plugins.config
        self.config_text = plugins.config_text
        self.clock = clock or SystemClock()

        self._providers: dict[object, tuple[str, Service]] = {}
        self._services: dict[object, Any] = {}
        # A lock each, so that a slow import for one service holds up no other.
        self._building: dict[object, threading.RLock] = {}
        self._cleanup = ExitStack()
        self._scheduler: Scheduler | None = None

        self.migrations: dict[str, list[Migration]] = {name: [] for name in plugins.names}
        for name, migrations in plugins.hooks.by_plugin("bethink_migrations"):
            self.migrations[name] += migrations

        self._register_services()
        self._check_requirements()

    def start(self, *, background: bool) -> "Runtime":
        """Open the store. A long-lived process also asks for the background tasks."""
        try:
            self.home.create()
            self._cleanup.enter_context(distribution().log_to_file(self.home.log_file))
            self.user = self.config.user or _remembered_user(self.home)

            self._storage = self.use(Storage)
            self._filters = self.collect("bethink_text_filters")
            self._dispatcher = Dispatcher(
                self,
                self.collect("bethink_operations"),
                self._filters,
                self.collect("bethink_wrappers"),
            )

            self.answers("bethink_started")
            self._tasks: list[Task] = self.collect("bethink_tasks")
            self._run_briefly(lambda task: task.at_start, _START_SECONDS)
            if background:
                self.start_background()
        except BaseException:
            self.close()
            raise

        return self

    def close(self, *, finish: bool = False) -> None:
        """With `finish`, first spend a few seconds on work that a server would have done later."""
        with self._cleanup:
            if self._scheduler:
                self._scheduler.stop()

            if finish:
                self._run_briefly(lambda task: task.before_exit, _FINISH_SECONDS)

    def start_background(self) -> None:
        if scheduler := self.optional(Scheduler):
            self._scheduler = scheduler
            scheduler.start(self._tasks)

    def _run_briefly(self, is_due: Callable[[Task], bool], seconds: float) -> None:
        if scheduler := self.optional(Scheduler):
            scheduler.run_briefly(list(filter(is_due, self._tasks)), seconds)

    def provides(self, contract: object) -> bool:
        return contract in self._providers

    def use(self, contract: Callable[..., T]) -> T:
        if contract not in self._services:
            with self._building.setdefault(contract, threading.RLock()):
                if contract not in self._services:
                    self._services[contract] = self._build(contract)

        return cast(T, self._services[contract])

    def optional(self, contract: Callable[..., T]) -> T | None:
        return self.use(contract) if self.provides(contract) else None

    def settings(self, kind: type[S]) -> S:
        for settings in self.plugins.settings.values():
            if type(settings) is kind:
                return settings

        raise PluginError(f"No active plugin returns {kind.__name__} from bethink_settings")

    def describe_config(self) -> dict[str, Any]:
        return describe_config(self.config, self.plugins.settings)

    def tables(self, also_of: Iterable[str] = ()) -> Mapping[str, Table]:
        return self.plugins.tables(also_of)

    def answers(self, hook: str, **arguments: object) -> list[Any]:
        return self.plugins.hooks.call(hook, host=self, **arguments)

    def collect(self, hook: str) -> list[Any]:
        return self.plugins.hooks.collect(hook, host=self)

    @property
    def operations(self) -> Mapping[str, Operation]:
        return self._dispatcher.operations

    def caller(self, cwd: Path | None = None) -> Caller:
        return Caller(user=self.user, cwd=cwd)

    def own_caller(self, cwd: Path) -> Caller:
        """For requests that come from this very process."""
        return replace(self.caller(cwd), causes=inherited_causes())

    def call(self, operation: str, request: object, caller: Caller) -> Any:
        with because_of(caller.causes or current_causes() or ()):
            return self._dispatcher.dispatch(operation, request, caller)

    def filter_text(self, text: str) -> Filtered:
        return filter_text(self._filters, text)

    def announce(self, event: Event) -> None:
        event = replace(event, causes=current_causes())
        self._storage.after_commit(partial(self.answers, "bethink_event", event=event))

    def _register_services(self) -> None:
        answers = self.plugins.hooks.by_plugin("bethink_services", host=self)
        offers = [(name, service) for name, services in answers for service in services]

        for key, contract in _BACKEND_CONTRACTS.items():
            name = getattr(self.config, key)
            if not any(name == plugin and offer.contract is contract for plugin, offer in offers):
                raise ConfigError(
                    f"{self.home.config_file}: {key}: the plugin {name} is no {key} backend"
                )

        for name, service in offers:
            first, _ = self._providers.setdefault(service.contract, (name, service))
            if first != name:
                raise ConfigError(
                    f"{self.home.config_file}: the plugins {first} and {name} both provide"
                    f" {service.contract.__name__}; keep one"
                )

    def _check_requirements(self) -> None:
        needed_by: dict[type, list[str]] = {}
        for name, contracts in self.plugins.hooks.by_plugin("bethink_requires"):
            for contract in contracts:
                if not self.provides(contract):
                    needed_by.setdefault(contract, []).append(name)

        if needed_by:
            problems = "; ".join(
                f"no active plugin provides {contract.__name__}, which is needed by"
                f" {', '.join(names)}"
                for contract, names in needed_by.items()
            )
            advice = "Enable a plugin that provides it, or disable those that need it"
            if self.config.disable:
                advice += f" (disabled now: {', '.join(self.config.disable)})"
            raise ConfigError(f"{self.home.config_file}: {problems}. {advice}")

    def _build(self, contract: Callable[..., object]) -> object:
        if contract not in self._providers:
            raise ConfigError(
                f"{self.home.config_file}: no active plugin provides {contract.__name__};"
                " check enable and disable"
            )

        name, service = self._providers[contract]
        with blame(name, "start"):
            built = service.build()

        # Services close in reverse, so each outlives those that were built on it.
        if close := getattr(built, "close", None):
            self._cleanup.callback(close)

        return built


def _remembered_user(home: Home) -> str:
    """The login name that first used this home, so that a moved home keeps its owner."""
    file = home.path / "user"
    with suppress(FileNotFoundError):
        if name := file.read_text(encoding="utf-8").strip():
            return name

    try:
        name = pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # a container's uid often has no account
        name = f"uid{os.getuid()}"

    with open(file, "w", encoding="utf-8", opener=open_private) as stream:
        stream.write(name)

    return name
