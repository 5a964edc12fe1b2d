"""`bethink reindex` and `bethink move`: changing backends without losing anything."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

import click

from bethink.errors import ConflictError, NotFoundError, UnavailableError
from bethink.home import Home
from bethink_adapters.cli.common import current_home, json_option, open_client
from bethink_adapters.cli.config_file import edited, load, write_checked
from bethink_adapters.cli.output import print_info, print_json, print_table, warn
from bethink_adapters.cli.progress import wait_until_indexed, working
from bethink_support.server import link

if TYPE_CHECKING:
    from bethink_support.sql.copying import CopyResult
    from bethink_support.sql.transactions import SqlStorage

_OWN_VECTORS = {"sqlite": "sqlite-vec", "postgres": "pgvector"}


@click.command(epilog="Example: bethink reindex")
@click.option("--embed", is_flag=True, help="Embed everything again, even with the same model.")
def reindex(embed: bool) -> None:
    """Rebuild the indexes from the records, and wait until that is done."""
    client = open_client(background=True)
    client.call("index.rebuild", {"embed": embed})

    if reason := wait_until_indexed(client):
        raise UnavailableError(f"{reason}. The rest stays queued, and nothing is lost")

    print_info(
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
@click.option("--undo", is_flag=True, help="Go back to what the target held when it was left.")
@json_option
def move(target: str, source: str | None, replace: bool, undo: bool, as_json: bool) -> None:
    """Copy the whole store to the other database, verify it, and switch the config over.

    The old database keeps its data, and refuses writes from then on.
    """
    from bethink.loading import load_config

    home = current_home()
    if undo:
        _undo(home, target)
        return

    source = source or load_config(home).storage

    if source == target:
        raise ConflictError(
            f"The store is on {target} already; if it is not, say where with --from"
        )
    if source == "sqlite" and not (home.path / "bethink.db").exists():
        raise NotFoundError(f"There is no store to move in {home.path}")

    print_info(f"Copying from {source} to {target}; writes are refused meanwhile")
    with working("Copying and verifying"):
        copied = _move(home, source, target, replace)

    _report(copied, as_json)

    # A new database has no keyword or vector index yet. Neither needs the model.
    client = open_client(background=True)
    client.call("index.rebuild")
    if reason := wait_until_indexed(client):
        warn([f"The store has moved, but its indexes are not complete. {reason}"])

    print_info("Moved")


def _move(home: Home, source: str, target: str, replace: bool) -> "CopyResult":
    from bethink_support.sql.copying import copy_store

    new_config = _config_for(home, target)

    with _opened(home, _config_for(home, source)) as old, _opened(home, new_config) as new:
        link.stop_server(home)

        with old.transaction():
            with new.reopening():
                copied = copy_store(old, new, load(home, new_config).tables, replace=replace)

            # Whoever has been waiting to write, or still has the old config, must not succeed.
            old.retire(
                f"This store has moved to {target} and takes no writes; restart with the new"
                f" config, or return to this copy with `bethink move {source} --undo`"
            )
            write_checked(home, new_config)

    link.stop_server(home)  # a connected client may have started another
    return copied


def _undo(home: Home, target: str) -> None:
    config = _config_for(home, target)

    with _opened(home, config) as storage, storage.reopening() as was_left:
        if not was_left:
            raise NotFoundError(f"No store was moved away from {target}")
        write_checked(home, config)

    link.stop_server(home)
    print_info(f"Back on {target}. What was written since the move stays in the other database")


@contextmanager
def _opened(home: Home, config: str) -> Iterator["SqlStorage[Any]"]:
    from bethink import Storage
    from bethink_support.sql.transactions import SqlStorage

    with closing(load(home, config)) as runtime:
        # The tables come from the source's own record, whichever plugins are on.
        runtime.migrations.clear()
        home.create()

        storage = runtime.use(Storage)
        if not isinstance(storage, SqlStorage):
            raise ConflictError(f"A store cannot be moved from or to {runtime.config.storage}")

        yield storage


def _config_for(home: Home, storage: str) -> str:
    from bethink.loading import load_config

    config = load_config(home)
    embedded_chroma = config.vectors == "chroma" and not config.plugins.get("chroma", {}).get("url")
    tied = config.vectors in _OWN_VECTORS.values() or (embedded_chroma and storage == "postgres")
    vectors = _OWN_VECTORS[storage] if tied else config.vectors

    return edited(home, {"storage": storage, "vectors": vectors})


def _report(copied: "CopyResult", as_json: bool) -> None:
    items = [
        {"table": table, "rows": tally.rows, "checksum": f"{tally.checksum:064x}"[:16]}
        for table, tally in copied.tables.items()
    ]

    if as_json:
        print_json({"items": items, "next": None, "warnings": copied.warnings})
    else:
        print_table(("table", "rows", "verified checksum"), (tuple(i.values()) for i in items))
        warn(copied.warnings)
