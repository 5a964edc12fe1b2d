"""`bethink run` and `bethink jobs`."""

import base64
import sys
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bethink_adapters.cli.common import (
    call_or_print,
    json_option,
    list_option,
    open_client,
    project_option,
    text_or_stdin,
)
from bethink_adapters.cli.numbers import WholeNumber
from bethink_adapters.cli.output import (
    print_fields,
    print_info,
    print_json,
    print_table,
    say,
    warn,
    when,
)
from bethink_adapters.cli.text_command import TextCommand
from bethink_adapters.formatting.text import one_line, safe

if TYPE_CHECKING:
    from bethink.client import Client

_LANGUAGES = {"": "python", "py": "python", "sh": "bash", "js": "node", "rb": "ruby"}
_EXAMPLE_ID = "exec_1767225600000_3f9a1c07be"
_MAY_CHANGE = 20_000
_UNFINISHED = ("queued", "running")


@click.command(cls=TextCommand, epilog="Example: bethink run analysis.py --timeout 60")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option("--language", help="[default: by the file's ending, else python]")
@click.option("--timeout", type=click.FloatRange(0, min_open=True), metavar="SECONDS")
@click.option("--priority", type=WholeNumber(1, 10))
@list_option("--tag", "tags", help="Repeatable.")
@click.option("--sandbox", is_flag=True, help="No network, and no writes outside this folder.")
@click.option("--detach", is_flag=True, help="Print the job's id, and do not wait.")
@json_option
def run(
    file: str, language: str | None, timeout: float | None, detach: bool, as_json: bool, **more: Any
) -> None:
    """Run FILE (- reads stdin) as a job and stream its output. Ctrl-C cancels it."""
    ending = Path(file).suffix.lstrip(".").lower()
    request = {"code": _read_code(file), "language": language or _LANGUAGES.get(ending, ending)}

    client = open_client()
    job = client.call("execution.queue", {**request, "timeoutSeconds": timeout, **more})

    if detach:
        print_json(job) if as_json else say(job["id"])
        warn(job["warnings"])
        return

    try:
        result = _follow(client, job["id"], is_shown=not as_json)
    except KeyboardInterrupt:
        open_client().call("execution.cancel", {"id": job["id"]})
        raise

    if as_json:
        print_json({"id": job["id"], **client.call("execution.output", {"id": job["id"]})})
    else:
        _print_ending(job["id"], result)

    if result["status"] != "completed":
        raise SystemExit(1)


@click.group(invoke_without_command=True, epilog="Example: bethink jobs")
@click.option("--limit", type=WholeNumber(1, 1000), default=20, show_default=True)
@project_option
@json_option
@click.pass_context
def jobs(context: click.Context, /, **options: Any) -> None:
    """Look at and cancel executions. Alone, it lists the latest."""
    if context.invoked_subcommand or not (page := call_or_print("execution.list", **options)):
        return

    rows = [
        (j["id"], when(j["queuedAt"]), j["status"], one_line(j["preview"])) for j in page["items"]
    ]
    empty = "No jobs yet. Start one with `bethink run FILE`."
    print_table(("id", "queued", "status", "code"), rows, empty)


@jobs.command(epilog=f"Example: bethink jobs show {_EXAMPLE_ID}")
@click.argument("id")
@project_option
@json_option
def show(**options: Any) -> None:
    """Describe a job."""
    if job := call_or_print("execution.status", **options):
        print_fields((name, value) for name, value in job.items() if value not in (None, []))


@jobs.command(epilog=f"Example: bethink jobs output {_EXAMPLE_ID}")
@click.argument("id")
@project_option
@json_option
def output(**options: Any) -> None:
    """Print what a job has printed so far."""
    if result := call_or_print("execution.output", **options):
        _print_streams(result)
        _print_ending(options["id"], {**result, "warnings": []})


@jobs.command(epilog=f"Example: bethink jobs cancel {_EXAMPLE_ID}")
@click.argument("id")
@project_option
@json_option
def cancel(**options: Any) -> None:
    """Stop a job, with all its processes."""
    if job := call_or_print("execution.cancel", **options):
        print_info(f"{job['id']} is {job['status']}")


@jobs.command(epilog=f"Example: bethink jobs fetch {_EXAMPLE_ID} plot.png > plot.png")
@click.argument("id")
@click.argument("name")
@project_option
def fetch(**request: Any) -> None:
    """Write one of a job's artifacts to stdout."""
    if sys.stdout.isatty():
        raise click.UsageError("Redirect the output to a file")

    sys.stdout.buffer.write(
        base64.b64decode(open_client().call("execution.artifact", request)["data"])
    )


def _read_code(file: str) -> str:
    from bethink_support.files import text_files

    try:
        return text_or_stdin(file) if file == "-" else text_files.read(Path(file))[0]
    except text_files.UnreadableError as error:
        raise click.ClickException(f"Cannot read {safe(file)}: {error}") from None


def _follow(client: "Client", id: str, *, is_shown: bool) -> dict[str, Any]:
    shown, attempts = {"stdout": "", "stderr": ""}, 1

    while True:
        # From the start of what may still change, as redaction sees more of a secret.
        starts = {name: max(len(text) - _MAY_CHANGE, 0) for name, text in shown.items()}
        positions = {f"{name}From": start for name, start in starts.items()}
        result: dict[str, Any] = client.call(
            "execution.output", {"id": id, "waitSeconds": 0.1, **positions}
        )

        if result["attempts"] > attempts:
            print_info("The job was interrupted, and starts again.")
            shown, attempts = dict.fromkeys(shown, ""), result["attempts"]
            continue

        now = {name: shown[name][:start] + result[name] for name, start in starts.items()}
        if is_shown:
            _print_streams({name: _new_output(shown[name], now[name]) for name in shown})
        if result["status"] not in _UNFINISHED:
            return result

        shown = now


def _new_output(shown: str, now: str) -> str:
    if now.startswith(shown):
        return now[len(shown) :]

    pairs = zip(shown.splitlines(True), now.splitlines(True), strict=False)
    same = sum(len(line) for line, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    return now[same:] if shown.endswith("\n") else "\n" + now[same:]


def _print_streams(result: dict[str, Any]) -> None:
    click.echo(safe(result["stdout"]), nl=False)
    click.echo(safe(result["stderr"]), nl=False, err=True)


def _print_ending(id: str, result: dict[str, Any]) -> None:
    warn(result["warnings"])
    if result["truncated"]:
        warn(["The output was cut at its limit"])

    for artifact in result["artifacts"]:
        print_info(
            "Artifact of {id}: {name} ({mimeType}, {size:,} bytes)".format(id=id, **artifact)
        )
    if result["status"] != "completed":
        print_info(result["reason"] or f"It is still {result['status']}")
