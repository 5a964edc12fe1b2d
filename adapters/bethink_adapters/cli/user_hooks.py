"""`bethink hooks`."""

from typing import Any

import click

from bethink_adapters.cli.common import call_or_print, json_option
from bethink_adapters.cli.numbers import WholeNumber
from bethink_adapters.cli.output import print_table, say, when
from bethink_adapters.formatting.health import describe_problem
from bethink_adapters.formatting.text import indented


@click.group(invoke_without_command=True, epilog="Example: bethink hooks runs")
@json_option
@click.pass_context
def hooks(context: click.Context, as_json: bool) -> None:
    """Look at the user hooks of the config. Alone, it lists them."""
    if context.invoked_subcommand or not (page := call_or_print("hook.list", as_json)):
        return

    rows = [(hook["name"], hook["event"], describe_problem(hook) or "ok") for hook in page["items"]]
    print_table(
        ("name", "event", "state"),
        rows,
        empty="No hooks. Add one under [[plugins.hooks.on]] in the config.",
    )


@hooks.command(epilog="Example: bethink hooks runs format --limit 5")
@click.argument("name", required=False)
@click.option("--limit", type=WholeNumber(1, 1000), default=20, show_default=True)
@json_option
def runs(**options: Any) -> None:
    """List the latest runs, with their output."""
    page = call_or_print("hook.runs", **options)

    for run in page["items"] if page else ():
        say("  ".join(filter(None, [when(run["at"]), run["hook"], run["status"], run["reason"]])))
        if printed := (run["stdout"] + run["stderr"]).strip():
            say(indented(printed))


@hooks.command(epilog="Example: bethink hooks reset format")
@click.argument("name")
def reset(name: str) -> None:
    """Close a hook's circuit breaker, so that it runs again at once."""
    call_or_print("hook.reset", as_json=False, name=name)
