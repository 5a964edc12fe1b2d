"""The code changes under a running server, and keeps its version."""

import json
import shutil
from pathlib import Path

import bethink
from tests.helpers.processes import is_running
from tests.helpers.waiting import eventually

KEYWORDS_ONLY = 'embedder = "none"'


def install(folder):
    """The core, which the program then takes in place of the checkout's."""
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(Path(bethink.__file__).parent, folder / "bethink")
    return {"PYTHONPATH": str(folder)}


def edit(file):
    file.write_text(f"{file.read_text()}\n# edited\n")


def server_after_a_command(program):
    program.run("recall", "cats")
    return program.server_pid()


def test_a_reinstall_or_an_edit_replaces_the_server(program, tmp_path):
    program.configure(KEYWORDS_ONLY)
    program.extra_environment = install(tmp_path / "site")
    program.run("remember", "Cats purr when they are content")
    first = program.server_pid()

    install(tmp_path / "site")
    prompt = {"hook_event_name": "UserPromptSubmit", "prompt": "When do cats purr?"}
    payload = {**prompt, "session_id": "s", "cwd": str(program.project)}
    assert "Cats purr" in program.hook("claude-code", json.dumps(payload)).stdout
    assert (second := program.server_pid()) not in (None, first)

    edit(tmp_path / "site/bethink/dispatch.py")
    third = server_after_a_command(program)
    assert third not in (None, second)
    assert server_after_a_command(program) == third

    # With no client to tell it, as when only an MCP session is open.
    edit(tmp_path / "site/bethink/dispatch.py")
    eventually(lambda: not is_running(third))


def test_of_two_installations_the_later_one_keeps_the_server(program, tmp_path):
    program.configure(KEYWORDS_ONLY)
    first = server_after_a_command(program)

    program.extra_environment = install(tmp_path / "site")
    assert (second := server_after_a_command(program)) not in (None, first)

    program.extra_environment = {}
    assert server_after_a_command(program) == second
