"""Everything that a plugin can add. An implementation may leave out arguments it does not need."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import pluggy

from bethink.client import Client
from bethink.config import Settings
from bethink.contracts.host import Host, Service
from bethink.contracts.project import Place, Workspace
from bethink.contracts.purge import Eraser
from bethink.contracts.scheduling import Task
from bethink.contracts.storage import Migration, Table
from bethink.contracts.transfer import Exported, Importer, Loader
from bethink.contracts.transport import Transport
from bethink.contracts.upkeep import Check, Policy
from bethink.contracts.views import View
from bethink.events import Event
from bethink.filtering import TextFilter
from bethink.operations import Caller, Operation, Wrapper

hookspec = pluggy.HookspecMarker("bethink")
hookimpl = pluggy.HookimplMarker("bethink")


@hookspec
def bethink_settings() -> type[Settings] | None:
    """The type of this plugin's `[plugins.NAME]` section. Read it with `host.settings(type)`."""


@hookspec
def bethink_migrations() -> Iterable[Migration] | None:
    """This plugin's tables, as a list that later versions only append to."""


@hookspec
def bethink_tables() -> Iterable[Table] | None:
    """Those of this plugin's tables that backup, restore and recovery must treat specially."""


@hookspec
def bethink_requires() -> Iterable[type] | None:
    """The contracts without which this plugin cannot work. A config that lacks one is refused."""


@hookspec
def bethink_services(host: Host) -> Iterable[Service] | None:
    """Implementations of contracts. Each is built when something first calls `host.use`."""


@hookspec
def bethink_operations(host: Host) -> Iterable[Operation] | None:
    """Operations, which every transport then offers."""


@hookspec
def bethink_started(host: Host) -> None:
    """The store is open, and no request has been answered yet. An exception stops the start."""


@hookspec
def bethink_commands(connect: Callable[[], Client]) -> Iterable[Any] | None:
    """Click commands for `bethink`. This runs in the command's process, which has no store.

    A running command calls `connect` for a client, which is closed when the command ends.
    """


@hookspec
def bethink_transports(host: Host) -> Iterable[Transport] | None:
    """Ways in that run for as long as the server does."""


@hookspec
def bethink_views() -> Iterable[View] | None:
    """Pages for `bethink tui`. This runs in the dashboard's process, which has no store."""


@hookspec
def bethink_tasks(host: Host) -> Iterable[Task] | None:
    """Background work for long-lived processes."""


@hookspec
def bethink_policies(host: Host) -> Iterable[Policy] | None:
    """Maintenance, which runs on its schedule or by hand."""


@hookspec
def bethink_checks(host: Host) -> Iterable[Check] | None:
    """What `bethink doctor` should look at."""


@hookspec
def bethink_text_filters(host: Host) -> Iterable[TextFilter] | None:
    """Filters for text that is about to be stored. They must not use the store."""


@hookspec
def bethink_wrappers(host: Host) -> Iterable[Wrapper] | None:
    """Code to run around operations, whichever plugin declares them. It must not use the store."""


@hookspec
def bethink_event(host: Host, event: Event) -> None:
    """Called after a change has been committed. An exception is logged and changes nothing."""


@hookspec
def bethink_read_tree(host: Host, root: Path, project: str | None, deadline: float | None) -> None:
    """A working tree's memories are about to be read. Bring its mirrors up to date, quickly."""


@hookspec
def bethink_merge_projects(host: Host, source: str, target: str) -> Iterable[str] | None:
    """Move this plugin's rows to `target`, inside the merge's transaction. Return any warnings."""


@hookspec
def bethink_split_project(
    host: Host, workspace: Workspace, source: str, target: str
) -> Iterable[str] | None:
    """Like `bethink_merge_projects`, for only the rows that came from this workspace."""


@hookspec
def bethink_move_memories(host: Host, ids: list[str], place: Place) -> None:
    """These memories have gone to another project. Move their rows, in the open transaction."""


@hookspec
def bethink_before_restore(host: Host) -> Callable[[], object] | None:
    """Read what must outlast a restore. The function is called once the rows are the backup's."""


@hookspec
def bethink_reconcile(host: Host, cause: Literal["restore", "recovery"]) -> None:
    """Inside a transaction, set right what does not fit the tables' new rows.

    After a restore they are all a backup's. After a recovery, some are a backup's and some later.
    """


@hookspec
def bethink_erasers(host: Host) -> Iterable[Eraser] | None:
    """How a purge takes text out of this plugin's tables."""


@hookspec
def bethink_status(host: Host, caller: Caller) -> Mapping[str, Any] | None:
    """Entries for `bethink status`."""


@hookspec
def bethink_export(host: Host) -> Iterable[Exported] | None:
    """This plugin's records, for `bethink export`. All plugins read one snapshot."""


@hookspec
def bethink_loaders(host: Host) -> Iterable[Loader] | None:
    """For each type that this plugin exports, how `bethink import` takes it in again."""


@hookspec
def bethink_importers(host: Host) -> Iterable[Importer] | None:
    """Formats that `bethink import` should know."""
