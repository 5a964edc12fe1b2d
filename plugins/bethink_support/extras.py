"""Libraries that only some backends need."""

from importlib.util import find_spec

from bethink.errors import ConfigError


def require_extra(extra: str, choice: str, *modules: str) -> None:
    """Fails with what to install, and imports nothing."""
    if not all(map(find_spec, modules)):
        raise ConfigError(
            f"{choice} needs the {extra} extra; install Bethink again as 'bethink[{extra}]'"
        )
