"""The options and the connection that commands share."""

import os
import re
import sys
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from bethink.errors import BethinkError, NotFoundError
from bethink.home import Home
from bethink_adapters.cli.output import print_json, warn
from bethink_adapters.cli.progress import working
from bethink_support.agents.spool import Spool

if TYPE_CHECKING:
    from bethink.client import Client
    from bethink.contracts.memory import Memory

T = TypeVar("T")
C = TypeVar("C", bound=Callable[..., None])

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
project_option = click.option("--project", help="A project's id or name [default: this one].")


def filter_options(command: C) -> C:
    """Each is named as the field of `Filters` that it fills."""
    options = [
        click.option("--type", "event_type", multiple=True, help="Only this type. Repeatable."),
        click.option("--tag", "tags", multiple=True, help="Only with this tag. Repeatable."),
        click.option("--file", "files", multiple=True, help="Only about this file or folder."),
        click.option("--branch", "git_branch", help="Only what was captured on this branch."),
    ]
    for option in reversed(options):
        command = option(command)

    return command


def _keep_config(context: click.Context, option: click.Parameter, path: str | None) -> None:
    if path is not None:
        context.meta["config"] = path


def add_config_option(command: click.Command) -> None:
    """To a command and all below it, so that the option can stand before or after any name."""
    click.option(
        "--config",
        type=click.Path(readable=False),
        metavar="FILE",
        expose_value=False,
        is_eager=True,  # --help lists the commands of this config's plugins
        callback=_keep_config,
        help="Use this config file.",
    )(command)

    for name, inner in getattr(command, "commands", {}).items():
        if name not in ("demo", "completion"):  # they read no config
            add_config_option(inner)


def named_config() -> str | None:
    path: str | None = click.get_current_context().meta.get("config")
    return path


def current_home() -> Home:
    return Home.find(named_config())


def open_client(
    *, start_server: bool = True, background: bool = False, cwd: Path | None = None
) -> "Client":
    """A client that closes when the command ends."""
    from bethink.client import Client
    from bethink_support.server.connection import connect

    home = current_home()
    if cwd:  # for good, as a client that reconnects tells the server again where it stands
        os.chdir(cwd)

    client = Client(connect(home, start=start_server, background=background))
    click.get_current_context().with_resource(client)

    if notice := home.notice():
        warn([notice])

    # Without a server, nothing else may have taken in what the hooks left.
    if Spool(home.path).waiting():
        try:
            client.call("capture.drain")
        except BethinkError as error:
            warn([f"Events from agents are waiting and cannot be stored: {error}"])

    return client


def call_or_print(
    operation: str,
    as_json: bool,
    *,
    start_server: bool = True,
    doing: str | None = None,
    **request: Any,
) -> Any:
    """The result, after printing its warnings. None if it has been printed as JSON.

    `doing` labels a progress bar, for a call that can take long.
    """
    given = {name: value for name, value in request.items() if value not in (None, ())}

    with working(doing) if doing else nullcontext():
        result = open_client(start_server=start_server).call(operation, given)

    if as_json:
        print_json(result)
        return None

    warn(result.get("warnings", ()))
    return result


def by_id_or_key(action: Callable[[dict[str, Any]], T], name: str, **fields: Any) -> T:
    try:
        return action({"id": name, **fields})
    except NotFoundError as no_id:
        try:
            return action({"key": name, **fields})
        except NotFoundError:
            raise no_id from None  # it may say that a prefix is too short


def peek(client: "Client", name: str, project: str | None) -> "Memory":
    """Curating a memory is no use of it, so this counts as no read."""
    return by_id_or_key(lambda which: client.get(**which), name, peek=True, project=project)


def full_session_id(prefix: str) -> str:
    return str(open_client().call("session.get", {"id": prefix, "byPrefix": True})["id"])


def session_id(given: str) -> str:
    """For an option that takes any name. Only the start of an agent's UUID is a prefix there."""
    if re.fullmatch(r"[0-9a-f-]+", given):
        with suppress(NotFoundError):
            return full_session_id(given)

    return given


def text_or_stdin(argument: str) -> str:
    if argument != "-":
        return argument

    import webencodings

    try:
        return str(webencodings.decode(sys.stdin.buffer.read(), "utf-8", "strict")[0])
    except UnicodeDecodeError as error:
        raise click.ClickException(f"The input is not UTF-8 text: {error}") from None
