"""`bethink share` and `unshare`."""

from typing import Any

import click

from bethink.errors import NotFoundError
from bethink_adapters.cli.common import call_or_print, json_option, open_client
from bethink_adapters.cli.output import print_info, print_table, say
from bethink_adapters.formatting.text import one_line

_LONGEST_TEXT = 160


@click.command(epilog="Example: bethink share mem_1767225600000_3f9a1c07be")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--as", "text", metavar="TEXT", help="For a turn: the decision, in your own words.")
@json_option
def share(ids: tuple[str, ...], text: str | None, as_json: bool) -> None:
    """Write memories or rules to .bethink/memories/, for you to commit.

    Without an ID, it lists what is worth sharing, and writes nothing.
    """
    if text is not None and len(ids) != 1:
        raise click.UsageError("--as goes with one ID")
    if not ids:
        _suggest(as_json)
        return

    if page := _call("sharing.share", as_json, ids=ids, text=text):
        for item in page["items"]:
            say(item["path"])

        is_new = any(item["status"] != "unchanged" for item in page["items"])
        print_info("Review and commit to share it." if is_new else "That is shared already.")


@click.command(epilog="Example: bethink unshare mem_1767225600000_3f9a1c07be")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@json_option
def unshare(ids: tuple[str, ...], as_json: bool) -> None:
    """Delete the files of shared memories. You keep your own. ID may also be a file."""
    page = _call("sharing.unshare", as_json, ids=ids)

    for item in page["items"] if page else ():
        removed = f"Removed {item['path']}." if item["path"] else "Its file is not here."
        print_info(f"{removed} You keep it as {item['id']}." if item["id"] else removed)


def _suggest(as_json: bool) -> None:
    if page := _call("sharing.suggest", as_json):
        found = [(each["memory"], each["reason"]) for each in page["items"]]
        rows = ((m["id"], reason, one_line(m["content"], _LONGEST_TEXT)) for m, reason in found)
        print_table(("id", "why", "text"), rows, "Nothing here seems worth sharing.", cut=True)
        if found:
            print_info("Share one with `bethink share ID`.")


def _call(operation: str, as_json: bool, **request: Any) -> Any:
    try:
        return call_or_print(operation, as_json, **request)
    except NotFoundError:
        if operation in (each["name"] for each in open_client().call("system.operations")["items"]):
            raise

    raise click.ClickException(
        "The plugin sharing is off, as the config disables it or names a team's server"
    )
