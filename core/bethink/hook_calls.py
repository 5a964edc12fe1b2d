"""Calls the plugins' hooks through pluggy, and puts the plugin's name on any failure."""

import logging
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import pluggy

import bethink.hookspecs as hookspecs
from bethink.contracts.storage import Table
from bethink.errors import BethinkError, PluginError

log = logging.getLogger(__name__)

_WITHOUT_ANSWERS = ("started", "reconcile", "move_memories", "read_tree")
_ITEM_TYPES = {"bethink_requires": type, "bethink_tables": Table}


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

    def answer(*arguments: object) -> Any:
        """Never an iterator, which a wrapper would use up by looking at it."""
        with blame(plugin, action):
            given = function(*arguments)
            if hook == "bethink_export" and isinstance(given, Iterator):  # too large for a list
                return _Replayable(plugin, given, partial(function, *arguments))

            given = list(given) if isinstance(given, Iterator) else given
            if (kind := _ITEM_TYPES.get(hook)) and not all(
                isinstance(i, kind) for i in given or ()
            ):
                raise TypeError(f"each item must be a {kind.__name__}, and it gave {given!r}")
            return given

    def wrap(*arguments: object) -> Generator[Any, Any, Any]:
        with blame(plugin, action):
            answers = yield from function(*arguments)
            if implementation.wrapper and answers is None and not hook.endswith(_WITHOUT_ANSWERS):
                raise TypeError("a wrapper must return the list of answers")
            return answers

    def listen(*arguments: Any) -> None:
        with _logged(implementation, arguments):
            function(*arguments)

    def wrap_listeners(*arguments: Any) -> Generator[None, Any, Any]:
        with _logged(implementation, arguments):
            next(wrapper := function(*arguments))
        outcome = yield
        with _logged(implementation, arguments), suppress(StopIteration):
            wrapper.send(outcome)
        return outcome

    if hook == "bethink_event":
        return wrap_listeners if _is_wrapper(implementation) else listen
    return wrap if _is_wrapper(implementation) else answer


@contextmanager
def _logged(listener: pluggy.HookImpl, arguments: tuple[Any, ...]) -> Iterator[None]:
    """Whatever one plugin does with an event, the others must still hear of it."""
    try:
        yield
    except Exception:
        event = dict(zip(listener.argnames, arguments, strict=True)).get("event")
        name = event.name if event else "an event"
        log.exception("The plugin %s failed on %s", listener.plugin_name, name)


@dataclass
class _Replayable:
    """A stream of exported records, which asks the plugin again if it is read a second time."""

    plugin: str
    unread: Iterator[Any] | None
    ask_again: Callable[[], Iterator[Any]]

    def __iter__(self) -> Iterator[Any]:
        with blame(self.plugin, "run bethink_export"):
            records, self.unread = self.unread or self.ask_again(), None
            yield from records
