"""The commands for maintenance, backups and the quarantine."""

import shlex
from typing import Any

import click

from bethink_adapters.cli.common import call_or_print, current_home, json_option, open_client
from bethink_adapters.cli.output import print_info, print_json, print_table, say, warn, when
from bethink_adapters.cli.progress import wait_until_indexed, working
from bethink_adapters.formatting.maintenance import describe_outcome, describe_period
from bethink_adapters.formatting.text import counted, format_bytes, one_line
from bethink_support.listing import first_few
from bethink_support.server import link

_EXAMPLE_ID = "mem_1767225600000_3f9a1c07be"
_IDS_SHOWN = 20
_SOURCES = {
    "backup": "from a backup",
    "damaged": "as it is now",
    "history": "in an earlier version",
}


@click.group(invoke_without_command=True, epilog="Example: bethink maintenance run tiers --dry-run")
@json_option
@click.pass_context
def maintenance(context: click.Context, as_json: bool) -> None:
    """See and run the maintenance policies. Alone, it lists them."""
    if context.invoked_subcommand or not (page := call_or_print("maintenance.list", as_json)):
        return

    print_table(("policy", "every", "last run", "outcome"), map(_policy_row, page["items"]))


@maintenance.command(epilog="Example: bethink maintenance run expiry --dry-run")
@click.argument("names", metavar="[POLICY]...", nargs=-1)
@click.option("--dry-run", is_flag=True, help="Count, and change nothing.")
@json_option
def run(names: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Run these policies now, or else all."""
    client, results = open_client(), []

    for name in names or [policy["name"] for policy in client.call("maintenance.list")["items"]]:
        with working(name):
            results.append(client.call("maintenance.run", {"name": name, "dryRun": dry_run}))

    if as_json:
        print_json({"items": results, "next": None, "warnings": []})
    else:
        header = ("policy", "would do" if dry_run else "did")
        print_table(header, ((result["name"], describe_outcome(result)) for result in results))


@click.command(epilog="Example: bethink backup /mnt/safe/bethink.db")
@click.argument("file", type=click.Path(), required=False)
@click.option("--list", "listing", is_flag=True, help="List those in the home, and take none.")
@json_option
def backup(file: str | None, listing: bool, as_json: bool) -> None:
    """Copy the store to FILE, or else into the home's backups, and print the path."""
    if not listing:
        if taken := call_or_print("backup.create", as_json, doing="Backing up", path=file):
            say(taken["path"])
    elif page := call_or_print("backup.list", as_json):
        rows = [(when(b["takenAt"]), format_bytes(b["size"]), b["path"]) for b in page["items"]]
        print_table(
            ("taken", "size", "file"), rows, empty="No backups yet. Take one with `bethink backup`."
        )


@click.command(epilog="Example: bethink restore /mnt/safe/bethink.db")
@click.argument("file", type=click.Path(), required=False)
@json_option
def restore(file: str | None, as_json: bool) -> None:
    """Replace the store with the backup FILE, or the newest, after backing it up."""
    with working("Restoring"):
        restored = open_client().call("backup.restore", {"path": file})

    # What the server knows of the model and the files is of the old store.
    link.stop_server(current_home())
    client = open_client(background=True)

    if reason := wait_until_indexed(client):
        restored["warnings"].append(f"Its indexes are not complete yet. {reason}")

    if as_json:
        print_json(restored)
        return

    warn(restored["warnings"])
    print_info(
        f"Restored {counted(restored['memories'], 'memory', 'memories')} from {restored['path']}"
    )
    for table, ids in restored["broughtBack"].items():
        print_info(f"These deleted {table} are back: {first_few(ids, _IDS_SHOWN)}")

    if restored["replaced"]:
        print_info(f"To undo this: bethink restore {shlex.quote(restored['replaced'])}")


@click.group(
    invoke_without_command=True, epilog=f"Example: bethink quarantine restore {_EXAMPLE_ID}"
)
@json_option
@click.pass_context
def quarantine(context: click.Context, as_json: bool) -> None:
    """Deal with the damaged memories that `doctor --fix` set aside. Alone, it lists them."""
    if context.invoked_subcommand is None:
        context.invoke(list_, as_json=as_json)


@quarantine.command("list", epilog="Example: bethink quarantine list")
@json_option
def list_(as_json: bool) -> None:
    """List them, with what each says now."""
    if page := call_or_print("quarantine.list", as_json):
        rows = [
            (m["id"], m["reason"], one_line(m["content"] or "(unreadable)")) for m in page["items"]
        ]
        print_table(("id", "reason", "text"), rows, empty="The quarantine is empty.")


@quarantine.command("restore", epilog=f"Example: bethink quarantine restore {_EXAMPLE_ID} --accept")
@click.argument("id")
@click.option("--accept", is_flag=True, help="If no backup has it, take what can still be read.")
@json_option
def restore_memory(**options: Any) -> None:
    """Bring a memory back, with its true text from a backup."""
    if restored := call_or_print("quarantine.restore", **options):
        print_info(f"Restored {restored['id']} {_SOURCES[restored['source']]}")


@quarantine.command(epilog=f"Example: bethink quarantine delete {_EXAMPLE_ID}")
@click.argument("id")
def delete(id: str) -> None:
    """Give a memory up for good."""
    deleted = call_or_print("quarantine.delete", as_json=False, id=id)
    print_info(f"Deleted {deleted['id']}")


def _policy_row(policy: dict[str, Any]) -> tuple[str, ...]:
    last = policy["lastRun"]
    ran = (when(last["startedAt"]), describe_outcome(last)) if last else ("never", "")
    return policy["name"], describe_period(policy["everySeconds"]), *ran
