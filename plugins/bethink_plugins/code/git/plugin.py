"""Ties memories to code and branches, and says when either has moved on."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from bethink import Exported, Host, Loader, Memories, Projects, Service, Settings, Task, hookimpl
from bethink.contracts.code import Anchoring, ExcludedPaths
from bethink.contracts.mirrors import SharedMemories
from bethink.contracts.storage import Migration, Storage
from bethink.operations import Operation, Wrapper
from bethink_plugins.code.git import states
from bethink_plugins.code.git.anchors import EditAnchoring
from bethink_plugins.code.git.check import Checker
from bethink_plugins.code.git.code_state import CodeStateRecorder
from bethink_plugins.code.git.commits import indexer
from bethink_plugins.code.git.commits.indexer import CommitIndexer
from bethink_plugins.code.git.contexts import TreeContexts
from bethink_plugins.code.git.freshness import FreshnessAnnotator
from bethink_plugins.code.git.review import MemoryReviewer
from bethink_plugins.code.git.states import StateLog


class GitSettings(Settings, frozen=True):
    max_commits: Annotated[int, Meta(ge=0, le=10_000_000)] = 5000


@hookimpl
def bethink_settings() -> type[Settings]:
    return GitSettings


@hookimpl
def bethink_requires() -> list[type]:
    return [Projects]


@hookimpl
def bethink_migrations() -> list[Migration]:
    return [states.MIGRATION, indexer.MIGRATION]


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    def project_at(root: Path) -> str | None:
        return host.use(Projects).find(host.caller(root))

    def state_log() -> StateLog:
        contexts = host.use(TreeContexts)
        return StateLog(host.use(Storage), host.clock, contexts, project_at, host.announce)

    def commit_indexer() -> CommitIndexer:
        services = host.use(Storage), host.use(TreeContexts), host.use(Projects)
        most = host.settings(GitSettings).max_commits
        return CommitIndexer(*services, lambda: host.use(Memories), most)

    yield Service(
        TreeContexts, lambda: TreeContexts(host.use(Projects), host.optional(ExcludedPaths))
    )
    yield Service(Anchoring, lambda: EditAnchoring(host.use(TreeContexts), host.filter_text))
    yield Service(StateLog, state_log)
    yield Service(CommitIndexer, commit_indexer)


@hookimpl
def bethink_wrappers(host: Host) -> Iterator[Wrapper]:
    contexts = host.use(TreeContexts)
    recorder = CodeStateRecorder(contexts, lambda: host.use(Memories), host.filter_text)
    annotator = FreshnessAnnotator(contexts)

    yield Wrapper("memory.capture", recorder.capture)
    yield Wrapper("memory.captureBatch", recorder.capture_batch)
    yield Wrapper("memory.update", recorder.update)
    yield Wrapper("memory.update", annotator.one)
    yield Wrapper("memory.get", annotator.one)
    yield Wrapper("memory.list", annotator.listing)
    yield Wrapper("memory.search", annotator.search)

    for operation in ("memory.capture", "memory.list", "memory.search"):
        yield Wrapper(operation, host.use(StateLog).visit)


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    contexts = host.use(TreeContexts)
    parts = contexts, lambda: host.use(Memories), lambda: host.optional(SharedMemories)
    review, check = MemoryReviewer(*parts, host.filter_text), Checker(*parts).check
    log, of = host.use(StateLog), Operation.of

    yield of(check, "memory.check", "read", "List the memories whose code has changed.")
    yield of(review.diff, "memory.diff", "read", "Show how a memory's code has changed.")
    summary = "Anchor a memory to its present code."
    yield of(review.confirm, "memory.confirm", "write", summary, repeatable=True)

    yield of(log.state, "git.state", "read", "Describe the repository around the caller.")
    yield of(log.history, "git.history", "read", "List this tree's past states, the latest first.")
    summary = "Store some unread commit messages."
    yield of(host.use(CommitIndexer).run, "git.indexCommits", "write", summary, repeatable=True)


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    log = host.use(StateLog)
    yield Task(
        name="git.follow", run=log.follow, every_seconds=2, wake=log.visited, before_exit=True
    )


@hookimpl
def bethink_merge_projects(host: Host, source: str, target: str) -> None:
    host.use(CommitIndexer).merge_projects(source, target)


@hookimpl
def bethink_split_project(host: Host, source: str) -> None:
    host.use(CommitIndexer).split_project(source)


@hookimpl
def bethink_export(host: Host) -> Iterator[Exported]:
    return (Exported("gitState", state) for state in host.use(StateLog).all())


@hookimpl
def bethink_loaders(host: Host) -> Iterator[Loader]:
    yield Loader("gitState", states.TreeState, host.use(StateLog).load)
