"""`bethink token`."""

from typing import Any

import click

from bethink_adapters.cli.common import call_or_print, json_option
from bethink_adapters.cli.output import print_info, print_table, say, when

_SCOPE = click.Choice(["read", "write", "execute", "admin"])


@click.group(epilog="Example: bethink token create laptop")
def token() -> None:
    """Make, list and revoke tokens for the HTTP API."""


@token.command(epilog="Example: bethink token create ci --scope read --project shop")
@click.argument("name")
@click.option("--user", help="Whose it is. [default: you; with --project, a user of its own]")
@click.option("--scope", "scopes", type=_SCOPE, multiple=True, help="[default: read and write]")
@click.option("--project", "projects", multiple=True, help="Only this one. Repeatable.")
@click.option("--expires", type=click.FloatRange(0, min_open=True), metavar="DAYS")
@json_option
def create(expires: float | None, **options: Any) -> None:
    """Print a new token. It cannot be shown again."""
    if created := call_or_print(
        "token.create", start_server=False, expiresInDays=expires, **options
    ):
        say(created["token"])


@token.command("list", epilog="Example: bethink token list")
@json_option
def list_(as_json: bool) -> None:
    """List the tokens."""
    if page := call_or_print("token.list", as_json, start_server=False):
        empty = "No tokens. Make one with `bethink token create NAME`."
        print_table(
            ("name", "user", "scopes", "projects", "expires"), map(_row, page["items"]), empty
        )


@token.command(epilog="Example: bethink token revoke ci")
@click.argument("name")
def revoke(name: str) -> None:
    """Make a token useless, at once."""
    call_or_print("token.revoke", as_json=False, start_server=False, name=name)
    print_info(f"Revoked {name}")


def _row(found: dict[str, Any]) -> tuple[str, ...]:
    expires = when(found["expiresAt"]) if found["expiresAt"] else "never"
    projects = ", ".join(found["projects"] or ["all"])
    return found["name"], found["user"], ", ".join(found["scopes"]), projects, expires
