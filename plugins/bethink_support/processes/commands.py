"""A command, its limits, and how it ended."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from bethink.config import Settings
from bethink.home import Home

Seconds = Annotated[float, Meta(gt=0, le=7 * 86_400)]
Megabytes = Annotated[int, Meta(ge=1, le=10_000_000)]

Ending = Literal["exited", "timeout", "memory", "stopped", "error"]


class RunSettings(Settings, frozen=True):
    """The settings that every plugin which runs commands has."""

    memory_mb: Megabytes = 1024
    # For each of stdout and stderr.
    output_bytes: Annotated[int, Meta(ge=0, le=64 * 2**20)] = 2**20
    environment: tuple[str, ...] = ("PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ")
    sandbox: bool = False

    def allowed_variables(self) -> dict[str, str]:
        return {name: os.environ[name] for name in self.environment if name in os.environ}


@dataclass(frozen=True, kw_only=True)
class Command:
    # The first is the program's full path.
    argv: Sequence[str]
    folder: Path
    environment: Mapping[str, str]
    seconds: float
    memory_mb: int
    output_bytes: int
    stdin: bytes = b""
    # Kept open until all its processes are gone, such as a lock's.
    inherited_fds: Sequence[int] = ()


@dataclass(frozen=True, kw_only=True)
class Outcome:
    ending: Ending
    # Why it failed; None if it exited with 0.
    reason: str | None
    # Negative for a signal.
    exit_code: int | None = None
    peak_memory: int = 0
    cpu_seconds: float = 0
    wall_seconds: float = 0


def find_program(name: str, home: Home) -> str | None:
    """Never in the working folder, where a cloned repository could supply it."""
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    named = str(home.named_path(name)) if "/" in name else name
    return shutil.which(named, path=os.pathsep.join(folders))
