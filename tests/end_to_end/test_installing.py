"""What a user installs, away from the checkout, and a client that is not ours."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers.processes import BETHINK
from tests.helpers.repositories import commit, git, make_repository

ROOT = Path(__file__).parents[2]


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """A repository with the checkout's files as they are now."""
    copy = tmp_path / "source"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist"))
    git(make_repository(copy, commits=0), "add", ".")
    commit(copy, "Everything")
    return copy


@pytest.fixture(scope="module")
def shared_venv(tmp_path_factory):
    """The first install fetches the dependencies, and the later ones find them there."""
    folder = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", folder, cwd=folder)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def venv(shared_venv):
    """A virtual environment without Bethink."""
    run(shared_venv / "bin/pip", "uninstall", "-y", "bethink", "bethink-activity", cwd=shared_venv)
    assert not (shared_venv / "bin/bethink").exists()
    return shared_venv


@pytest.mark.installs
@pytest.mark.usefixtures("embedder")
@pytest.mark.parametrize("way", ["wheel", "git URL"])
def test_the_demo_runs_when_installed(source, venv, tmp_path, way):
    if way == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", source, cwd=tmp_path)
        [requirement] = (tmp_path / "dist").glob("*.whl")
    else:
        requirement = f"git+{source.as_uri()}"

    run(venv / "bin/pip", "install", "--no-compile", requirement, cwd=tmp_path)
    shutil.rmtree(source)

    output = run(venv / "bin/bethink", "demo", cwd=tmp_path)
    assert "? how do we represent money?\n    Prices are integer cents" in output


@pytest.mark.installs
def test_the_example_plugin_works_when_installed(source, venv, program, tmp_path):
    example = source / "contrib/bethink-activity"
    run(venv / "bin/pip", "install", f"{source}[testing]", example, cwd=tmp_path)
    run(venv / "bin/pytest", cwd=example)
    shutil.rmtree(source)

    program.command = str(venv / "bin/bethink")
    assert "Unknown operation" in program.run("call", "activity.report", code=1).stderr

    program.configure('enable = ["activity"]\nplugins.mcp.operations = ["activity.report"]')
    program.run("remember", "Cats purr")
    report = program.call("activity.report")

    assert [(item["event"], item["times"]) for item in report["items"]] == [("memory.captured", 1)]
    assert json.loads(program.raw_mcp().initialize().tool("activity-report")) == report

    program.configure('vectors = "chroma"')
    assert "'bethink[chroma]'" in program.run("recall", "cats", code=1).stderr


@pytest.mark.clients
def test_mcp_inspector_lists_and_calls_the_tools(program, tmp_path):
    run("npm", "install", "--prefix", tmp_path, "@modelcontextprotocol/inspector@2", cwd=tmp_path)
    passed = [
        f"{k}={v}" for k, v in program.environment.items() if k.startswith(("HF_", "BETHINK"))
    ]

    def inspect(*arguments):
        options = [word for variable in passed for word in ("-e", variable)]
        inspector = tmp_path / "node_modules/.bin/mcp-inspector"
        output = run(inspector, "--cli", BETHINK, "mcp", *options, *arguments, cwd=program.project)
        return json.loads(output)

    def call(tool, *pairs):
        result = inspect("--method", "tools/call", "--tool-name", tool, "--tool-arg", *pairs)
        return result["content"][0]["text"]

    names = [tool["name"] for tool in inspect("--method", "tools/list")["tools"]]
    assert names[:2] == ["capture-memory", "retrieve-memories"]
    assert call("capture-memory", "eventType=note", "content=Cats purr").startswith(
        "Memory captured"
    )
    assert (
        json.loads(call("retrieve-memories", "query=kitten", "limit=1"))[0]["content"]
        == "Cats purr"
    )
