import sys
from typing import Annotated

from msgspec import Meta

from bethink_support.processes.commands import RunSettings, Seconds

_BUILT_IN = {"python": [sys.executable, "-u"], "bash": ["bash"]}


class ExecutionSettings(RunSettings, frozen=True):
    workers: Annotated[int, Meta(ge=0, le=256)] = 2
    timeout_seconds: Seconds = 300
    keep_days: Annotated[float, Meta(gt=0, le=36_500)] = 7
    artifact_mb: Annotated[int, Meta(ge=0, le=500)] = 25
    # For each language, the words that the code's file follows.
    interpreters: dict[str, Annotated[list[str], Meta(min_length=1)]] = {}

    @property
    def languages(self) -> dict[str, list[str]]:
        return _BUILT_IN | self.interpreters
