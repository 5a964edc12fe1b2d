"""The commands about a project's files and history."""

import os
from functools import partial
from pathlib import Path
from typing import Any

import click

from bethink.errors import NotFoundError
from bethink_adapters.cli import grouping
from bethink_adapters.cli.common import call_or_print, json_option, open_client, project_option
from bethink_adapters.cli.numbers import WholeNumber
from bethink_adapters.cli.output import print_fields, print_info, print_json, print_table, say, warn
from bethink_adapters.cli.progress import Steps
from bethink_adapters.formatting.text import counted
from bethink_support.listing import first_few

_CATEGORIES = ["code", "test", "docs", "config", "data", "other"]
_NAMES_SHOWN = 12


@click.command(epilog="Example: bethink index ~/code/shop")
@click.argument("path", type=click.Path(exists=True, file_okay=False, path_type=Path), default=".")
@json_option
def index(path: Path, as_json: bool) -> None:
    """Index the files, docs and commit messages of the project around PATH. Run it any time."""
    client = open_client(cwd=path)
    offered = {operation["name"] for operation in client.call("system.operations")["items"]}
    result: dict[str, Any] = {"files": None, "commits": None, "guidance": None, "warnings": []}

    if offered.isdisjoint(("project.scan", "guidance.index", "git.indexCommits")):
        raise click.ClickException("The plugins git, guidance and project-index are all disabled")

    commits = Steps("Reading commits", partial(client.call, "git.indexCommits"), result["warnings"])
    if "git.indexCommits" in offered:  # the newest first; the others are read ahead meanwhile
        commits.run(most=1)
    if "project.scan" in offered:
        scan = partial(client.call, "project.scan", {"maxSeconds": 1})
        result["files"] = Steps("Reading files", scan, result["warnings"]).run()
        result["files"]["total"] = client.call("project.summary")["totalFiles"]
    if "guidance.index" in offered:
        read = partial(client.call, "guidance.index")
        result["guidance"] = Steps("Reading guidance", read, result["warnings"]).run()
    if "git.indexCommits" in offered:
        result["commits"] = commits.run()

    if as_json:
        print_json(result)
        return

    if of := result["files"]:
        changes = "{added} new, {changed} changed, {removed} gone".format(**of)
        say(f"{counted(of['total'], 'file')}: {changes}")
    if of := result["commits"]:
        say(f"{counted(of['stored'], 'commit message')} stored, {of['skipped']} passed over")
    if (of := result["guidance"]) and of["sections"]:
        say(f"{counted(of['sections'], 'section')} of guidance in {counted(of['files'], 'file')}")
    warn(result["warnings"])


@click.command(epilog="Example: bethink files src --category code")
@click.argument("path", required=False)
@click.option("--category", type=click.Choice(_CATEGORIES))
@click.option("--min-importance", type=WholeNumber(0, 100), default=0)
@click.option("--limit", type=WholeNumber(1, 1000), default=50, show_default=True)
@project_option
@json_option
def files(path: str | None, min_importance: int, as_json: bool, **request: Any) -> None:
    """List the indexed files, the most important first. For one file, also how it relates."""
    here = os.path.abspath(path) if path and os.path.exists(path) else path
    request |= {"path": here, "minImportance": min_importance}
    if not (page := call_or_print("project.files", as_json, **request)):
        return

    columns = ("importance", "category", "language", "purpose", "path")
    if items := page["items"]:
        print_table(columns, ([file[name] or "" for name in columns] for file in items))

    if path and len(items) == 1:
        for label in ("imports", "imported by", "tests", "tested by"):
            if related := items[0][label.replace(" by", "By")]:
                say(f"{label}: {', '.join(related)}")

    if page["next"]:
        print_info("There are more; raise --limit.")


@click.group(
    commands=[grouping.listing, grouping.merge, grouping.split, grouping.move],
    invoke_without_command=True,
    epilog="Example: bethink project",
)
@json_option
def project(as_json: bool) -> None:
    """Describe this project: its git state, what it is built with, and its index's health."""
    if click.get_current_context().invoked_subcommand:
        return

    client = open_client()
    parts: dict[str, Any] = {"git": None, "health": None, "summary": None}
    warnings: list[str] = []

    for part in parts:
        try:
            parts[part] = client.call("git.state" if part == "git" else f"project.{part}")
        except NotFoundError as error:
            warnings.append(str(error))
        else:
            warnings += parts[part]["warnings"]

    if as_json:
        print_json({**parts, "warnings": list(dict.fromkeys(warnings))})
        return

    rows = _git_rows(parts["git"]) | _index_rows(parts["summary"], parts["health"])
    print_fields((name, value) for name, value in rows.items() if value)
    warn(dict.fromkeys(warnings))
    grouping.warn_of_similar_projects(client)


def _git_rows(state: dict[str, Any] | None) -> dict[str, str]:
    if not (state and state["isRepository"]):
        return {}

    conditions = [name for name in ("detached", "rebasing", "shallow") if state[name]]
    return {
        "root": state["root"],
        "branch": ", ".join(filter(None, [state["branch"], *conditions])),
        "commit": (state["commit"] or "")[:12],
        "changed": _first_few(state["changedFiles"]),
    }


def _index_rows(summary: dict[str, Any] | None, health: dict[str, Any] | None) -> dict[str, str]:
    if not (summary and health):
        return {}

    categories = ", ".join(
        f"{count:,} {name}" for name, count in summary["filesByCategory"].items()
    )
    return {
        "root": summary["root"],
        "type": _first_few(summary["types"]),
        "frameworks": _first_few(summary["frameworks"]),
        "dependencies": _first_few(summary["dependencies"]),
        "files": f"{summary['totalFiles']:,}" + (f" ({categories})" if categories else ""),
        "health": f"{health['score']} of 100" + (", healthy" if health["healthy"] else ""),
        "orphaned": _first_few(health["orphaned"], health["orphanedCount"]),
        "not indexed": _first_few(health["missing"], health["missingCount"]),
        "untouched": health["untouchedCount"] and f"{health['untouchedCount']:,} for 90 days",
    }


def _first_few(names: list[str], total: int = 0) -> str:
    return first_few(names, _NAMES_SHOWN, total)
