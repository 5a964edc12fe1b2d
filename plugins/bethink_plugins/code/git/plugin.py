"""Ties memories to code and branches, and says when either has moved on."""

from collections.abc import Iterable, Iterator
from functools import partial

from bethink import (
    Exported,
    Host,
    Loader,
    Migration,
    Operation,
    Service,
    Settings,
    Task,
    Wrapper,
    hookimpl,
)
from bethink.contracts.code import Anchoring
from bethink_plugins.code.git import reviewing, states
from bethink_plugins.code.git.anchoring import EditAnchoring
from bethink_plugins.code.git.annotating import Annotator
from bethink_plugins.code.git.commits import indexing
from bethink_plugins.code.git.settings import GitSettings
from bethink_plugins.code.git.sites import Sites
from bethink_plugins.code.git.stamping import Stamper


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
    commits = host.use(indexing.CommitIndexer)
    of, again = Operation.of, partial(Operation.of, repeatable=True)

    yield of(reviewer.check, "memory.check", "read", "List the memories whose code has changed.")
    yield of(reviewer.diff, "memory.diff", "read", "Show how a memory's code has changed.")
    yield again(reviewer.confirm, "memory.confirm", "write", "Anchor a memory to its present code.")

    yield of(log.state, "git.state", "read", "Describe the repository around the caller.")
    yield of(log.history, "git.history", "read", "List this tree's past states, the latest first.")
    yield again(commits.run, "git.indexCommits", "write", "Store some unread commit messages.")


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


@hookimpl
def bethink_loaders(host: Host) -> Iterator[Loader]:
    yield Loader("gitState", states.TreeState, host.use(states.StateLog).load)
