"""Runs the program that answers."""

import os
import signal
import tempfile
from contextlib import suppress
from pathlib import Path

import anyio

_LONGEST_REPLY = 200_000


class CommandError(Exception):
    """The message is fit for the chat; `detail` is for the log alone."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail


def environment_without(token: str) -> dict[str, str]:
    """An agent's hooks would store the chat as the owner's work, and give it their memories."""
    inherited = {name: value for name, value in os.environ.items() if token not in value}
    return inherited | {"BETHINK_HOOK_OFF": "1"}


async def answer(
    command: list[str], prompt: str, folder: Path, environment: dict[str, str], seconds: float
) -> str:
    # Files, as a pipe would block on a program that reads nothing or leaves a child behind.
    with (
        tempfile.TemporaryFile() as stdin,
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
    ):
        stdin.write(prompt.encode())
        stdin.seek(0)

        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            process = await anyio.open_process(
                command,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                cwd=folder,
                env=environment,
                start_new_session=True,
            )
        except OSError as error:
            raise CommandError(f"Cannot run {command[0]}: {error.strerror}") from error

        try:
            with anyio.fail_after(seconds):
                code = await process.wait()
        except TimeoutError:
            raise CommandError(f"{command[0]} gave no answer in {seconds:g} seconds") from None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

        reply, errors = (
            os.pread(file.fileno(), _LONGEST_REPLY, 0).decode(errors="replace").strip()
            for file in (stdout, stderr)
        )

    if code or not reply:
        outcome = f"failed with exit code {code}" if code else "gave an empty answer"
        raise CommandError(f"{command[0]} {outcome}", errors[-500:])

    return reply
