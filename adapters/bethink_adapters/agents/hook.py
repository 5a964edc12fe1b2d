"""`bethink-hook`. It always exits 0, and prints nothing or valid output.

An agent waits for it at every step, so it imports as little as it can.
"""

import json
import os
import sys
import time

from bethink.paths import find_paths
from bethink_adapters.agents import server_client
from bethink_adapters.agents.asking import events_that_ask
from bethink_support.agents import builtin
from bethink_support.agents.contract import Agent, Event, Payload
from bethink_support.agents.spool import DEADLINE_VARIABLE, TRIAL_VARIABLE, Spool, hooks_are_off

TYPE_CHECKING = False

if TYPE_CHECKING:
    import signal
else:
    import _signal as signal  # `signal` only adds enums, which take a millisecond to make

# A start or a prompt may have to wait for the server and its model. A tool's hook does not.
_DEADLINE_SECONDS = 2.0
_COLD_START_DEADLINE_SECONDS = 4.0
_TOOL_DEADLINE_SECONDS = 0.45

_USAGE = "Usage: bethink-hook --agent NAME [--module MODULE] [--config FILE] < EVENT.json"


class _OutOfTimeError(BaseException):
    """Not an Exception, so that nothing on the way takes it for a failure of its own."""


class _Hook:
    def __init__(self, agent: Agent, config: str | None) -> None:
        self._agent = agent
        self._config = config
        self._home = find_paths(config)[0]
        self._spool = Spool(self._home)
        self._started = time.time()
        self._is_a_trial = bool(os.environ.get(TRIAL_VARIABLE))

        self._payload: Payload = {}
        self._starting = False
        self._contexts: list[str] = []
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

        self._print("\n\n".join(filter(None, [self._failure_report(), *self._contexts])))

    def _handle(self) -> None:
        payload = json.loads(
            sys.stdin.buffer.read().decode(errors="replace").removeprefix("\ufeff")
        )
        if not isinstance(payload, dict):
            raise ValueError("the hook's input is not a JSON object")

        self._payload, events = payload, list(filter(None, self._agent.events(payload)))
        if any("unannounced" in event for event in events):
            from bethink_adapters.agents.repeats import without_repeats

            events = without_repeats(events, self._home)
        if events and not self._is_a_trial:
            self._save(events)

        asking = events_that_ask(self._agent, payload, events, self._home)
        self._starting = any(e["kind"] == "start" and not e["subagent"] for e in asking)
        for event in asking:
            self._ask(event, for_tools=all(map(_is_of_a_tool, asking)))

        if events and not (asking or self._spool.paused or server_client.server_runs(self._home)):
            urgent = not all(map(_is_of_a_tool, events))
            server_client.drain_in_the_background(self._home, self._config, urgent=urgent)

    def _save(self, events: list[Event]) -> None:
        try:
            for event in events:
                if not self._spool.paused:
                    self._spool.add(event, essential=not _is_of_a_tool(event))
                elif event["kind"] == "prompt":  # its turn must not be stored after a resume either
                    self._spool.add({**event, "kind": "withheld", "text": ""}, essential=True)

            self._spool.note_event_of(self._agent.name)
        except OSError as error:  # context may still be had
            self._failure = f"an event could not be saved ({error})"

    def _ask(self, event: Event, *, for_tools: bool) -> None:
        seconds = _DEADLINE_SECONDS
        if for_tools and server_client.server_runs(self._home):
            seconds = _TOOL_DEADLINE_SECONDS
        elif self._starting and not server_client.server_is_settled(self._home):
            seconds = _COLD_START_DEADLINE_SECONDS

        request = {"event": event, "until": self._give_up_after(seconds)}
        if not self._agent.takes_notices(self._payload):
            request["notices"] = False
        if self._is_a_trial:
            request["trial"] = True

        context, notices, warnings = server_client.context_for(request, self._home, self._config)
        self._contexts.append(context)
        self._notices += notices
        self._failure = self._failure or " ".join(warnings)

    def _give_up_after(self, seconds: float) -> float:
        until = self._started + allowed_seconds(seconds)
        signal.setitimer(signal.ITIMER_REAL, max(until - time.time(), 0.001))
        return until

    def _failure_report(self) -> str:
        """A failure is kept until a session starts, and that one is told."""
        failure = self._failure
        if self._is_a_trial:
            print(failure, file=sys.stderr)
            return ""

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
        text, notices = text.encode(errors="replace").decode(), list(map(_printable, self._notices))

        if (output := self._agent.output(self._payload, text, notices)) is not None:
            sys.stdout.write(output if isinstance(output, str) else json.dumps(output))
            sys.stdout.flush()


def _is_of_a_tool(event: Event) -> bool:
    return event["kind"] not in ("start", "prompt", "answer", "end")


def _agent_in(module: str) -> Agent | None:
    try:
        agent: Agent = __import__(module, fromlist=["AGENT"]).AGENT
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        return None

    return agent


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
        module = options.get("--module") or builtin.module_of(options.get("--agent", ""))

        if hooks_are_off():
            sys.stdin.buffer.read()  # or the agent would write to a closed pipe
        elif agent := _agent_in(module):
            _Hook(agent, options.get("--config")).run()
        else:
            print(_USAGE, file=sys.stderr)
    except BaseException as error:
        print(f"bethink-hook: {error!r}", file=sys.stderr)
    finally:
        os._exit(0)  # without waiting for any thread of an in-process store
