"""The doctor's reading of the agents' settings: which are connected, and what is in the way."""

import os
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bethink.errors import BethinkError
from bethink.home import Home
from bethink.hook_calls import blame
from bethink_adapters.cli.readiness import last_line
from bethink_adapters.cli.setup import entries
from bethink_adapters.cli.setup.plan import Connection, this_machine
from bethink_support.agents.catalog import agent_names, load_agent
from bethink_support.agents.contract import Hooks
from bethink_support.agents.machine import Problem, RegisteredHook
from bethink_support.agents.spool import OFF_VARIABLE

_HOOK_START_SECONDS = 60


def check_agents(home: Home, cwd: Path) -> tuple[list[Problem], list[Connection]]:
    """The problems, and the agents that are connected."""
    problems: list[Problem] = []
    connected = []

    for name in agent_names():
        try:
            with blame(name, "check its agent"):
                connection = Connection(load_agent(name), home)
                if (state := connection.state()) == "absent":
                    continue

                of_its_program = list(_program_problems(name, hooks_of(connection)))
                problems += [*of_its_program, *blockers_of(connection, cwd)]
        except BethinkError as error:
            problems.append((str(error), f"Fix it, if you want to use {name} with Bethink"))
            continue

        if state == "connected":
            connected.append(connection)
        elif not of_its_program:
            problem = f"{name} is set up in part, or for another installation or home"
            advice = f"Run `bethink setup {name}`; --dry-run shows the difference"
            problems.append((problem, advice))

    return problems, connected


def blockers_of(connection: Connection, cwd: Path) -> list[Problem]:
    return list(connection.agent.blockers(this_machine(), cwd, hooks_of(connection)))


def hooks_of(connection: Connection) -> list[RegisteredHook]:
    """Ours, as the agent's settings have them now."""
    files = [ours.file for ours in connection.registrations if isinstance(ours, Hooks)]
    return [hook for file in files for hook in entries.registered_hooks(this_machine().read(file))]


def _program_problems(agent: str, hooks: list[RegisteredHook]) -> Iterator[Problem]:
    """Its command ends in `|| true`, so the agent says nothing if the program cannot start."""
    programs: set[str] = set()
    for hook in hooks:
        with suppress(ValueError):  # quotes that the user has left open
            programs.update(w for w in shlex.split(hook.command) if w.endswith("/bethink-hook"))

    for program in sorted(filter(os.path.isabs, programs)):
        if not os.path.exists(program):
            problem = f"{agent}'s hooks run {program}, which no longer exists"
            yield problem, f"Run `bethink setup {agent}`"
        elif failure := _failure_to_start(program):
            problem = f"{agent}'s hooks run {program}, which cannot start: {failure}"
            yield problem, f"Install Bethink again, and run `bethink setup {agent}`"


def _failure_to_start(program: str) -> str | None:
    """Without arguments it only prints its usage."""
    try:
        done = subprocess.run(
            [program],
            input=b"",
            capture_output=True,
            timeout=_HOOK_START_SECONDS,
            env=os.environ | {OFF_VARIABLE: ""},
        )
    except FileNotFoundError:
        return "its Python is gone"
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)

    if b"Usage: bethink-hook" in done.stderr:
        return None

    return last_line(done.stderr) or f"it exits with {done.returncode}"
