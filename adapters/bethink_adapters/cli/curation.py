"""The commands that curate memories without the dashboard."""

from typing import TYPE_CHECKING, Any

import click

from bethink_adapters.cli.common import (
    filter_options,
    json_option,
    open_client,
    peek,
    project_option,
    time_filters,
)
from bethink_adapters.cli.numbers import WholeNumber
from bethink_adapters.cli.output import print_info, print_json, print_table, warn, when
from bethink_adapters.formatting import muting
from bethink_adapters.formatting.text import one_line

if TYPE_CHECKING:
    from bethink import Memory

_LONGEST_TYPE = 16
_LONGEST_TEXT = 160


@click.command("list", epilog="Example: bethink list --type decision --limit 5")
@click.option("--limit", type=WholeNumber(1, 1000), default=20, show_default=True)
@click.option("--cursor", help="Go on from the end of an earlier page.")
@filter_options
@click.option("--muted/--no-muted", default=None, help="Only the muted ones, or only the others.")
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help="Also superseded memories, and the files and commands that agents touched.",
)
@project_option
@json_option
def list_(
    limit: int,
    cursor: str | None,
    everything: bool,
    project: str | None,
    as_json: bool,
    **filters: Any,
) -> None:
    """List memories, the newest first."""
    from bethink.contracts.session import TRAIL_TYPES

    filters |= time_filters()
    everything = everything or bool(filters["muted"])
    page = open_client().list(
        limit=limit,
        cursor=cursor,
        project=project,
        filters=filters,
        include_superseded=everything,
        include_trail=everything or any(kind in TRAIL_TYPES for kind in filters["event_type"]),
    )

    if as_json:
        print_json(page)
        return

    warn(page.warnings)
    is_narrowed = cursor or any(value not in (None, ()) for value in filters.values())
    empty = "Nothing matches." if is_narrowed else "No memories. Store one with `bethink remember`."
    print_table(("id", "time", "type", "text"), map(_row, page.items), empty, cut=True)

    if page.next:
        print_info(f"There are more. To see them, add --cursor {page.next}")


@click.command(epilog='Example: bethink mute 3f9a1c --reason "We no longer use Redis"')
@click.argument("names", metavar="ID...", nargs=-1, required=True)
@click.option("--reason", metavar="TEXT", help="Why it is wrong or unhelpful.")
@project_option
@json_option
def mute(names: tuple[str, ...], reason: str | None, project: str | None, as_json: bool) -> None:
    """Mark memories as wrong or unhelpful, so that your agents are no longer given them.

    A turn is muted with its whole thread. A search still finds them. `bethink unmute` undoes it.
    """
    _set_muted(names, project, as_json, muted=True, reason=reason)


@click.command(epilog="Example: bethink unmute 3f9a1c")
@click.argument("names", metavar="ID...", nargs=-1, required=True)
@project_option
@json_option
def unmute(names: tuple[str, ...], project: str | None, as_json: bool) -> None:
    """Let your agents be given muted memories again. `bethink list --muted` lists them."""
    _set_muted(names, project, as_json, muted=False)


def _set_muted(
    names: tuple[str, ...], project: str | None, as_json: bool, *, muted: bool, **fields: Any
) -> None:
    client, operation = open_client(), "memory.mute" if muted else "memory.unmute"
    # All are looked up first, so that one wrong name changes nothing.
    ids = dict.fromkeys(peek(client, name, project).id for name in names)
    results = [client.call(operation, {"id": id, "project": project, **fields}) for id in ids]
    warnings = list(dict.fromkeys(text for result in results for text in result.pop("warnings")))

    if as_json:
        print_json({"items": results, "next": None, "warnings": warnings})
        return

    for result in results:
        print_info(muting.outcome(result["id"], result["changed"], muted=muted))
    warn(warnings)


def _row(memory: "Memory") -> tuple[str, ...]:
    from bethink_support.attribution import source_of

    states = {"muted": memory.muted, "private": memory.private, "superseded": memory.superseded_by}
    labels = [label for label, applies in states.items() if applies]
    labels += memory.freshness.labels if memory.freshness else []
    if memory.scope == "global":
        labels.append("global")
    if memory.event_type != "commit" and (source := source_of(memory)):
        labels.append(f"from {source.rpartition('/')[2]}")

    text = f"({', '.join(labels)}) {memory.content.lstrip()}" if labels else memory.content
    kind = one_line(memory.event_type, _LONGEST_TYPE)
    return memory.id, when(memory.timestamp), kind, one_line(text, _LONGEST_TEXT)
