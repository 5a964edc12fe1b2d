"""Shared memories: files in a repository, which every clone of it knows."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bethink import (
    Caller,
    Eraser,
    Event,
    Exported,
    Host,
    Item,
    Loader,
    Memories,
    Migration,
    Mirrors,
    Operation,
    Projects,
    Purges,
    Service,
    Storage,
    Task,
    Wrapper,
    hookimpl,
)
from bethink.contracts.mirrors import SharedMemories
from bethink_plugins.code.sharing import shares
from bethink_plugins.code.sharing.editor import FileEditor
from bethink_plugins.code.sharing.finder import Finder
from bethink_plugins.code.sharing.lookup import Lookup
from bethink_plugins.code.sharing.originals import Originals
from bethink_plugins.code.sharing.reader import SharedReader
from bethink_plugins.code.sharing.sharer import Sharer
from bethink_plugins.code.sharing.source import SharedSource
from bethink_plugins.code.sharing.suggestions import Suggester
from bethink_plugins.code.sharing.unsharer import Unsharer
from bethink_plugins.code.sharing.wrappers import SharingWrappers, below_own_rules
from bethink_support.attribution import SHARED_PREFIX
from bethink_support.files.home_id import home_id
from bethink_support.git import locate
from bethink_support.purging import refuse_if_purged
from bethink_support.tree_mirror import tables
from bethink_support.tree_mirror.mirror import TreeMirror
from bethink_support.tree_mirror.purging import name_holders

_NAME = "sharing"


@hookimpl
def bethink_requires() -> Iterator[type]:
    yield from (Memories, Mirrors, Projects, Purges)


@hookimpl
def bethink_migrations() -> Iterator[Migration]:
    yield from (tables.migration(_NAME), shares.MIGRATION)


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(Lookup, lambda: _lookup(host))
    yield Service(SharedMemories, lambda: SharedReader(host.use(Lookup), host.clock))


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    lookup, of = host.use(Lookup), Operation.of
    sharer, unsharer = Sharer(lookup, host.clock), Unsharer(lookup)

    yield of(sharer.share, "sharing.share", "write", "Write memories to files in the repository.")
    yield of(unsharer.unshare, "sharing.unshare", "write", "Delete the files of shared memories.")
    suggest = Suggester(lookup).suggest
    yield of(suggest, "sharing.suggest", "read", "List the memories that are worth sharing.")
    yield of(Finder(lookup).find, "sharing.find", "read", "Name the files of stored memories.")
    edit = FileEditor(lookup, sharer).edit
    yield of(edit, "sharing.edit", "write", "Replace the text in a shared memory's file.")


@hookimpl
def bethink_wrappers(host: Host) -> Iterator[Wrapper]:
    lookup = host.use(Lookup)
    wrappers = SharingWrappers(lookup)

    yield Wrapper("memory.get", wrappers.get)
    yield Wrapper("memory.search", below_own_rules)
    yield Wrapper("memory.capture", wrappers.capture)
    yield Wrapper("memory.update", wrappers.update)
    yield Wrapper("memory.forget", wrappers.remove)
    yield Wrapper("memory.purge", wrappers.remove)
    yield Wrapper("store.export", wrappers.export)
    yield Wrapper("store.import", wrappers.import_)
    yield Wrapper("store.purge", partial(name_holders, lookup.mirror))


@hookimpl
def bethink_before_restore(host: Host) -> Callable[[], None]:
    record = host.use(Lookup).shares  # a restore does not turn git's history back
    return partial(record.put, record.all().values())


@hookimpl
def bethink_erasers() -> Iterator[Eraser]:
    yield Eraser(kind="memory", erase=shares.erase, drop_hashes=shares.erase)


@hookimpl
def bethink_export(host: Host) -> Iterator[Exported]:
    yield from (Exported("share", share) for share in host.use(Lookup).shares.all().values())


@hookimpl
def bethink_loaders(host: Host) -> Iterator[Loader]:
    def load(share: shares.Share) -> bool:
        refuse_if_purged(host.use(Purges).actions(Item("memory", share.id)))
        return host.use(Lookup).shares.load(share)

    yield Loader("share", shares.Share, load)


@hookimpl
def bethink_read_tree(host: Host, root: Path, project: str | None, deadline: float | None) -> None:
    host.use(Lookup).mirror.refresh(root, project, deadline)


@hookimpl
def bethink_tasks(host: Host) -> list[Task]:
    return host.use(Lookup).mirror.tasks()


@hookimpl(tryfirst=True)  # what it reads is then among the pending embeddings
def bethink_status(host: Host, caller: Caller) -> dict[str, object]:
    if caller.cwd is None:
        return {}

    return {_NAME: host.use(Lookup).mirror.report(locate(caller.cwd).root)._asdict()}


@hookimpl
def bethink_merge_projects(host: Host, source: str, target: str) -> None:
    host.use(Lookup).shares.move(source, target)


@hookimpl
def bethink_split_project(host: Host, source: str) -> None:
    host.use(Lookup).shares.move(source, None)  # either of the two may have the files


@hookimpl
def bethink_reconcile(host: Host) -> None:
    host.use(Lookup).mirror.reset()


@hookimpl
def bethink_event(host: Host, event: Event) -> None:
    if event.name == "mirror.lost":
        host.use(Lookup).mirror.reset()


def _lookup(host: Host) -> Lookup:
    storage, mirrors, projects = host.use(Storage), host.use(Mirrors), host.use(Projects)
    record = shares.Shares(storage)
    originals = Originals(record, mirrors, host.clock, lambda *file: mirror.id_of(*file))
    source = SharedSource(originals, host.filter_text)

    mirror: TreeMirror = TreeMirror(
        _NAME,
        SHARED_PREFIX,
        source,
        storage,
        mirrors,
        projects,
        host.caller,
        home_id(host.home),
        host.clock,
        serves_one_home=host.config.storage == "sqlite",
    )
    return Lookup(projects, lambda: host.use(Memories), mirror, source, record)
