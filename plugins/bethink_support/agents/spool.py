"""The folder in which hook events wait, a file each. A hook imports this, so it stays light."""

import json
import os
import time

from bethink.paths import open_private

MOST_EVENTS = 5000
# Past the cap, there is still room for the events that make a turn's memory.
_RESERVE = 1000
# For an agent that works for other people, whose words are not the user's.
OFF_VARIABLE = "BETHINK_HOOK_OFF"
# Seconds that replace each of the hook's time limits, for a slow machine or a test.
DEADLINE_VARIABLE = "BETHINK_HOOK_SECONDS"
# The doctor sets this. The hook then saves nothing, and the server only says that it is there.
TRIAL_VARIABLE = "BETHINK_HOOK_TRIAL"
# In the entry of an MCP server: the name of the agent whose hooks were set up with it.
HOOKED_VARIABLE = "BETHINK_HOOKED_AGENT"
INJECTION_SUFFIX = "-injection.json"


def hooks_are_off() -> bool:
    return os.environ.get(OFF_VARIABLE, "0") not in ("", "0")


class Spool:
    def __init__(self, home: str | os.PathLike[str]) -> None:
        self._home = os.fspath(home)
        self.folder = os.path.join(home, "spool")
        # What hooks note for later hooks of the same session.
        self.starts_folder = os.path.join(home, "starts")
        self.postponed_folder = os.path.join(home, "postponed")
        self._failure_file = os.path.join(home, "capture-failure")
        self._pause_file = os.path.join(home, "capture-paused")
        self._pauses_file = os.path.join(home, "capture-pauses")

    def add(self, event: dict[str, object], *, essential: bool = False) -> None:
        os.makedirs(self._home, mode=0o700, exist_ok=True)
        os.makedirs(self.folder, mode=0o700, exist_ok=True)

        if len(os.listdir(self.folder)) >= MOST_EVENTS + (_RESERVE if essential else 0):
            raise OSError(f"{MOST_EVENTS} events are waiting, so new ones are dropped")

        name = f"{self.folder}/{time.time_ns():020d}-{os.urandom(6).hex()}-{event['kind']}"
        _write(f"{name}.part", json.dumps(event))
        os.rename(f"{name}.part", f"{name}.json")

    def waiting(self, suffix: str = ".json") -> list[str]:
        """The paths of the events, oldest first."""
        try:
            names = sorted(name for name in os.listdir(self.folder) if name.endswith(suffix))
        except (FileNotFoundError, NotADirectoryError):
            return []

        return [os.path.join(self.folder, name) for name in names]

    def count_events(self) -> int:
        """A record of an injection belongs to its event, and counts only once that has gone."""
        waiting = self.waiting()
        return sum(not path.endswith(INJECTION_SUFFIX) for path in waiting) or len(waiting)

    def note_event_of(self, agent: str) -> None:
        try:
            os.utime(self._stamp_of(agent))
        except FileNotFoundError:
            _write(self._stamp_of(agent), "")

    def last_event_of(self, agent: str) -> float | None:
        """When its hook last sent one, in seconds since 1970."""
        stamp = self._stamp_of(agent)
        return os.path.getmtime(stamp) if os.path.exists(stamp) else None

    def forget_events_of(self, agent: str) -> None:
        """Its hooks are gone, so the MCP server must not count on them."""
        if os.path.exists(stamp := self._stamp_of(agent)):
            os.remove(stamp)

    def _stamp_of(self, agent: str) -> str:
        return os.path.join(self._home, f"last-event-{agent}")

    @property
    def paused(self) -> bool:
        return os.path.exists(self._pause_file)

    def pause(self, paused: bool) -> None:
        if paused and not self.paused:
            _write(self._pause_file, repr(time.time()))
        elif self.paused and not paused:
            with open(self._pauses_file, "a", encoding="utf-8", opener=open_private) as file:
                file.write(f"\n{self._paused_since()} {time.time()}")
            os.remove(self._pause_file)

    def was_paused(self, since: float, until: float) -> bool:
        return any(start <= until and since <= end for start, end in self.pauses())

    def pauses(self) -> list[tuple[float, float]]:
        """When each pause began and ended, in seconds since 1970."""
        pauses = [(self._paused_since(), float("inf"))] if self.paused else []

        if os.path.exists(self._pauses_file):
            with open(self._pauses_file, encoding="utf-8") as file:
                # A crash may have cut a line short.
                spans = (words for line in file if len(words := line.split()) == 2)
                pauses += [(float(start), float(end)) for start, end in spans]

        return pauses

    def _paused_since(self) -> float:
        with open(self._pause_file, encoding="utf-8") as file:
            return float(file.read() or os.path.getmtime(self._pause_file))

    @property
    def failure(self) -> str | None:
        """When and why capture last failed, unless a session has been told since."""
        try:
            with open(self._failure_file, encoding="utf-8", errors="replace") as file:
                return file.read() or None
        except (FileNotFoundError, NotADirectoryError):
            return None

    def note_failure(self, reason: str) -> None:
        _write(self._failure_file, f"{time.strftime('%Y-%m-%d %H:%M')}: {reason[:500]}")

    def clear_failure(self) -> None:
        _write(self._failure_file, "")


def trial_reply(session: str, spool: Spool) -> str:
    """Shows that the doctor's trial has come through, and to the right home."""
    return f"{session}-{os.stat(spool.folder).st_ino}"


def _write(path: str, text: str) -> None:
    with open(path, "w", encoding="utf-8", errors="replace", opener=open_private) as file:
        file.write(text)
