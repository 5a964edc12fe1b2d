"""`bethink export` and `bethink import`."""

import os
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import click

from bethink_adapters.cli.common import json_option, list_option, open_client
from bethink_adapters.cli.output import print_info, print_json, say, warn
from bethink_adapters.cli.progress import progress_bars, working

_MOST_LISTED = 10
_WHY_LEFT_OUT = {
    "otherProject": "of other projects",
    "otherType": "of other types",
    "overtaken": "shared, and since edited or deleted in the repository",
    "turn": "turns",
    "withheldTurn": "turns with a rule or objection that stays behind",
    "trail": "files and commands that agents touched",
    "commit": "commit messages",
}


@click.command(epilog="Example: bethink export shop.jsonl --project shop --type decision")
@click.argument("file", type=click.Path(allow_dash=True))
@click.option("--project", help="Hand over only this project, by its id, name or path.")
@list_option("--type", "types", help="Hand over only this type, of this project. Repeatable.")
@click.option("--turns", is_flag=True, help="Also hand over your prompts and the agents' answers.")
@click.option("--markdown", is_flag=True, help="Make FILE a folder of memories and notes to read.")
@click.option("--private", is_flag=True, help="With --markdown, include your private ones.")
@click.option("--overwrite", is_flag=True, help="Replace FILE, whatever it holds.")
@json_option
def export(
    file: str,
    project: str | None,
    types: tuple[str, ...],
    markdown: bool,
    as_json: bool,
    **options: bool,
) -> None:
    """Write every project's records to FILE (- for stdout) as JSON Lines.

    With --project or --type, write one project to hand over to another person: its current memories
    and notes, and nothing private or global.
    """
    if file == "-" and markdown:
        raise click.UsageError("--markdown needs the name of a folder")

    filters: dict[str, Any] = {"eventType": list(types)} if types else {}
    if project is not None:
        filters["project"] = project
    if filters and options["private"]:
        raise click.UsageError("--private cannot go with --project or --type, which are for others")
    if options["turns"] and not filters:
        raise click.UsageError("--turns needs --project or --type; a whole export has everything")

    client = open_client(start_server=False)
    request = {"path": file, "format": "markdown" if markdown else "jsonl", **filters, **options}

    if file == "-":
        with tempfile.TemporaryDirectory() as folder:
            written = client.call("store.export", request | {"path": f"{folder}/export.jsonl"})
            with Path(written["path"]).open("rb") as lines:
                shutil.copyfileobj(lines, sys.stdout.buffer)
        if filters:
            _report_export(written, "stdout")
        return

    with working("Exporting"):
        written = client.call("store.export", request)

    if as_json:
        print_json(written)
    else:
        _report_export(written, written["path"])


def _report_export(written: dict[str, Any], where: str) -> None:
    def listed(counts: dict[str, int]) -> str:
        return ", ".join(f"{kind}: {count}" for kind, count in counts.items())

    what = f"the project {written['project']} to " if written["project"] else ""
    print_info(f"Wrote {what}{where} ({listed(written['counts']) or 'the store is empty'})")

    if memories := written["memoriesLeftOut"]:
        worded = {_WHY_LEFT_OUT.get(reason, reason): count for reason, count in memories.items()}
        print_info(f"Left out these memories ({listed(worded)})")
    if records := written["recordsLeftOut"]:
        print_info(f"Left out these other records ({listed(records)})")
    if "turn" in memories:
        print_info("To add the turns, which hold your prompts and the answers, pass --turns")
    warn(written["warnings"])


@click.command("import", epilog="Example: bethink import ~/.claude/projects --dry-run")
@click.argument("path", type=click.Path(exists=True))
@click.option("--project", help="Put it all here [default: each record's own, else this one].")
@click.option("--format", help="Read only this format, such as transcript.")
@click.option("--dry-run", is_flag=True, help="Count, and store nothing.")
@json_option
def import_(
    path: str, project: str | None, format: str | None, dry_run: bool, as_json: bool
) -> None:
    """Read an export, another memory tool's store, Markdown, or agents' transcripts.

    PATH is a file or a folder, and is only read. Nothing is stored twice, so this is safe to repeat
    or to interrupt.
    """
    request = {"path": os.path.abspath(path), "project": project, "format": format}
    total = import_in_steps(request | {"dryRun": dry_run})

    if as_json:
        print_json(total)
    else:
        _report(total, dry_run)

    if total["failed"]:
        if not (total["stored"] or total["known"]):
            print_info(f"Nothing in {path} could be imported", fg="red")
        raise SystemExit(1)


def _report(total: dict[str, Any], dry_run: bool) -> None:
    # A year of transcripts has thousands of turns that taught nothing.
    unwanted = Counter(each["reason"] for each in total["skipped"] if each["onPurpose"])
    summed_up = {reason: count for reason, count in unwanted.items() if count > _MOST_LISTED}

    for skipped in total["skipped"]:
        if skipped["reason"] not in summed_up:
            print_info(f"Skipped {skipped['place']}: {skipped['reason']}", fg="yellow")
    for reason, count in summed_up.items():
        print_info(f"Skipped {count:,} records, which --json lists: {reason}", fg="yellow")

    warn(total["warnings"])
    say(
        f"{', '.join(total['formats']) or 'no known format'}:"
        f" {total['stored']:,} {'to store' if dry_run else 'stored'},"
        f" {total['known']:,} known already, {len(total['skipped']):,} skipped"
    )
    if total["superseded"]:
        say(f"Earlier memories superseded: {total['superseded']:,}")


def import_in_steps(request: dict[str, Any]) -> dict[str, Any]:
    client, cursor = open_client(background=True), None
    total: dict[str, Any] = {"stored": 0, "known": 0, "skipped": [], "warnings": []}

    with progress_bars() as progress:
        bar = progress.add_task("Importing", total=None)

        while True:
            step = client.call("store.import", {**request, "maxSeconds": 0.5, "cursor": cursor})
            for name in total:
                total[name] += step[name]

            seen = total["stored"] + total["known"] + len(total["skipped"])
            progress.update(bar, description=f"Importing: {seen:,} records")

            if not (cursor := step.pop("next")):
                warnings = list(dict.fromkeys(total["warnings"]))
                return {**step, **total, "warnings": warnings}
