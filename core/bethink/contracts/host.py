"""What the core gives a plugin."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

from bethink.clock import Clock
from bethink.config import Config, Settings
from bethink.contracts.storage import Migration, Table
from bethink.events import Event
from bethink.filtering import Filtered
from bethink.home import Home
from bethink.operations import Caller, Operation

T = TypeVar("T")
S = TypeVar("S", bound=Settings)


@dataclass(frozen=True)
class Service:
    """An implementation of a contract. If it has a `close` method, that runs at shutdown."""

    contract: Callable[..., object]
    build: Callable[[], object]


# Parts of the host, for a class that needs no more than that.
Announce = Callable[[Event], None]
FilterText = Callable[[str], Filtered]
DeclaredTables = Callable[[Iterable[str]], Mapping[str, Table]]


class Dispatch(Protocol):
    """What a transport needs in order to offer the operations."""

    @property
    def operations(self) -> Mapping[str, Operation]: ...

    def caller(self, cwd: Path | None = None) -> Caller:
        """The local user, with every scope."""

    def call(self, operation: str, request: object, caller: Caller) -> Any:
        """Run an operation on a `Request` or its JSON, and return its typed result."""


class Host(Dispatch, Protocol):
    @property
    def home(self) -> Home: ...

    @property
    def config(self) -> Config: ...

    @property
    def config_text(self) -> str:
        """The config file as it was when this process read it."""

    @property
    def clock(self) -> Clock: ...

    @property
    def plugin_names(self) -> Sequence[str]:
        """Of the active plugins."""

    @property
    def migrations(self) -> Mapping[str, Sequence[Migration]]:
        """Every active plugin's migrations, for the storage backend to apply."""

    def tables(self, also_of: Iterable[str] = ()) -> Mapping[str, Table]:
        """What the active plugins declare about their tables, by name in lower case.

        A store may hold tables of plugins that are now off. Those that `also_of` names are
        imported to be asked, if they are still installed.
        """

    def use(self, contract: Callable[..., T]) -> T:
        """The one implementation of a contract."""

    def optional(self, contract: Callable[..., T]) -> T | None:
        """Like `use`, but None if no active plugin provides it."""

    def provides(self, contract: object) -> bool: ...

    def settings(self, kind: type[S]) -> S: ...

    def describe_config(self) -> dict[str, Any]:
        """The config in force, with no secret in it."""

    def answers(self, hook: str, **arguments: object) -> list[Any]:
        """Call a hook, and give the plugins' answers."""

    def collect(self, hook: str) -> list[Any]:
        """Call a hook, and give all that the plugins list."""

    def filter_text(self, text: str) -> Filtered:
        """Filter text that reaches the store by another way than a write's request."""

    def announce(self, event: Event) -> None:
        """Tell the listeners, once the open transaction (if any) has committed."""
