"""Makes the events of the spool from what an agent's hook was told: no bodies, blobs or secrets."""

import os
import time

from bethink.paths import inherited_causes
from bethink_support.agents.contract import Agent, Event
from bethink_support.agents.events import (
    call_fingerprint,
    clean,
    clean_message,
    leaves_a_trail,
    tool_event,
)

_BODIES_AND_PATHS = (
    "content old_string new_string new_source instruction ai_proposed_content command file_path"
    " notebook_path"
).split()


class Report:
    """Each method gives an event, or None if there is nothing to keep."""

    def __init__(
        self,
        agent: Agent,
        session: str,
        cwd: str,
        *,
        folder: str = "",
        turn: str = "",
        subagent: str = "",
        transcript: str = "",
    ) -> None:
        """`folder` is where the agent was started, if `cwd` follows its `cd`."""
        self._agent, self._session, self._turn = agent, session, turn
        self._cwd = cwd or os.getcwd()
        self._folder, self._subagent, self._transcript = folder or self._cwd, subagent, transcript

    def start(self, source: str = "", *, has_lost_context: bool = False) -> Event | None:
        """Of the session or the subagent. After a compaction, the source is `compact`.

        Then, or if it `has_lost_context`, it may be given again what it was given before.
        """
        lost = {"hasLostContext": True} if has_lost_context else {}
        return self._event({"kind": "start", "text": clean(source, 100), **lost})

    def unannounced_start(self, id: str, source: str = "") -> Event | None:
        """One that only later events give away. It counts once, however often it is reported."""
        return self._event({"kind": "start", "text": source, "unannounced": True}, f"start/{id}")

    def prompt(self, typed: str, *, is_certain: bool = True) -> Event | None:
        """If a machine may have written it, it only gets context, and the transcript decides."""
        event = self._message("prompt", typed)
        return event if is_certain or not event else {**event, "uncertain": True}

    def answer(self, text: str) -> Event | None:
        return self._message("answer", text)

    def end(self, reason: str = "") -> Event | None:
        return self._event({"kind": "end", "text": clean(reason, 100), **self._bookmark()})

    def tool(
        self,
        name: str,
        arguments: object,
        *,
        id: str = "",
        output: str = "",
        failed: bool | None = False,
        original: object = None,
    ) -> Event | None:
        """A call that has ended. `failed` is None if the agent does not say.

        The standard tools are `Bash` (command), `Read` (file_path), `Write` (file_path, content),
        `Edit` (file_path, and old_string and new_string or a list of such `edits`) and
        `apply_patch` (command). `original` is the text that an edited file had before.
        """
        standard, arguments = self._agent.tools.get(name, name), self._renamed(arguments)

        event: Event | None = {"kind": "other_tool", "failed": bool(failed)}  # for user hooks
        if not name or leaves_a_trail(standard):
            event = tool_event(standard, arguments, output, failed)
        if event is None:
            return None

        if event["kind"] == "file_write" and isinstance(arguments, dict):
            from bethink_support.agents.edits import edited_lines

            event["edits"] = edited_lines(arguments, original, self._cwd)

        # Whatever an agent calls the text that it writes, none of it is kept.
        fields = _small_fields(arguments, texts=event["kind"] != "file_write")
        return self._event({**event, "tool": name[:200], "input": fields}, id)

    def memory_call(self, tool: str, arguments: object, *, id: str = "") -> Event | None:
        """Announces a call to one of our MCP tools, which is then credited to this session.

        Give `id` only if the agent sends it along with the call.
        """
        call = id or call_fingerprint(tool, arguments)
        return self._event({"kind": "memory_call", "text": call}, id)

    def _message(self, kind: str, text: str) -> Event | None:
        if self._subagent:  # its prompt is not the user's
            return None

        event = {"kind": kind, "text": clean_message(text), **self._bookmark()}
        return self._event(event, self._turn and call_fingerprint(f"{self._turn}/{kind}", event))

    def _event(self, event: Event, id: str = "") -> Event | None:
        if not self._session:
            return None

        return {
            **event,
            # An id that the agent gave keeps an event single, should a hook be installed twice.
            "id": id or os.urandom(12).hex(),
            "agent": self._agent.name,
            "session": self._session,
            "at": time.time(),
            "folder": self._folder,
            "cwd": self._cwd,
            "causes": list(inherited_causes()),
            "subagent": self._subagent or None,
        }

    def _bookmark(self) -> Event:
        if not os.path.isfile(path := self._transcript):
            return {}

        return {"transcript": os.path.abspath(path), "transcriptSize": os.path.getsize(path)}

    def _renamed(self, arguments: object) -> object:
        if not (self._agent.arguments and isinstance(arguments, dict)):
            return arguments

        renamed = {self._agent.arguments.get(key, key): value for key, value in arguments.items()}
        if isinstance(edits := renamed.get("edits"), list):
            renamed["edits"] = list(map(self._renamed, edits))

        return renamed


def _small_fields(arguments: object, *, texts: bool) -> dict[str, object]:
    """For user hooks. The path and the command are in the event already."""
    fields = list(arguments.items())[:30] if isinstance(arguments, dict) else []

    return {
        name: clean(value, 1000) if isinstance(value, str) else value
        for name, value in fields
        if name not in _BODIES_AND_PATHS and name.isidentifier()
        if isinstance(value, int) or (texts and isinstance(value, str))
    }
