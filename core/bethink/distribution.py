"""What the installed package decides, so that the core needs to know no plugin by name."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Protocol, cast

from bethink.config import Config
from bethink.errors import PluginError


class Distribution(Protocol):
    """The module that the entry-point group `bethink.distribution` names."""

    # For operations that are off by default: the first part of their names, and their plugin.
    OPTIONAL_AREAS: Mapping[str, str]

    def with_backends(self, config: Config) -> Config:
        """Fill in the backends that the file leaves open. ValueError means a contradiction."""

    def default_plugins(self, config: Config) -> list[str]:
        """Those that are on unless `disable` names them, in the order in which their hooks run."""

    def log_to_file(self, path: Path) -> AbstractContextManager[None]: ...


@cache
def distribution() -> Distribution:
    for entry in entry_points(group="bethink.distribution"):
        return cast(Distribution, entry.load())

    raise PluginError("Bethink's own plugins are missing; install Bethink again")
