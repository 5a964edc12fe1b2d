"""`bethink doctor`. What must work before the store opens is checked here, the rest by plugins."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bethink.errors import BethinkError
from bethink.home import Home, working_directory
from bethink_adapters.cli.common import current_home, json_option
from bethink_adapters.cli.output import print_json, say
from bethink_adapters.cli.progress import wait_until_indexed, working
from bethink_adapters.formatting.health import find_problems
from bethink_adapters.formatting.text import indented
from bethink_support.server import link

if TYPE_CHECKING:
    from bethink.client import Client

Checked = dict[str, Any]

_NONE_CONNECTED = "none is connected; see `bethink setup`"


@click.command(epilog="Example: bethink doctor --fix")
@click.option("--fix", is_flag=True, help="Repair damage, and purge stored secrets for good.")
@json_option
def doctor(fix: bool, as_json: bool) -> None:
    """Check the config, the agents, the model and the store. Exits with 1 if a problem is left."""
    checks = list(_all_checks(current_home(), fix))
    is_healthy = all(finding["fixed"] for check in checks for finding in check["findings"])

    if as_json:
        print_json({"healthy": is_healthy, "items": checks, "next": None, "warnings": []})
    else:
        for check in checks:
            _print_check(check)

    if not is_healthy:
        raise SystemExit(1)


def _all_checks(home: Home, fix: bool) -> Iterator[Checked]:
    from bethink_adapters.cli import readiness
    from bethink_adapters.cli.config_file import load
    from bethink_adapters.cli.setup import inspection, trials

    try:
        load(home)
    except BethinkError as error:
        yield _checked("config", [(str(error), "Correct that; nothing else can be checked before")])
        return

    yield _checked("config")

    cwd = Path(working_directory())
    problems, connected = inspection.check_agents(home, cwd)
    names = ", ".join(each.agent.name for each in connected)
    yield _checked("agents", problems, "" if problems else names or _NONE_CONNECTED)

    has_hooks = any(each.has_hooks for each in connected)
    yield (capture := _checked("capture", readiness.check_capture(home, has_hooks)))
    yield _checked("git", readiness.check_git(cwd))

    try:
        yield from _store(home, fix)
    except BethinkError as error:
        yield _checked("database", [(str(error), "Fix that, and run `bethink doctor` again")])
        return

    # Last, and never on a damaged store, which a new server would recover unasked.
    if home.damage_mark.exists():
        return

    yield (server := _checked("server", readiness.check_server(home)))

    # A trial would only fail for the same reason again.
    may_try = not (capture["findings"] or server["findings"])
    for each in connected:
        yield _checked(each.agent.name, *trials.check(each, cwd, may_try=may_try))


def _store(home: Home, fix: bool) -> Iterator[Checked]:
    from bethink.client import Client
    from bethink_support.server.connection import connect

    # Having found the database damaged, --fix goes round again: opening it anew recovers it.
    for is_last_round in (not fix, True):
        with Client(connect(home, start=False, background=True)) as client:
            with working("Checking the store"):
                checks = client.call("doctor.check", {"fix": fix})["items"]

            if is_last_round or not home.damage_mark.exists():
                yield from checks
                yield from _model_and_background(client, fix)
                return

        link.stop_server(home)


def _model_and_background(client: "Client", fix: bool) -> Iterator[Checked]:
    reason = wait_until_indexed(client, backlog=fix)
    advice = "Search is by keyword until then; nothing is lost"
    status = client.call("system.status")
    model = status["embedder"]["model"] or "none"
    yield _checked("model", [(reason, advice)] if reason else [], "" if reason else model)

    told_already = ("recovery", status["backends"]["embedder"], "memory.model")
    problems = [
        f"{source}: {text}"
        for source, text in find_problems(status)
        if source not in told_already and text != reason
    ]
    yield _checked(
        "background", [(problem, "Fix the cause; the log has more") for problem in problems]
    )


def _checked(name: str, problems: Iterable[tuple[str, str]] = (), note: str = "") -> Checked:
    findings = [{"problem": what, "advice": how, "fixed": False} for what, how in problems]
    return {"name": name, "note": note, "findings": findings}


def _print_check(check: Checked) -> None:
    name = check["name"] + (f" ({check['note']})" if check.get("note") else "")
    if not (findings := check["findings"]):
        say(f"ok     {name}", fg="green")
        return

    is_fixed = all(finding["fixed"] for finding in findings)
    say(f"{'fixed' if is_fixed else 'FAIL':6} {name}", fg="yellow" if is_fixed else "red")

    for finding in findings:
        say(indented(finding["problem"]))
        if not finding["fixed"]:
            say(indented(f"-> {finding['advice']}"), bold=True)
