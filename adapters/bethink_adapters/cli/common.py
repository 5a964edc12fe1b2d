"""The options and the connection that commands share."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from bethink.errors import BethinkError, InvalidInputError, NotFoundError
from bethink.home import Home
from bethink_adapters.cli.output import print_json, warn
from bethink_adapters.cli.progress import working
from bethink_support.agents.spool import Spool

if TYPE_CHECKING:
    from bethink.client import Client
    from bethink.contracts.memory import Memory

T = TypeVar("T")
C = TypeVar("C", bound=Callable[..., None])

# The filter, whether a date means its last moment, the microseconds to add, and the help.
_TIME_OPTIONS = {
    "--since": ("since", False, 0, "Only from this day or time on."),
    "--until": ("until", True, 0, "Only up to and including this day or time."),
    "--after": ("since", True, 1, "Only later than this day or time."),
    "--before": ("until", False, -1, "Only earlier than this day or time."),
}

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
project_option = click.option("--project", help="A project's id, name or path [default: this one].")


def list_option(flag: str, name: str, **settings: Any) -> Callable[[C], C]:
    """It can be repeated, and each value can be a list, as in any request."""

    def read(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> Any:
        if not texts:
            return ()

        from bethink.reading import read_list

        with _as_usage_error():
            return tuple(item for text in texts for item in read_list(text, flag) or [text])

    return click.option(flag, name, multiple=True, callback=read, **settings)


def time_options(command: C) -> C:
    """They narrow the filters `since` and `until`, which `time_filters` then gives."""

    def read(context: click.Context, option: click.Parameter, text: str | None) -> None:
        if text is None:
            return

        from bethink.reading import read_time

        flag = option.opts[0]
        field, end_of_day, shift, _ = _TIME_OPTIONS[flag]
        if field in time_filters():
            raise click.UsageError(f"{flag} sets the same end of the range as an earlier option")

        with _as_usage_error():
            moment = read_time(text, flag, end_of_day=end_of_day) + timedelta(microseconds=shift)
        time_filters()[field] = moment.isoformat()

    for flag, (*_, help) in reversed(_TIME_OPTIONS.items()):
        click.option(flag, metavar="DATE", expose_value=False, callback=read, help=help)(command)

    return command


def time_filters() -> dict[str, str]:
    filters: dict[str, str] = click.get_current_context().meta.setdefault("times", {})
    return filters


@contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except (InvalidInputError, OverflowError) as error:
        raise click.UsageError(str(error)) from None


def filter_options(command: C) -> C:
    """Each is named as the field of `Filters` that it fills."""
    options: list[Callable[[C], C]] = [
        list_option("--type", "event_type", help="Only this type. Repeatable."),
        list_option("--tag", "tags", help="Only with this tag. Repeatable."),
        click.option("--file", "files", multiple=True, help="Only about this file or folder."),
        click.option("--branch", "git_branch", help="Only what was captured on this branch."),
        time_options,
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

    from bethink.validation import MAX_REQUEST_BYTES, REQUEST_TOO_LARGE

    if len(data := sys.stdin.buffer.read(MAX_REQUEST_BYTES + 1)) > MAX_REQUEST_BYTES:
        raise click.ClickException(f"The input is too large. {REQUEST_TOO_LARGE}")

    try:
        return str(webencodings.decode(data, "utf-8", "strict")[0])
    except UnicodeDecodeError as error:
        raise click.ClickException(f"The input is not UTF-8 text: {error}") from None
