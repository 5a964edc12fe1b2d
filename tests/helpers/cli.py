"""The `bethink` commands and the server, in the test's own process."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from typing import NamedTuple
from unittest.mock import patch

from click.testing import CliRunner

from bethink.home import Home
from bethink_adapters.cli import readiness
from bethink_adapters.commands import bethink
from bethink_adapters.server import process
from bethink_support.server import link
from tests.helpers.waiting import eventually


class Commands:
    """What a test can do alike with `InProcessCli` and with the real `Program`."""

    def __init__(self, home, project, backend_config=""):
        self.home, self.project = home, project
        self.extra_environment = {}
        self._backend_config = backend_config
        project.mkdir(exist_ok=True)

        if backend_config:
            self.configure("")

    @property
    def log(self):
        return (self.home / "logs" / "bethink.log").read_text()

    def configure(self, text):
        self.home.mkdir(exist_ok=True)
        (self.home / "config.toml").write_text(self._backend_config + text)

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def call(self, operation, **request):
        return json.loads(self.run("call", operation, "-", input=json.dumps(request)).stdout)

    def server_pid(self):
        greeting = link.find_server(Home.find(path=self.home))
        return greeting and greeting["pid"]

    def install_plugin(self, name, source="", *, package=None, group="bethink.plugins"):
        """Makes a module's text, or a package's folder, an installed plugin."""
        site = self.home.parent / "site"
        info = site / f"{name}-1.0.dist-info"
        info.mkdir(parents=True)

        module = package.name if package else name
        if package:
            (site / module).symlink_to(package)
        else:
            (site / f"{name}.py").write_text(source)

        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[{group}]\n{name} = {module}\n")
        self.extra_environment["PYTHONPATH"] = str(site)


class Output(NamedTuple):
    stdout: str
    stderr: str


class InProcessCli(Commands):
    """A command uses the home's server if one runs, and otherwise opens the store itself."""

    def __init__(self, home, project, backend_config=""):
        super().__init__(home, project, backend_config)
        self._threads = ThreadPoolExecutor(thread_name_prefix="server")
        self._server = None

    def run(self, *arguments, code=0, input=""):
        runner = CliRunner(env={"BETHINK_HOME": str(self.home), **self.extra_environment})
        path = [*filter(None, [self.extra_environment.get("PYTHONPATH")]), *sys.path]

        with (
            chdir(self.project),
            patch.object(sys, "path", path),
            # No server is started here, so the doctor is not to miss one.
            patch.object(link, "_spawn"),
            patch.object(readiness, "check_server", lambda home: ()),
        ):
            result = runner.invoke(
                bethink, list(map(str, arguments)), input, catch_exceptions=False
            )

        assert result.exit_code == code, result.stderr
        assert "Traceback" not in result.stderr
        return Output(result.stdout, result.stderr)

    def serve(self):
        """What `bethink serve` runs, on a thread. Real clients and hooks can connect to it."""
        # Only the main thread can receive signals.
        with patch.object(process, "_SIGNALS", ()):
            home = Home.find(path=self.home)
            self._server = self._threads.submit(process.run_server, home, on_demand=False)
            eventually(lambda: self.server_is_running() and self.server_pid())

    def server_is_running(self):
        """Raises whatever has ended the server."""
        return not self._server.done() or self._server.result()

    def stop_everything(self):
        with self._threads:
            if self._server:
                link.stop_server(Home.find(path=self.home))
                self._server.result()
