"""`bethink-hook`. It always exits 0, and prints nothing or valid output.

An agent waits for it at every step, so it imports as little as it can.
"""

import json
import os
import signal
import sys
import time

from bethink.paths import find_paths
from bethink_adapters.agents import server_client
from bethink_adapters.agents.payloads import AGENTS, Event, event_from, wants_context
from bethink_support.agents.spool import Spool, hooks_are_off

# A start or a prompt may have to wait for the server and its model. A tool's hook does not.
_DEADLINE_SECONDS = 2.0
_COLD_START_DEADLINE_SECONDS = 4.0
_TOOL_DEADLINE_SECONDS = 0.45
# Seconds that replace all three, for a slow machine or a test.
DEADLINE_VARIABLE = "BETHINK_HOOK_SECONDS"

_USAGE = f"Usage: bethink-hook --agent {'|'.join(AGENTS)} [--config FILE] < EVENT.json"


class _OutOfTimeError(BaseException):
    """Not an Exception, so that nothing on the way takes it for a failure of its own."""


class _Hook:
    def __init__(self, agent: str, config: str | None) -> None:
        self._agent = agent
        self._config = config
        self._home = find_paths(config)[0]
        self._spool = Spool(self._home)
        self._started = time.time()

        self._event_name = ""
        self._starting = False
        self._context = ""
        self._notices: list[str] = []
        self._failure = ""

    def run(self) -> None:
        signal.signal(signal.SIGALRM, _out_of_time)

        try:
            self._give_up_after(_DEADLINE_SECONDS)
            self._handle()
            signal.setitimer(signal.ITIMER_REAL, 0)
        except _OutOfTimeError:
            # An event that is spooled loses nothing by it. Only a start can tell the user.
            if self._starting and server_client.server_runs(self._home):
                self._failure = self._failure or "its server did not answer in time"
        except Exception as error:
            signal.setitimer(signal.ITIMER_REAL, 0)
            self._failure = self._failure or str(error) or type(error).__name__

        self._print("\n\n".join(filter(None, [self._failure_report(), self._context])))

    def _handle(self) -> None:
        payload = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))
        if not isinstance(payload, dict):
            raise ValueError("the hook's input is not a JSON object")
        if (event := event_from(self._agent, payload)) is None:
            return

        self._event_name = payload["hook_event_name"]
        self._starting = event["kind"] == "start" and not event["subagent"]
        of_a_tool = event["kind"] not in ("start", "prompt", "answer", "end")

        try:
            if not self._spool.paused:
                self._spool.add(event, essential=not of_a_tool)
            elif event["kind"] == "prompt":  # its turn must not be stored after a resume either
                self._spool.add({**event, "kind": "withheld", "text": ""}, essential=True)
        except OSError as error:  # context may still be had
            self._failure = f"an event could not be saved ({error})"

        if wants_context(event):
            self._ask(event, of_a_tool)
        elif not (self._spool.paused or server_client.server_runs(self._home)):
            server_client.drain_in_the_background(self._home, self._config, urgent=not of_a_tool)

    def _ask(self, event: Event, of_a_tool: bool) -> None:
        seconds = _DEADLINE_SECONDS
        if of_a_tool and server_client.server_runs(self._home):
            seconds = _TOOL_DEADLINE_SECONDS
        elif self._starting and not server_client.server_is_settled(self._home):
            seconds = _COLD_START_DEADLINE_SECONDS

        until = self._give_up_after(seconds)
        request = {"event": event, "until": until}

        reply = server_client.context_for(request, self._home, self._config)
        self._context, self._notices, warnings = reply
        self._failure = self._failure or " ".join(warnings)

    def _give_up_after(self, seconds: float) -> float:
        until = self._started + allowed_seconds(seconds)
        signal.setitimer(signal.ITIMER_REAL, max(until - time.time(), 0.001))
        return until

    def _failure_report(self) -> str:
        """A failure is kept until a session starts, and that one is told."""
        failure = self._failure

        try:
            if failure:
                self._spool.note_failure(failure)
            elif self._starting and (failure := self._spool.failure or ""):
                self._spool.clear_failure()
        except OSError as error:
            print(f"bethink-hook: {failure}; and {error}", file=sys.stderr)

        if not (failure and self._starting):
            return ""

        reason = " ".join(failure.replace("<", " ").split())[:200]
        return (
            f"Bethink's memory capture has been failing: {reason}."
            " Tell the user, who can run `bethink status` for more."
        )

    def _print(self, text: str) -> None:
        output: dict[str, object] = {}

        if text:
            text = text.encode(errors="replace").decode()
            context = {"hookEventName": self._event_name, "additionalContext": text}
            output["hookSpecificOutput"] = context
        if self._notices:  # the agent shows this to the user, and not to the model
            output["systemMessage"] = "\n".join(map(_printable, self._notices))

        if output:
            sys.stdout.write(json.dumps(output))
            sys.stdout.flush()


def allowed_seconds(default: float) -> float:
    try:
        seconds = float(os.environ.get(DEADLINE_VARIABLE, default))
    except ValueError:
        return default

    return seconds if 0 < seconds <= 600 else default


def _printable(line: str) -> str:
    return "".join(character if character.isprintable() else " " for character in line)


def _out_of_time(number: int, frame: object) -> None:
    raise _OutOfTimeError


def main() -> None:
    try:
        words = [part for word in sys.argv[1:] for part in word.split("=", word[:2] == "--")]
        options = dict(zip(words[::2], words[1::2], strict=False))

        if hooks_are_off():
            sys.stdin.buffer.read()  # or the agent would write to a closed pipe
        elif options.get("--agent") in AGENTS:
            _Hook(options["--agent"], options.get("--config")).run()
        else:
            print(_USAGE, file=sys.stderr)
    except BaseException as error:
        print(f"bethink-hook: {error!r}", file=sys.stderr)
    finally:
        os._exit(0)  # without waiting for any thread of an in-process store
