from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bethink.client import Client
from bethink.clock import Clock
from bethink.contracts.distilling import Distilling
from bethink.contracts.host import Host
from bethink.home import Home
from bethink.loading import Plugins
from bethink.local import as_json_data
from bethink.operations import Caller
from bethink.runtime import Runtime


class Instance(Client):
    """Bethink in this process, with its home and project under `folder`.

    Nothing runs in the background: call `run_task` or `settle`. `plugins` maps names to objects
    with hook implementations, for the config to select like installed ones.
    """

    def __init__(
        self,
        folder: Path,
        config: str = "",
        *,
        plugins: Mapping[str, object] | None = None,
        clock: Clock | None = None,
    ) -> None:
        home = Home(folder / "home", folder / "home" / "config.toml")
        home.create()
        home.config_file.write_text(config, encoding="utf-8")

        self.project = folder / "project"
        self.project.mkdir(exist_ok=True)

        loaded = Plugins(home, dict(plugins or {}))
        self._runtime = Runtime(loaded, clock=clock).start(background=False)
        super().__init__(_BorrowedConnection(self._runtime, self._runtime.caller(self.project)))

    @property
    def host(self) -> Host:
        return self._runtime

    def as_caller(self, **changes: Any) -> Client:
        """A client whose `Caller` differs, such as by `cwd`, `user` or `scopes`."""
        return Client(
            _BorrowedConnection(
                self._runtime, replace(self._runtime.caller(self.project), **changes)
            )
        )

    def run_task(self, name: str) -> None:
        """Run a background task until it has no more to do."""
        task = {task.name: task for task in self._runtime.collect("bethink_tasks")}[name]
        while task.run():
            pass

    def settle(self) -> None:
        """Distil, index and embed everything that is waiting."""
        if self.host.provides(Distilling):
            self.run_task("distilling.turns")
        self.run_task("memory.model")
        self.run_task("memory.index")

    def close(self) -> None:
        self._runtime.close()


class _BorrowedConnection:
    def __init__(self, runtime: Runtime, caller: Caller) -> None:
        self._runtime = runtime
        self._caller = caller

    def call(self, operation: str, request: Mapping[str, Any]) -> Any:
        return as_json_data(self._runtime.call(operation, request, self._caller))

    def close(self) -> None:
        """The instance owns the runtime."""
