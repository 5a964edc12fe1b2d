"""Markdown memory: plain files that are the truth, found in the same search as everything else."""

from collections.abc import Iterator

from bethink import Event, Host, Mirrors, Notes, Operation, Service, Settings, Task, hookimpl
from bethink.contracts.storage import Migration, Storage
from bethink_plugins.documents.markdown.index import (
    MIGRATION,
    READ_PRIVATE_MARKS,
    READ_PROPERTIES,
    MarkdownIndex,
)
from bethink_plugins.documents.markdown.service import MarkdownService


class MarkdownSettings(Settings, frozen=True):
    folders: tuple[str, ...] = ()


@hookimpl
def bethink_requires() -> Iterator[type]:
    yield Mirrors


@hookimpl
def bethink_settings() -> type[Settings]:
    return MarkdownSettings


@hookimpl
def bethink_migrations() -> Iterator[Migration]:
    yield MIGRATION
    yield READ_PRIVATE_MARKS
    yield READ_PROPERTIES


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    def build() -> MarkdownIndex:
        return MarkdownIndex(
            host.use(Storage),
            host.use(Mirrors),
            host.clock,
            host.filter_text,
            host.home,
            user=host.caller().user,
            extra_folders=list(map(host.home.named_path, host.settings(MarkdownSettings).folders)),
            notes_folder=host.use(Notes).folder if host.provides(Notes) else None,
            serves_one_home=host.config.storage == "sqlite",
        )

    yield Service(MarkdownIndex, build)


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    files = MarkdownService(host.use(MarkdownIndex))

    summary = "Add an entry to the Markdown memory."
    yield Operation.of(files.append, "markdown.append", "write", summary)
    summary = "Index the Markdown files that changed."
    yield Operation.of(files.sync, "markdown.sync", "admin", summary, repeatable=True)


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    index = host.use(MarkdownIndex)
    yield Task(name="markdown.sync", run=index.poll, every_seconds=1, at_start=True)


@hookimpl
def bethink_status(host: Host) -> dict[str, object]:
    index = host.use(MarkdownIndex)
    return {"markdown": {"folder": str(index.folder), "problems": index.problems()}}


@hookimpl
def bethink_reconcile(host: Host, cause: str) -> None:
    if cause == "recovery":
        host.use(MarkdownIndex).reset()


@hookimpl
def bethink_event(host: Host, event: Event) -> None:
    if event.name == "mirror.lost":
        host.use(MarkdownIndex).reset()
