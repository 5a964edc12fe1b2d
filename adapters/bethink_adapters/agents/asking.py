"""Chooses the events for which a hook asks for context.

Some agents take none at a prompt, or tell of a compaction only beforehand. Such an event waits in
a file, without its text, until the agent next takes context.
"""

import json
import os
import zlib

from bethink.paths import open_private
from bethink_support.agents.contract import Agent, Event, Payload
from bethink_support.agents.spool import Spool

_WAITING_KINDS = ("start", "prompt")
# What each kind of event makes pointless. A compaction still matters when its session is resumed.
_REPLACES = {"start": "start", "prompt": "prompt", "answer": "prompt", "end": "prompt"}


def events_that_ask(
    agent: Agent, payload: Payload, events: list[Event], home: str | os.PathLike[str]
) -> list[Event]:
    asking = []

    for event in events:
        takes_context = agent.takes_context(payload, event)
        if agent.postpones_context and not event["subagent"]:
            asking += _Postponed(home, event).update(takes_context)
        has_notices = event["kind"] == "answer" and agent.notices_at_answers
        if has_notices or (takes_context and _has_a_subject(event)):
            asking.append(event)

    return asking


def _has_a_subject(event: Event) -> bool:
    return bool(event["kind"] in _WAITING_KINDS or event.get("paths") or event.get("error"))


class _Postponed:
    def __init__(self, home: str | os.PathLike[str], event: Event) -> None:
        self._folder, self._event = Spool(home).postponed_folder, event

    def update(self, takes_context: bool) -> list[Event]:
        """Returns the events whose turn has come."""
        kind = str(self._event["kind"])
        if kind in _REPLACES:
            self._take(_REPLACES[kind])

        if takes_context:
            return list(filter(None, map(self._take, _WAITING_KINDS)))
        if kind in _WAITING_KINDS:
            self._keep(kind)

        return []

    def _keep(self, kind: str) -> None:
        event = {**self._event, "postponed": True, **({"text": ""} if kind == "prompt" else {})}
        os.makedirs(os.path.dirname(self._folder), mode=0o700, exist_ok=True)
        os.makedirs(self._folder, mode=0o700, exist_ok=True)

        with open(part := f"{self._path(kind)}.{os.getpid()}", "w", opener=open_private) as file:
            json.dump(event, file)
        os.rename(part, self._path(kind))

    def _take(self, kind: str) -> Event | None:
        try:
            with open(self._path(kind), "rb") as file:
                os.remove(self._path(kind))  # of the hooks of parallel tools, only one can do this
                event: Event = json.load(file)
        except FileNotFoundError:
            return None

        return event

    def _path(self, kind: str) -> str:
        session = ascii((self._event["agent"], self._event["session"])).encode()
        return os.path.join(self._folder, f"{zlib.crc32(session):08x}-{kind}.json")
