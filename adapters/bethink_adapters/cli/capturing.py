"""Commands about automatic capture: pausing it, and importing old transcripts."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

from bethink.errors import InvalidInputError, NotFoundError
from bethink.spool import Spool
from bethink_adapters.cli.common import config_option, current_home, json_option, open_client
from bethink_adapters.cli.output import (
    print_json,
    remark,
    say,
    warn,
)

_COUNTS = ("stored", "known", "passedOver")


@click.command(epilog="Example: bethink capture pause")
@click.argument("action", type=click.Choice(["pause", "resume"]))
@config_option
def capture(action: str) -> None:
    """Pause or resume automatic capture, for all agents. They still get memories."""
    home = current_home()
    home.create()
    Spool(home.path).pause(action == "pause")
    remark("Capture is paused" if action == "pause" else "Capture is on")


@click.command("import", epilog="Example: bethink import ~/.claude/projects")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--project", help="Put it all here [default: each transcript's own project].")
@click.option("--dry-run", is_flag=True, help="Count, and store nothing.")
@json_option
@config_option
def import_(path: Path, project: str | None, dry_run: bool, as_json: bool) -> None:
    """Read a transcript of Claude Code, Codex or Gemini CLI, or all those in a folder.

    No turn is stored twice, so this is safe to repeat.
    """
    from rich.console import Console
    from rich.progress import track

    files = _transcripts_in(path) if path.is_dir() else [path]
    client, console = open_client(), Console(stderr=True)
    results, warnings = [], []

    for file in track(files, "Importing", console=console, disable=not console.is_terminal):
        request = {"path": str(file.absolute()), "project": project, "dryRun": dry_run}
        try:
            results.append(client.call("capture.import", request))
        except InvalidInputError as error:
            if file == path:
                raise
            warnings.append(str(error))

    warnings += [warning for result in results for warning in result["warnings"]]
    _report(results, list(dict.fromkeys(warnings)), dry_run, as_json)

    if not results:
        raise NotFoundError(f"There is no transcript in {path}")


def _transcripts_in(folder: Path) -> list[Path]:
    """Oldest first. A subagent's work reaches the transcript of its parent."""
    files = [f for f in folder.rglob("*.jsonl") if f.is_file() and f.parent.name != "subagents"]
    return sorted(files, key=lambda file: (file.stat().st_mtime, file))


def _report(results: list[Any], warnings: list[str], dry_run: bool, as_json: bool) -> None:
    totals = {name: sum(result[name] for result in results) for name in _COUNTS}
    if as_json:
        print_json({"transcripts": len(results), **totals, "warnings": warnings})
        return

    by_folder: Counter[str] = Counter()
    for result in results:
        by_folder[result["folder"]] += result["stored"]

    warn(warnings)
    for folder, stored in (+by_folder).most_common():
        say(f"{stored:6}  {folder}")

    say(
        f"Transcripts: {len(results)}. Turns {'to store' if dry_run else 'stored'}:"
        f" {totals['stored']}, known already: {totals['known']},"
        f" with nothing to keep: {totals['passedOver']}"
    )
