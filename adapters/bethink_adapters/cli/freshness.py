"""The commands about memories whose code has changed."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bethink_adapters.cli.check_report import advice_on, print_annotations, print_text
from bethink_adapters.cli.common import by_id_or_key, json_option, open_client, peek
from bethink_adapters.cli.output import print_diff, print_info, print_json, say, warn
from bethink_adapters.cli.progress import working
from bethink_adapters.formatting.text import counted

if TYPE_CHECKING:
    from bethink.client import Client


@click.command(epilog="Example: bethink check --exit-code")
@click.option("--file", "files", multiple=True, help="Only about this file or folder.")
@click.option("--all", "everything", is_flag=True, help="Also captured turns and imports.")
@click.option("--shared", is_flag=True, help="Only the shared files. Your store is not opened.")
@click.option(
    "--exit-code",
    is_flag=True,
    help="Exit with 1 if any is stale or a shared file is unreadable, as for a CI job.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "github"]),
    default="text",
    help="With github, print annotations for GitHub Actions.",
)
@json_option
def check(
    files: tuple[str, ...],
    everything: bool,
    shared: bool,
    exit_code: bool,
    form: str,
    as_json: bool,
) -> None:
    """List this project's memories whose code has changed or gone. This starts no server."""
    if as_json and form != "text":
        raise click.UsageError("Give --json or --format, not both")
    if everything and shared:
        raise click.UsageError("Give --all or --shared, not both")

    request = {"filters": {"files": files}, "includeAutomatic": everything}
    with working("Checking"):
        client = _open_empty_home() if shared else open_client(start_server=False)
        result = _all_pages(client, request)
    stale = result["items"]

    if as_json:
        print_json(result)
    else:
        (print_annotations if form == "github" else print_text)(result)
        checked = counted(result["checked"], "anchored memory", "anchored memories")
        print_info(f"{len(stale)} stale of {checked}.{advice_on(result)}")

    if (stale or result["unreadable"]) and exit_code:
        raise SystemExit(1)


@click.command(epilog="Example: bethink diff mem_1767225600000_3f9a1c07be")
@click.argument("name", metavar="ID")
@json_option
def diff(name: str, as_json: bool) -> None:
    """Show how a memory's code has changed since capture. ID may also be its key."""
    result = by_id_or_key(partial(open_client().call, "memory.diff"), name)

    if as_json:
        print_json(result)
        return

    for change in result["items"]:
        say(change["issue"], fg="yellow")
        if change["diff"]:
            print_diff(change["diff"])

    for anchor, name in (result["freshness"] or {}).get("renamed", {}).items():
        say(f"Renamed: {anchor} is now {name}")

    warn(result["warnings"])
    if not result["items"]:
        print_info(
            "Its code has not changed." if result["freshness"] else "It is not anchored to code."
        )


@click.command(epilog="Example: bethink confirm mem_1767225600000_3f9a1c07be")
@click.argument("names", metavar="ID...", nargs=-1, required=True)
def confirm(names: tuple[str, ...]) -> None:
    """Say that memories still hold, and anchor them to the code as it is.

    A shared memory's file is rewritten, and ID may be that file.
    """
    client = open_client()

    # All are looked up first, so that one wrong name changes nothing.
    for id in [peek(client, name, None).id for name in names]:
        memory = client.call("memory.confirm", {"id": id})
        warn(memory["warnings"])
        file = f" in {memory['source']}" if memory["origin"] == "mirror" else ""
        print_info(f"Confirmed {memory['id']}{file}")


def _open_empty_home() -> "Client":
    """So that no memory, setting or team server of the user's can stop a commit.

    A hook may also run another version than the user's, which must not migrate their store.
    """
    import tempfile

    from bethink.client import Client
    from bethink.home import Home
    from bethink.local import LocalConnection

    keep = click.get_current_context().with_resource
    folder = Path(keep(tempfile.TemporaryDirectory(prefix="bethink-check-"))).resolve()
    home = Home(folder, folder / "config.toml")
    return keep(Client(LocalConnection.open(home, background=False)))


def _all_pages(client: "Client", request: dict[str, Any]) -> dict[str, Any]:
    whole: dict[str, Any] = client.call("memory.check", request)

    while whole["next"]:
        page = client.call("memory.check", {**request, "cursor": whole["next"]})
        whole["items"] += page["items"]
        whole["checked"] += page["checked"]
        whole["warnings"] = list(dict.fromkeys(whole["warnings"] + page["warnings"]))
        whole["next"] = page["next"]

    return whole
