import os
import shutil
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import hypothesis
import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from bethink import Embedder, Service, UnavailableError, hookimpl
from bethink_plugins.embedders.onnx import model as onnx_model
from bethink_plugins.embedders.onnx.embedder import OnnxEmbedder
from bethink_plugins.embedders.onnx.files import ModelSource
from bethink_plugins.embedders.onnx.settings import OnnxSettings
from bethink_support.agents import machine
from tests.helpers.agents import AGENTS, ClaudeCode, in_process
from tests.helpers.cli import InProcessCli
from tests.helpers.endpoint import Endpoint
from tests.helpers.http import Api
from tests.helpers.processes import Program

pytest_plugins = [
    "bethink.testing",
    "tests.helpers.speed",  # before those that import it
    "tests.helpers.databases",
    "tests.helpers.proxy",
    "tests.helpers.statements",
    "tests.helpers.tiers",
    "tests.helpers.time_limits",
]

# No test is timed, and each run tries the same examples.
hypothesis.settings.register_profile("untimed", deadline=None, derandomize=True)
hypothesis.settings.load_profile("untimed")


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path):
    """No test can reach the real home, or depend on the user's git settings."""
    monkeypatch.setenv("BETHINK_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("BETHINK_CONFIG", raising=False)
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)


@pytest.fixture(scope="session")
def embedder():
    """The real default model, downloaded if need be, and loaded once."""
    # One thread, as the other cores have workers of their own.
    embedder = OnnxEmbedder(OnnxSettings(threads=1), Path.home())

    while True:
        try:
            embedder.model()
        except UnavailableError:
            if embedder.status().state == "unavailable":
                raise
            time.sleep(0.5)
        else:
            return embedder


@pytest.fixture(scope="session")
def model_files(embedder):
    return ModelSource(OnnxSettings(), Path.home()).on_disk()


@pytest.fixture
def model_folder(model_files, tmp_path):
    return shutil.copytree(model_files.tokenizer.parent, tmp_path / "model", ignore=_float_model)


def _float_model(folder, names):
    return ["model.onnx"]


@pytest.fixture
def endpoint(embedder):
    endpoint = Endpoint(embedder.model())
    yield endpoint
    endpoint.stop()


@pytest.fixture
def start(open_bethink, embedder, backend_config):
    """Opens the test's store, again if need be. Unless the config has its own, with one model."""

    class SharedModel:
        @hookimpl
        def bethink_services(self):
            yield Service(Embedder, lambda: embedder)

    def start(config="", *, plugins=(), **options):
        shared = {} if "plugins.onnx" in config else {"onnx": SharedModel()}
        text = f"{backend_config}\n{config}"
        return open_bethink(text, plugins={**shared, **dict(plugins)}, **options)

    return start


@pytest.fixture
def store(start):
    return start()


@pytest.fixture
def cli(embedder, model_files, tmp_path, backend_config, monkeypatch):
    """The commands in this process, on the same home as `store` and `program`."""
    load = onnx_model.OnnxModel

    def load_once(files, settings):
        is_default = (files, settings) == (model_files, OnnxSettings())
        return embedder.model() if is_default else load(files, settings)

    monkeypatch.setattr(onnx_model, "OnnxModel", load_once)
    cli = InProcessCli(tmp_path / "home", tmp_path / "project", backend_config)
    yield cli
    cli.stop_everything()


@pytest.fixture
def new_program(embedder):
    """Makes a `Program` for any home, and stops its processes afterwards."""
    with ExitStack() as started:

        def new_program(home, project, config=""):
            program = Program(home, project, config)
            started.callback(program.stop_everything)
            return program

        yield new_program


@pytest.fixture
def program(new_program, tmp_path, backend_config):
    """The real `bethink` command on a new home."""
    return new_program(tmp_path / "home", tmp_path / "project", backend_config)


@pytest.fixture
def api(cli):
    """An HTTP server on a thread of this process, still to be configured and started."""
    api = Api(cli)
    with api.client:
        yield api


@pytest.fixture
def api_process(program):
    """The real program's HTTP server, for a test that kills it or installs a plugin."""
    api = Api(program)
    with api.client:
        yield api


# These move an agent's settings, or switch its hooks off.
AGENTS_VARIABLES = tuple(
    "CLAUDE_ CODEX_ GEMINI_CLI_ XDG_CONFIG_HOME XDG_DATA_HOME"
    " QWEN_ OPENCODE_ PI_ COPILOT_ CLINE_ CURSOR_"
    " VSCODE_".split()
)


@pytest.fixture
def user(embedder, tmp_path, monkeypatch):
    """A scratch home folder for commands of either kind, with the model still in reach."""
    for variable in list(os.environ):
        if variable.startswith(AGENTS_VARIABLES):
            monkeypatch.delenv(variable)

    monkeypatch.setattr(machine, "SYSTEM_ROOT", tmp_path / "managed")

    (user := tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("HF_HUB_CACHE", HF_HUB_CACHE)
    return user


@pytest.fixture
def time_zone():
    """Call it with a zone's name, to make that the local one."""
    with pytest.MonkeyPatch.context() as patch:

        def use(name):
            patch.setenv("TZ", name)
            time.tzset()

        yield use

    time.tzset()


@pytest.fixture
def short_folder():
    """A folder whose path leaves room for a socket's name."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder).resolve()


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(params=AGENTS, ids=lambda kind: kind.name)
def agent_kind(request):
    return request.param


@pytest.fixture
def agent(agent_kind, store):
    """Each of the three agents in turn, with its hooks answered in this process."""
    (store.project / "src").mkdir()
    (store.project / "src/cart.py").touch()
    return agent_kind(in_process(store), store.project)


@pytest.fixture
def claude(store):
    """Starts sessions of Claude Code, by id."""
    return lambda session="session-1": ClaudeCode(in_process(store), store.project, session)
