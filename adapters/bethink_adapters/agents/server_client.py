"""How a hook reaches the store: straight through the socket if it can, the slow way if it must."""

import fcntl
import json
import os
import time

from bethink import version
from bethink.paths import find_paths, open_private, socket_path, variables_in
from bethink.version import VERSION

_OPERATION = "capture.answerHook"
# While a server is starting, further hooks need not start one.
_STARTING_SECONDS = 3


def server_runs(home: str) -> bool:
    try:
        with open(os.path.join(home, "server.lock")) as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        return False

    return False


def server_is_settled(home: str) -> bool:
    """Running, and not just now started, as by the same agent's MCP client."""
    lock = os.path.join(home, "server.lock")
    return server_runs(home) and abs(time.time() - os.path.getmtime(lock)) > _STARTING_SECONDS


def context_for(
    request: dict[str, object], home: str, config: str | None
) -> tuple[str, list[str], list[str]]:
    """The text for the model, the notices for the user, and what is wrong with capture."""
    if not (reply := _ask_server(request, home, config)):
        listens = _see_the_server_started(home, config)
        reply = listens and _ask_server(request, home, config)
        reply = reply or _ask_slowly(request, config, may_start=listens)

    match reply:
        case {"result": {"text": str(text), "notices": list(notices), "warnings": list(warnings)}}:
            return text, notices, warnings
        case {"error": {"code": "deadline"}}:
            return "", [], []
        case {"error": {"message": str(message)}}:
            return "", [], [message]

    return "", [], ["the server's answer made no sense"]


def drain_in_the_background(home: str, config: str | None, *, urgent: bool) -> None:
    """A detached process starts the server, or without one does the work itself."""
    from bethink_support.processes.detached import spawn_detached

    stamp = os.path.join(home, "drain-started")
    started = os.path.getmtime(stamp) if os.path.exists(stamp) else 0
    if not urgent and abs(time.time() - started) < _STARTING_SECONDS:
        return

    os.close(open_private(stamp, os.O_WRONLY))
    os.utime(stamp)

    # Some agents wait until every holder of the hook's streams has closed them.
    spawn_detached("bethink_adapters.agents.drain", *filter(None, [config]))


def _ask_server(request: dict[str, object], home: str, config: str | None) -> object:
    """None unless a server that suits us is ready. `server.link` describes the protocol."""
    import _socket  # `socket` takes a fifth of a hook's time to import

    config_file = find_paths(config)[1]
    hello = {"protocol": "calls", "version": VERSION, "config": config_file, "cwd": "/"}
    hello["installation"] = version.__file__
    messages = [
        {**hello, "hurried": True, "variables": _variables_of(config_file)},
        {"operation": _OPERATION, "request": request},
    ]

    try:
        connection = _socket.socket(_socket.AF_UNIX)
        connection.connect(socket_path(home))
        connection.sendall("".join(f"{json.dumps(message)}\n" for message in messages).encode())

        with open(connection.detach(), "rb") as replies:
            is_ready = json.loads(replies.readline())["status"] == "ready"
            return json.loads(replies.readline()) if is_ready else None
    except (OSError, ValueError):
        return None


def _variables_of(config_file: str) -> dict[str, str]:
    if not os.path.isfile(config_file):
        return {}

    with open(config_file, encoding="utf-8", errors="replace") as file:
        return variables_in(file.read())


def _see_the_server_started(home: str, config: str | None) -> bool:
    """False if there can be none. One hook starts it, and the others leave it the cores."""
    try:
        with open(os.path.join(home, "first-hook.lock"), opener=open_private) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # until the hook's alarm, at the latest
            return _server_listens(home) or _start_server(config)
    except OSError:  # the slow way makes the home, or says what is wrong with it
        return True


def _server_listens(home: str) -> bool:
    import _socket

    connection = _socket.socket(_socket.AF_UNIX)
    is_connected = connection.connect_ex(socket_path(home)) == 0
    connection.close()
    return is_connected


def _start_server(config: str | None) -> bool:
    from bethink.home import Home
    from bethink_support.server import link

    if started := link.connect(Home.find(config), "calls", hurried=True):
        started.socket.close()

    return bool(started)


def _ask_slowly(request: dict[str, object], config: str | None, *, may_start: bool) -> object:
    """Replaces a server that does not suit us, or else works in this process."""
    from bethink.errors import BethinkError
    from bethink.home import Home
    from bethink_support.server.connection import connect

    # In this process, a plugin's print would spoil the hook's output.
    stdout = os.dup(1)
    os.dup2(2, 1)
    home = Home.find(config)

    try:
        return {"result": connect(home, start=may_start).call(_OPERATION, request)}
    except BethinkError as error:
        return {"error": {"code": error.code, "message": str(error)}}
    finally:
        os.dup2(stdout, 1)
        if not server_runs(str(home.path)):
            drain_in_the_background(str(home.path), config, urgent=False)
