"""The commands that decide which folders and memories make up a project."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from bethink.errors import NotFoundError
from bethink_adapters.cli.common import (
    call_or_print,
    json_option,
    list_option,
    project_option,
    session_id,
    time_filters,
    time_options,
)
from bethink_adapters.cli.output import print_table, say, warn
from bethink_adapters.formatting.text import counted

if TYPE_CHECKING:
    from bethink.client import Client


def warn_of_similar_projects(client: "Client") -> None:
    with suppress(NotFoundError):  # another plugin may supply the projects
        warn(client.call("project.notices")["warnings"])


@click.command("list", epilog="Example: bethink project list")
@json_option
def listing(as_json: bool) -> None:
    """List the projects, and the workspaces that each is made of."""
    if page := call_or_print("project.list", as_json):
        rows = (
            [project["name"], project["id"], each["id"], each["path"] or each["origin"] or ""]
            for project in page["items"]
            for each in project["workspaces"] or [{"id": "", "path": "", "origin": ""}]
        )
        print_table(("name", "project", "workspace", "folder"), rows)


@click.command(epilog="Example: bethink project merge billing")
@click.argument("into")
@project_option
@json_option
def merge(as_json: bool, **request: Any) -> None:
    """Join this project to the project INTO, with all that it holds."""
    if result := call_or_print("project.merge", as_json, **request):
        say("Merged into {name} ({id})".format(**result["project"]))


@click.command(epilog="Example: bethink project split --name client-b")
@click.argument("workspace", required=False)
@click.option("--name", help="Of the new project [default: the folder's].")
@project_option
@json_option
def split(workspace: str | None, as_json: bool, **request: Any) -> None:
    """Give a workspace a project of its own, with what was recorded in it.

    WORKSPACE is a folder or an id from `bethink project list`. The default is this one.
    """
    if workspace and os.path.isdir(workspace):
        workspace = os.path.realpath(workspace)

    if result := call_or_print("project.split", as_json, workspace=workspace, **request):
        say("Split off as {name} ({id})".format(**result["project"]))


@click.command(epilog="Example: bethink project move client-b --session 7f3c --dry-run")
@click.argument("to")
@click.argument("ids", nargs=-1)
@click.option("--session", "sessionId", help="Those of this session.")
@click.option("--branch", "gitBranch", help="Those stored on this branch.")
@list_option("--tag", "tags", help="Those with this tag.")
@time_options
@click.option("--dry-run", is_flag=True, help="List them, and move nothing.")
@project_option
@json_option
def move(
    to: str, ids: tuple[str, ...], project: str | None, dry_run: bool, as_json: bool, **given: Any
) -> None:
    """Move memories to the project TO: those with these IDS, or all that match the options."""
    given["sessionId"] = given["sessionId"] and session_id(given["sessionId"])
    filters = {name: value for name, value in given.items() if value} | time_filters()
    request: dict[str, Any] = {"to": to, "ids": ids, "project": project, "filters": filters}

    if result := call_or_print("memory.move", as_json, dryRun=dry_run, **request):
        for id in result["ids"] if dry_run else ():
            say(id)

        count = counted(len(result["ids"]), "memory", "memories")
        say(f"Would move {count}" if dry_run else f"Moved {count}")
