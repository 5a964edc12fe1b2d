"""`bethink reindex` and `bethink move`: changing backends without losing anything."""

from contextlib import closing
from typing import TYPE_CHECKING

import click

from bethink import link
from bethink.errors import ConflictError, NotFoundError, UnavailableError
from bethink.home import Home
from bethink_adapters.cli.common import config_option, current_home, json_option, open_client
from bethink_adapters.cli.config_file import edited, load, write_checked
from bethink_adapters.cli.output import print_json, print_table, remark, warn
from bethink_adapters.cli.progress import wait_until_indexed

if TYPE_CHECKING:
    from bethink_adapters.cli.store_copy import Copied

_OWN_VECTORS = {"sqlite": "sqlite-vec", "postgres": "pgvector"}


@click.command(epilog="Example: bethink reindex")
@click.option("--embed", is_flag=True, help="Embed everything again, even with the same model.")
@config_option
def reindex(embed: bool) -> None:
    """Rebuild the indexes from the records, and wait until that is done."""
    client = open_client(background=True)
    client.call("index.rebuild", {"embed": embed})

    if reason := wait_until_indexed(client):
        raise UnavailableError(f"{reason}. The rest stays queued, and nothing is lost")

    remark(
        f"The indexes are up to date (memories: {client.call('system.status')['storedMemories']})"
    )


@click.command(epilog="Example: bethink move postgres")
@click.argument("target", type=click.Choice(list(_OWN_VECTORS)))
@click.option(
    "--from",
    "source",
    type=click.Choice(list(_OWN_VECTORS)),
    help="Where the store is [default: the config's storage].",
)
@click.option("--replace", is_flag=True, help="Overwrite a store that the target holds.")
@json_option
@config_option
def move(target: str, source: str | None, replace: bool, as_json: bool) -> None:
    """Copy the whole store to the other database, verify it, and switch the config over.

    The old database is left as it is.
    """
    from bethink.config import parse_config

    home = current_home()
    source = source or parse_config(home.read_config(), home).storage

    if source == target:
        raise ConflictError(
            f"The store is on {target} already; if it is not, say where with --from"
        )
    if source == "sqlite" and not (home.path / "bethink.db").exists():
        raise NotFoundError(f"There is no store to move in {home.path}")

    remark(f"Copying from {source} to {target}; writes are refused meanwhile")
    copied = _move(home, source, target, replace)
    _report(copied, as_json)

    # A new database has no keyword or vector index yet. Neither needs the model.
    client = open_client(background=True)
    client.call("index.rebuild")
    if reason := wait_until_indexed(client):
        warn([f"The store has moved, but its indexes are not complete. {reason}"])

    remark(f"Moved. Restart any program that runs Bethink in-process: it still writes to {source}")


def _move(home: Home, source: str, target: str, replace: bool) -> "Copied":
    from bethink import Storage
    from bethink_adapters.cli.store_copy import copy_store

    new_config = _config_for(home, target)

    with (
        closing(load(home, _config_for(home, source))) as old,
        closing(load(home, new_config)) as new,
    ):
        # The tables come from the source's own record, whichever plugins are on.
        new.migrations.clear()
        home.create()
        link.stop_server(home)

        # The old store takes no write until the config points away from it.
        with old.use(Storage).transaction():
            copied = copy_store(old.use(Storage), new.use(Storage), replace=replace)
            write_checked(home, new_config)
            link.stop_server(home)  # a connected client may have started another

    return copied


def _config_for(home: Home, storage: str) -> str:
    from bethink.config import parse_config

    config = parse_config(home.read_config(), home)
    embedded_chroma = config.vectors == "chroma" and not config.plugins.get("chroma", {}).get("url")
    tied = config.vectors in _OWN_VECTORS.values() or (embedded_chroma and storage == "postgres")
    vectors = _OWN_VECTORS[storage] if tied else config.vectors

    return edited(home, {"storage": storage, "vectors": vectors})


def _report(copied: "Copied", as_json: bool) -> None:
    items = [
        {"table": table, "rows": tally.rows, "checksum": f"{tally.checksum:064x}"[:16]}
        for table, tally in copied.tables.items()
    ]

    if as_json:
        print_json({"items": items, "next": None, "warnings": copied.warnings})
    else:
        print_table([("table", "rows", "verified checksum"), *(tuple(i.values()) for i in items)])
        warn(copied.warnings)
