"""`bethink hooks`."""

from typing import Any

import click

from bethink_adapters.cli.common import call_or_print, config_option, json_option
from bethink_adapters.cli.output import indented, local_time, print_table, remark, say


@click.group(invoke_without_command=True, epilog="Example: bethink hooks runs")
@json_option
@config_option
@click.pass_context
def hooks(context: click.Context, as_json: bool) -> None:
    """Look at the user hooks of the config. Alone, it lists them."""
    if context.invoked_subcommand or not (page := call_or_print("hook.list", as_json)):
        return

    print_table([(hook["name"], hook["event"], trouble_of(hook) or "ok") for hook in page["items"]])
    if not page["items"]:
        remark("No hooks. Add one under [[plugins.hooks.on]] in the config.")


@hooks.command(epilog="Example: bethink hooks runs format --limit 5")
@click.argument("name", required=False)
@click.option("--limit", type=click.IntRange(1, 1000), default=20, show_default=True)
@json_option
@config_option
def runs(**options: Any) -> None:
    """List the latest runs, with their output."""
    page = call_or_print("hook.runs", **options)

    for run in page["items"] if page else ():
        say(
            "  ".join(
                filter(None, [local_time(run["at"]), run["hook"], run["status"], run["reason"]])
            )
        )
        if printed := (run["stdout"] + run["stderr"]).strip():
            say(indented(printed))


@hooks.command(epilog="Example: bethink hooks reset format")
@click.argument("name")
@config_option
def reset(name: str) -> None:
    """Close a hook's circuit breaker, so that it runs again at once."""
    call_or_print("hook.reset", as_json=False, name=name)


def trouble_of(hook: dict[str, Any]) -> str | None:
    breaker = hook["breaker"] != "closed" and f"Circuit breaker {hook['breaker']}"
    failing = hook["failures"] and f"failures in a row: {hook['failures']}"
    return "; ".join(filter(None, [hook["fault"], breaker, failing])) or None
