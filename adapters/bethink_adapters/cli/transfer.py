"""`bethink export` and `bethink import`."""

import os
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import click

from bethink_adapters.cli.common import json_option, open_client
from bethink_adapters.cli.output import print_info, print_json, say, warn
from bethink_adapters.cli.progress import progress_bars, working

_MOST_LISTED = 10


@click.command(epilog="Example: bethink export memories.jsonl")
@click.argument("file", type=click.Path(allow_dash=True))
@click.option("--markdown", is_flag=True, help="Make FILE a folder of memories and notes to read.")
@click.option("--private", is_flag=True, help="With --markdown, include your private ones.")
@click.option("--overwrite", is_flag=True, help="Replace FILE, whatever it holds.")
@json_option
def export(file: str, markdown: bool, as_json: bool, **options: bool) -> None:
    """Write every project's records to FILE (- for stdout) as JSON Lines."""
    if file == "-" and markdown:
        raise click.UsageError("--markdown needs the name of a folder")

    client = open_client(start_server=False)

    if file == "-":
        with tempfile.TemporaryDirectory() as folder:
            written = client.call("store.export", {"path": f"{folder}/export.jsonl"})
            with Path(written["path"]).open("rb") as lines:
                shutil.copyfileobj(lines, sys.stdout.buffer)
        return

    with working("Exporting"):
        request = {"path": file, "format": "markdown" if markdown else "jsonl", **options}
        written = client.call("store.export", request)

    if as_json:
        print_json(written)
        return

    counts = ", ".join(f"{kind}: {count}" for kind, count in written["counts"].items())
    print_info(f"Wrote {written['path']} ({counts or 'the store is empty'})")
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
