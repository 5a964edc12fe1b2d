"""The doctor's checks of what lies between every agent and the store."""

import json
import os
import re
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bethink.errors import BethinkError
from bethink.home import Home
from bethink.loading import load_config
from bethink_support.agents.machine import Problem
from bethink_support.agents.spool import MOST_EVENTS, OFF_VARIABLE, Spool, hooks_are_off
from bethink_support.git import GitError, NoGitError, locate, run_git
from bethink_support.server import link


def check_capture(home: Home, has_hooks: bool) -> Iterator[Problem]:
    spool = Spool(home.path)

    if spool.paused:
        yield "Capture is paused, so no turn is stored", "Run `bethink capture resume`"

    if has_hooks:
        if hooks_are_off():
            yield f"{OFF_VARIABLE} is set, so the hooks do nothing", "Unset it"

        disabled = load_config(home).disable
        for plugin, lost in (("capture", "no turn is stored"), ("context", "nothing is injected")):
            if plugin in disabled:
                problem = f"The plugin {plugin} is disabled, so {lost}"
                yield problem, f"Take it out of `disable` in {home.config_file}"

    try:
        home.create()
        os.makedirs(spool.folder, mode=0o700, exist_ok=True)
        with tempfile.TemporaryFile(dir=spool.folder, buffering=0) as probe:
            probe.write(b"{}")
    except OSError as error:
        problem = f"Hooks cannot save events in {spool.folder}: {error.strerror}"
        yield problem, "Make it a folder that you can write to, on a disk with room"
    else:
        if len(os.listdir(spool.folder)) >= MOST_EVENTS:
            problem = f"{spool.folder} is full, so new events are dropped"
            yield problem, "Fix any other finding, and run `bethink call capture.drain`"


def check_git(cwd: Path) -> Iterator[Problem]:
    if (location := locate(cwd)).git_dir is None:
        return

    try:
        run_git(location.root, "rev-parse", "--is-inside-work-tree")
    except NoGitError as error:
        yield str(error), "Install git, or put it on the PATH"
    except GitError as error:
        advice = "Repair the repository, until `git status` works in it"
        # Git's message is in the user's language, and its first line need not name the setting.
        if any(_is_anothers(path) for path in (location.root, location.git_dir)):
            cure = f"git config --global --add safe.directory {shlex.quote(str(location.root))}"
            advice = f"It belongs to another user. If you trust it, run: {cure}"

        yield str(error), advice


def _is_anothers(path: Path) -> bool:
    return path.exists() and path.stat().st_uid != os.geteuid()


def check_server(home: Home) -> Iterator[Problem]:
    """Starts it if none runs. Without it, each hook has to load the model, and may be too late."""
    if not load_config(home).shared:
        return

    logged = home.log_file.stat().st_size if home.log_file.is_file() else 0
    try:
        if found := link.connect(home, "calls"):
            found.socket.close()
        if found or link.find_server(home):  # one with another config has declined
            return
    except BethinkError as error:
        yield str(error), "End that process, and the next command starts another server"
        return

    cause = "this process may not use sockets, start a process or write the log"
    with suppress(OSError), home.log_file.open("rb") as log:
        log.seek(logged)
        cause = last_line(log.read()) or cause

    advice = "Fix that; `bethink serve` shows the whole error. Or set shared = false in the config"
    yield f"The server cannot start: {cause}", advice


def last_line(output: bytes) -> str:
    """Of a traceback or a log, without the frame around a group of exceptions."""
    lines = (line.lstrip(" |") for line in reversed(output.decode(errors="replace").split("\n")))
    line = next((line for line in lines if re.match(r"\S.*[A-Za-z]", line)), "")

    with suppress(ValueError, LookupError, TypeError):
        return str(json.loads(line)["message"])

    return line
