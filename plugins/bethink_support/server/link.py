"""Finds or starts the home's server. Standard library only: the relay imports it at every start.

A connection opens with one JSON line each way. The client's hello names a protocol, and the
server's greeting has a `status`: ready, leaving, declined or failed.
"""

import fcntl
import json
import os
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from bethink import version
from bethink.errors import UnavailableError, error_from_code
from bethink.home import Home, working_directory
from bethink.paths import inherited_causes, open_private, variables_in
from bethink.version import VERSION

_GREETING_SECONDS = 10
_START_SECONDS = 30
_STOP_SECONDS = 30
_POLL_SECONDS = 0.01


class Link(NamedTuple):
    socket: socket.socket
    greeting: dict[str, Any]


def connect(home: Home, protocol: str, *, start: bool = True, **details: object) -> Link | None:
    """A link to the server, or None when the caller should do the work in its own process."""
    config_text = home.read_config()
    if not _wants_server(config_text):
        return None

    hello = {
        "protocol": protocol,
        "version": VERSION,
        "installation": version.__file__,
        "config": str(home.config_file),
        "cwd": working_directory(),
        "causes": inherited_causes(),
        "variables": variables_in(config_text),
        **details,
    }

    try:
        link = _greet(home, hello)
        if link is None and start:
            home.create()
            link = _greet_after_starting(home, hello)
    except OSError:  # a sandbox that forbids sockets or processes, or a server that hangs
        return None

    if link and link.greeting["status"] == "declined":
        link.socket.close()
        return None

    return link


def find_server(home: Home, protocol: str = "info") -> dict[str, Any] | None:
    """The greeting of the running server, whichever config it uses."""
    try:
        link = _greet(home, {"protocol": protocol})
    except TimeoutError:
        pid = home.server_lock.read_text().strip()
        raise UnavailableError(f"The server (pid {pid}) does not answer") from None
    except OSError:
        return None

    if link is None:
        return None

    link.socket.close()
    return link.greeting


def stop_server(home: Home) -> int | None:
    """Stop the server and wait until it has closed the store. Returns its pid, if one ran."""
    greeting = find_server(home, "stop")
    if greeting is None:
        return None

    _wait_for_exit(home, greeting["pid"])
    return int(greeting["pid"])


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False

    return True


def _wants_server(text: str) -> bool:
    if "shared" not in text:
        return True

    import tomllib

    try:
        return tomllib.loads(text).get("shared", True) is True
    except tomllib.TOMLDecodeError:
        return False  # loading it in this process gives the full message


def _greet(home: Home, hello: dict[str, Any]) -> Link | None:
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(_GREETING_SECONDS)

    try:
        connection.connect(os.fspath(home.socket_path()))
        connection.sendall(json.dumps(hello).encode() + b"\n")
        # The server sends nothing more until it is asked, so this cannot read too far.
        with connection.makefile("rb") as stream:
            line = stream.readline()
    except (FileNotFoundError, ConnectionError):
        line = b""
    except BaseException:
        connection.close()
        raise

    greeting = json.loads(line if line.endswith(b"\n") else '{"status": "gone"}')
    if greeting["status"] in ("ready", "declined"):
        connection.settimeout(None)
        return Link(connection, greeting)

    connection.close()
    if greeting["status"] == "failed":
        raise error_from_code(greeting["code"], greeting["message"])
    if greeting["status"] == "leaving":
        _wait_for_exit(home, greeting["pid"])

    return None


def _wait_for_exit(home: Home, pid: int) -> None:
    deadline = time.monotonic() + _STOP_SECONDS

    while _lock_holder(home) == str(pid):
        if time.monotonic() > deadline:
            raise UnavailableError(f"The server (pid {pid}) is still stopping")
        time.sleep(_POLL_SECONDS)


def _lock_holder(home: Home) -> str | None:
    with open(home.server_lock, opener=open_private) as lock:
        return None if try_lock(lock.fileno()) else lock.read().strip()


@contextmanager
def start_lock(home: Home) -> Iterator[None]:
    deadline = time.monotonic() + _START_SECONDS

    with open(home.path / "start.lock", opener=open_private) as lock:
        while not try_lock(lock.fileno()):
            if time.monotonic() > deadline:
                raise TimeoutError
            time.sleep(_POLL_SECONDS)

        yield


def _greet_after_starting(home: Home, hello: dict[str, Any]) -> Link | None:
    """The greeting for MCP takes seconds, so it must not hold the lock that a hook may wait for."""
    quick = {**hello, "protocol": "calls"}
    with start_lock(home):
        link = _greet(home, quick) or _start(home, quick)

    if link and hello != quick:
        with link.socket:  # open meanwhile, so that the server does not go idle
            return _greet(home, hello)

    return link


def _start(home: Home, hello: dict[str, Any]) -> Link | None:
    # A server that holds the lock and does not answer is either starting or stopping.
    deadline = time.monotonic() + _START_SECONDS
    while _lock_holder(home) is not None:
        if (link := _greet(home, hello)) or time.monotonic() > deadline:
            return link
        time.sleep(_POLL_SECONDS)

    _spawn(home)
    return _greet(home, hello)


def _spawn(home: Home) -> None:
    """Returns once the server listens or has given up: either way it closes its stdout."""
    import select
    import subprocess

    environment = {k: v for k, v in os.environ.items() if k != "BETHINK_CONFIG"}
    if environment.get("BETHINK_HOME"):
        environment["BETHINK_HOME"] = str(home.path)  # it may have been relative
    if home.config_is_named:
        environment["BETHINK_CONFIG"] = str(home.config_file)

    # -P keeps the working directory off the import path.
    command = [sys.executable, "-P", "-m", "bethink_adapters", "serve", "--on-demand"]

    with (
        open(home.log_file, "ab", opener=open_private) as log,
        subprocess.Popen(
            command,
            cwd=home.path,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
        ) as launcher,
    ):
        assert launcher.stdout
        select.select([launcher.stdout], [], [], _START_SECONDS)
