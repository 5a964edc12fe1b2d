"""Local-first, long-term memory for AI agents. Start with `bethink.open()`."""

from bethink.version import VERSION as __version__  # noqa: F401, N811

TYPE_CHECKING = False  # a hook cannot spare the time to import typing

if TYPE_CHECKING:
    from bethink.api import *  # noqa: F403
else:
    # The names load on first use, so that the relay and the hook import only what they need.
    def __getattr__(name):
        import importlib.util

        if name.isidentifier() and not importlib.util.find_spec(f"bethink.{name}"):
            api = importlib.import_module("bethink.api")
            if name == "__all__" or name in api.__all__:
                return globals().setdefault(name, getattr(api, name))

        raise AttributeError(f"module 'bethink' has no attribute {name!r}")

    def __dir__():
        return __getattr__("__all__")
