"""`store.export`: writes the whole store, or one project to hand over, to a file or a folder."""

from collections.abc import Iterator
from functools import partial

from bethink import Forwarding, Host, Operation, Projects, Storage, hookimpl
from bethink_plugins.transfer.export.exporter import Exporter


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    sources = partial(host.answers, "bethink_export")
    export = Exporter(host.use(Storage), host.use(Projects), host.home, host.clock, sources).export
    summary = "Write the whole store to a file, or one project to hand over."
    yield Operation.of(
        export, "store.export", "admin", summary, repeatable=True, forwarding=Forwarding()
    )
