"""Commands about the instance as a whole."""

import json
from typing import Any

import click

from bethink.errors import InvalidInputError
from bethink_adapters.cli.common import current_home, json_option, open_client, text_or_stdin
from bethink_adapters.cli.grouping import warn_of_similar_projects
from bethink_adapters.cli.output import print_fields, print_info, print_json, print_table, say, warn
from bethink_adapters.formatting.health import describe_problem, find_problems
from bethink_adapters.formatting.injections import totals
from bethink_adapters.formatting.text import counted
from bethink_support.server import link


@click.command(epilog="""Example: bethink call memory.list '{"limit": 5}'""")
@click.argument("operation")
@click.argument("request", default="{}", metavar="[JSON]")
@json_option
def call(operation: str, request: str, as_json: bool) -> None:
    """Run any operation and print its result as JSON. - reads the request from stdin.

    `bethink call system.operations` lists them.
    """
    try:
        data = json.loads(text_or_stdin(request))
    except RecursionError:
        raise InvalidInputError("The request is nested deeper than 64 levels") from None
    except ValueError as error:
        raise InvalidInputError(f"The request is not valid JSON: {error}") from None

    if not isinstance(data, dict):
        raise InvalidInputError("The request must be a JSON object")

    print_json(open_client().call(operation, data))


@click.command(epilog="Example: bethink status --json")
@json_option
def status(as_json: bool) -> None:
    """Show the server, the model and the backlog. This starts no server."""
    client = open_client(start_server=False)
    report = client.call("system.status")
    greeting = link.find_server(current_home())
    report["server"] = greeting and {key: greeting[key] for key in ("pid", "version", "startedAt")}

    if as_json:
        print_json(report)
    else:
        _print_status(report)
        warn_of_similar_projects(client)


@click.command(epilog="Example: bethink stop")
def stop() -> None:
    """Stop the server. The next client that needs one starts it again."""
    pid = link.stop_server(current_home())
    print_info(f"Stopped the server (pid {pid})" if pid else "No server is running")


def _print_status(report: dict[str, Any]) -> None:
    server = report["server"]
    rows = [
        ("version", report["version"]),
        ("home", report["home"]),
        ("config", report["config"]),
        (
            "server",
            f"pid {server['pid']}, version {server['version']}" if server else "not running",
        ),
        *report["backends"].items(),
    ]

    if team := report.get("team"):
        rows.append(("team", "out of reach" if team["failure"] else f"connected as {team['user']}"))
    elif model := report.get("embedder"):
        rows += [
            ("model", model["detail"] or f"{model['model'] or 'none'} ({model['state']})"),
            ("memories", report["storedMemories"]),
            ("pending embeddings", report["pendingEmbeddings"]),
            ("keyword index", "on" if report["keywordIndex"] else "off"),
        ]

    if shared := report.get("sharing", {}).get("files"):
        rows.append(("shared memories", shared))

    if capture := report.get("capture"):
        rows.append(("capture", "paused" if capture["paused"] else "on"))

    if injections := report.get("injections"):
        rows += totals(injections)

    if jobs := report.get("executions"):
        rows.append(("jobs", f"{jobs['running']} running, {jobs['queued']} queued"))

    rows += [
        (f"hook {hook['name']}", describe_problem(hook) or "ok") for hook in report.get("hooks", ())
    ]

    if "pendingDistilling" in report:
        turns = counted(report["pendingDistilling"], "turn")
        rows.append(("pending distilling", f"{turns} to read for rules and decisions"))

    print_fields([*rows, ("pending events", report["pendingEvents"])])
    if timings := report.get("operations"):
        say()
        header = ("operation", "calls", "p50 ms", "p95", "p99", "errors")
        print_table(header, (_timing_row(*each) for each in timings.items()))

    # The hooks have their rows, and every command tells of a recovery.
    others = find_problems(report | {"hooks": [], "recovery": None})
    warn(f"{source}: {problem}" for source, problem in others)


def _timing_row(operation: str, timing: dict[str, float]) -> tuple[object, ...]:
    percentiles = (f"{timing[f'p{n}Ms']:.1f}" for n in (50, 95, 99))
    return operation, timing["count"], *percentiles, f"{timing['errorRate']:.1%}"
