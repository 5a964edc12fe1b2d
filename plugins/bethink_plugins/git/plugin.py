"""Ties memories to code and branches, and says when either has moved on."""

from collections.abc import Iterable, Iterator
from functools import partial

from bethink import (
    Exported,
    Host,
    Memory,
    Migration,
    Operation,
    Page,
    Request,
    Service,
    Settings,
    Task,
    Wrapper,
    hookimpl,
)
from bethink.contracts.code import Anchoring
from bethink.contracts.memory import Target
from bethink_plugins.git import reviewing, states
from bethink_plugins.git.anchoring import EditAnchoring
from bethink_plugins.git.annotating import Annotator
from bethink_plugins.git.commits import indexing
from bethink_plugins.git.settings import GitSettings
from bethink_plugins.git.sites import Sites
from bethink_plugins.git.stamping import Stamper


@hookimpl
def bethink_settings() -> type[Settings]:
    return GitSettings


@hookimpl
def bethink_migrations() -> Iterable[Migration]:
    return [states.MIGRATION, indexing.MIGRATION]


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(Anchoring, partial(EditAnchoring, host))

    for part in (Sites, states.StateLog, indexing.CommitIndexer):
        yield Service(part, partial(part, host))


@hookimpl
def bethink_wrappers(host: Host) -> Iterator[Wrapper]:
    stamper, annotator = Stamper(host), Annotator(host)

    yield Wrapper("memory.capture", stamper.capture)
    yield Wrapper("memory.captureBatch", stamper.capture_batch)
    yield Wrapper("memory.update", stamper.update)
    yield Wrapper("memory.update", annotator.one)
    yield Wrapper("memory.get", annotator.one)
    yield Wrapper("memory.list", annotator.listing)
    yield Wrapper("memory.search", annotator.search)

    for operation in ("memory.capture", "memory.list", "memory.search"):
        yield Wrapper(operation, host.use(states.StateLog).visit)


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    reviewer, log = reviewing.Reviewer(host), host.use(states.StateLog)

    yield Operation(
        name="memory.check",
        summary="List the memories whose code has changed or gone.",
        access="read",
        request=reviewing.Check,
        result=reviewing.Checked,
        handler=reviewer.check,
    )
    yield Operation(
        name="memory.diff",
        summary="Show how a memory's code has changed since it was captured.",
        access="read",
        request=Target,
        result=reviewing.Changes,
        handler=reviewer.diff,
    )
    yield Operation(
        name="memory.confirm",
        summary="Say that a memory still holds, and anchor it to the code as it is.",
        access="write",
        request=Target,
        result=Memory,
        handler=reviewer.confirm,
        repeatable=True,
    )
    yield Operation(
        name="git.state",
        summary="Describe the repository around the caller.",
        access="read",
        request=Request,
        result=states.GitState,
        handler=log.state,
    )
    yield Operation(
        name="git.history",
        summary="List the states that this working tree has been seen in, latest first.",
        access="read",
        request=states.History,
        result=Page[states.PastState],
        handler=log.history,
    )
    yield Operation(
        name="git.indexCommits",
        summary="Store some of the commit messages that have not been read yet.",
        access="write",
        request=indexing.IndexCommits,
        result=indexing.IndexedCommits,
        handler=host.use(indexing.CommitIndexer).run,
        repeatable=True,
    )


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    log = host.use(states.StateLog)
    yield Task(
        name="git.follow", run=log.follow, every_seconds=2, wake=log.visited, before_exit=True
    )


@hookimpl
def bethink_merge_projects(host: Host, source: str, target: str) -> None:
    host.use(indexing.CommitIndexer).merge_projects(source, target)


@hookimpl
def bethink_export(host: Host) -> Iterator[Exported]:
    return (Exported("gitState", state) for state in host.use(states.StateLog).all())
