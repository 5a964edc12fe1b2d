"""Runs the plugins in the calling process, with no server."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from bethink.client import Client
from bethink.errors import BethinkError
from bethink.home import Home, StrPath, working_directory
from bethink.loading import Plugins
from bethink.runtime import Runtime


class LocalConnection:
    def __init__(self, runtime: Runtime, cwd: Path | None = None) -> None:
        self._runtime: Runtime | None = runtime
        self._caller = runtime.own_caller(cwd or Path(working_directory()))

    @classmethod
    def open(cls, home: Home, *, background: bool, cwd: Path | None = None) -> "LocalConnection":
        return cls(Runtime(Plugins(home)).start(background=background), cwd)

    def call(self, operation: str, request: Mapping[str, Any]) -> Any:
        if self._runtime is None:
            raise BethinkError("This client is closed")

        return as_json_data(self._runtime.call(operation, request, self._caller))

    def close(self) -> None:
        runtime, self._runtime = self._runtime, None
        if runtime:
            runtime.close(finish=True)


def as_json_data(result: object) -> Any:
    """What a client in another process would receive."""
    return msgspec.json.decode(msgspec.json.encode(result))


def open(
    config: StrPath | None = None, *, home: StrPath | None = None, cwd: StrPath | None = None
) -> Client:
    """Run Bethink in this process. The project is the one around `cwd`."""
    folder = None if cwd is None else Path(cwd).resolve()
    return Client(LocalConnection.open(Home.find(config, home), background=True, cwd=folder))
