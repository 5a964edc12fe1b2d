import re
from typing import Annotated

from msgspec import Meta

from bethink import Settings
from bethink.errors import suggest
from bethink_support.processes.commands import Megabytes, RunSettings, Seconds

Count = Annotated[int, Meta(ge=1, le=10_000)]

# Of the built-in areas, so that a slip is caught. Other plugins have events of their own.
_EVENTS = {
    "agent": "sessionStart prompt toolUse answer sessionEnd",
    "execution": "finished",
    "git": "branchChanged",
    "memory": "captured updated superseded forgotten linked unlinked",
    "note": "created updated deleted conflict",
    "project": "renamed merged indexed",
    "session": "started ended",
}


class Hook(Settings, frozen=True):
    event: str
    command: str
    name: Annotated[str, Meta(pattern=r"^[\w.-]{0,100}$")] = ""
    # For the whole of the tool's name.
    tool: str = ""
    timeout_seconds: Seconds = 30
    memory_mb: Megabytes | None = None
    failure_threshold: Count = 5
    reset_seconds: Seconds = 60
    half_open_trials: Count = 1

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w+\.\w+", self.event):
            raise ValueError("event must be a name such as agent.toolUse or memory.captured")

        area, _, verb = self.event.partition(".")
        if verb not in (known := _EVENTS.get(area, verb).split()):
            raise ValueError(f"event: there is no {self.event}{suggest(verb, known)}")

        try:
            re.compile(self.tool)
        except re.error as error:
            raise ValueError(f"tool is no regular expression: {error}") from None

    def matches(self, event: str, tool: str) -> bool:
        return event == self.event and (not self.tool or bool(re.fullmatch(self.tool, tool)))


class HookSettings(RunSettings, frozen=True):
    output_bytes: Annotated[int, Meta(ge=0, le=2**20)] = 8192
    # Programs, just as the commands write them.
    allow: tuple[str, ...] = ()
    on: tuple[Hook, ...] = ()

    def __post_init__(self) -> None:
        if len(self.hooks()) < len(self.on):
            raise ValueError("two hooks have the same name")

    def hooks(self) -> dict[str, Hook]:
        """By name. One without a name is called after its event and its place."""
        return {hook.name or f"{hook.event}-{n}": hook for n, hook in enumerate(self.on, 1)}
