"""Calls the plugins' hooks through pluggy, and puts the plugin's name on any failure."""

import logging
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from inspect import isgenerator
from typing import Any

import pluggy

import bethink.hookspecs as hookspecs
from bethink.errors import BethinkError, PluginError

log = logging.getLogger(__name__)


class Hooks:
    """Implementations run in the order of the plugins, and the first wrapper is the outermost."""

    def __init__(self, plugins: Mapping[str, object]) -> None:
        self._manager = pluggy.PluginManager("bethink")
        self._manager.add_hookspecs(hookspecs)

        # pluggy calls the last one registered first.
        for name, plugin in reversed(list(plugins.items())):
            with blame(name, "load"):
                self._manager.register(plugin, name)
                self._manager.check_pending()

        for hook in vars(self._manager.hook).values():
            for implementation in hook.get_hookimpls():
                implementation.function = _guarded(implementation, hook.name)

    def call(self, hook: str, **arguments: object) -> list[Any]:
        """The answers that are not None."""
        return list(getattr(self._manager.hook, hook)(**arguments) or ())

    def collect(self, hook: str, **arguments: object) -> list[Any]:
        """All that the plugins list or yield."""
        return [item for answer in self.call(hook, **arguments) for item in answer]

    def by_plugin(self, hook: str, **arguments: object) -> Iterator[tuple[str, Any]]:
        """Each answer with its plugin's name. Wrappers run once around each plugin."""
        everyone = getattr(self._manager.hook, hook).get_hookimpls()
        answering = {
            each.plugin_name: each.plugin for each in reversed(everyone) if not _is_wrapper(each)
        }

        for name in answering:
            others = [plugin for other, plugin in answering.items() if other != name]
            for answer in self._manager.subset_hook_caller(hook, others)(**arguments) or ():
                yield name, answer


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


def _is_wrapper(implementation: pluggy.HookImpl) -> bool:
    return implementation.wrapper or implementation.hookwrapper


def _guarded(implementation: pluggy.HookImpl, hook: str) -> Callable[..., Any]:
    function: Callable[..., Any] = implementation.function
    plugin, action = implementation.plugin_name, f"run {hook}"

    def blamed(generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        with blame(plugin, action):
            return (yield from generator)

    def call(*arguments: object) -> Any:
        with blame(plugin, action):
            answer = function(*arguments)

        return blamed(answer) if isgenerator(answer) else answer

    def listen(*arguments: Any) -> None:
        try:
            function(*arguments)
        except Exception:  # the other listeners must still hear of it
            event = dict(zip(implementation.argnames, arguments, strict=True)).get("event")
            log.exception("The plugin %s failed on %s", plugin, event.name if event else "an event")

    is_listener = hook == "bethink_event" and not _is_wrapper(implementation)
    return wraps(function)(listen if is_listener else call)
