"""The commands about memories whose code has changed."""

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from bethink_adapters.cli.common import by_id_or_key, json_option, open_client, peek
from bethink_adapters.cli.output import print_diff, print_info, print_json, say, source_label, warn
from bethink_adapters.cli.progress import working
from bethink_adapters.formatting.text import counted, indented

if TYPE_CHECKING:
    from bethink.client import Client

_LONGEST_SHOWN = 300


@click.command(epilog="Example: bethink check --exit-code")
@click.option("--file", "files", multiple=True, help="Only about this file or folder.")
@click.option("--all", "everything", is_flag=True, help="Also captured turns and imports.")
@click.option("--exit-code", is_flag=True, help="Exit with 1 if any is stale, as for a CI job.")
@json_option
def check(files: tuple[str, ...], everything: bool, exit_code: bool, as_json: bool) -> None:
    """List this project's memories whose code has changed or gone."""
    request = {"filters": {"files": files}, "includeAutomatic": everything}
    with working("Checking"):
        result = _all_pages(open_client(), request)
    stale = result["items"]

    if as_json:
        print_json(result)
    else:
        for memory in stale:
            _print_stale(memory)

        warn(result["warnings"])
        checked = counted(result["checked"], "anchored memory", "anchored memories")
        advice = (
            " See why with `bethink diff ID`; then confirm, correct or forget." if stale else ""
        )
        print_info(f"{len(stale)} stale of {checked}.{advice}")

    if stale and exit_code:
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
    """Say that memories still hold, and anchor them to the code as it is."""
    client = open_client()

    # All are looked up first, so that one wrong name changes nothing.
    for id in [peek(client, name, None).id for name in names]:
        memory = client.call("memory.confirm", {"id": id})
        warn(memory["warnings"])
        print_info(f"Confirmed {memory['id']}")


def _all_pages(client: "Client", request: dict[str, Any]) -> dict[str, Any]:
    whole: dict[str, Any] = client.call("memory.check", request)

    while whole["next"]:
        page = client.call("memory.check", {**request, "cursor": whole["next"]})
        whole["items"] += page["items"]
        whole["checked"] += page["checked"]
        whole["warnings"] = list(dict.fromkeys(whole["warnings"] + page["warnings"]))
        whole["next"] = page["next"]

    return whole


def _print_stale(memory: dict[str, Any]) -> None:
    import msgspec

    from bethink import Memory

    content, source = memory["content"], source_label(msgspec.convert(memory, Memory))
    say(f"{memory['id']}  {memory['freshness']['status']}  {source}".rstrip(), fg="cyan")
    say(indented(content[:_LONGEST_SHOWN] + "\u2026" if len(content) > _LONGEST_SHOWN else content))

    for issue in memory["freshness"]["issues"]:
        say(indented(f"! {issue}"), fg="yellow")
