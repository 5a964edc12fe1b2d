import json
import re

import pytest

from bethink.version import VERSION


def test_the_everyday_commands(cli):
    id = cli.run("remember", "Prices are integer cents", "--tag", "money").stdout.strip()
    cli.run("remember", "-", "--type", "fix", "--key", "force", input="Never push with --force")
    similar = cli.run("remember", "Prices are integer pence")

    assert f"Similar to {id}" in similar.stderr
    assert "Never push" in cli.run("recall", "--limit", "1", "--", "--force").stdout
    assert [hit["id"] for hit in cli.json("recall", "cost", "--tag", "money")["items"]] == [id]
    assert "Prices are integer cents" in cli.run("show", id).stdout
    assert cli.json("show", "force")["eventType"] == "fix"

    assert cli.run("forget", id).stdout == ""
    assert f"Memory not found in this project: {id}" in cli.run("show", id, code=1).stderr


def test_recall_explains_a_score_when_asked(cli):
    cli.run("remember", "Prices are integer cents")

    explained = cli.run("recall", "integer prices", "--explain").stdout

    assert re.search(r"(?m)^ += .*\bkeywords \+0\.\d{3}", explained)
    assert "keywords" not in cli.run("recall", "integer prices").stdout


def test_stored_text_cannot_drive_the_terminal(cli):
    text = "\x1b]0;title\x07 [bold]red\x9b31m\rover"
    id = cli.run("remember", text).stdout.strip()

    for command in (["show", id], ["recall", "title"]):
        assert r"\x1b]0;title\x07 [bold]red\x9b31m\rover" in cli.run(*command).stdout
    assert "\x9b" not in cli.run("show", id, "--json").stdout
    assert cli.json("show", id)["content"] == text


def test_call_takes_json_from_an_argument_or_stdin(cli):
    cli.run("call", "memory.capture", "-", input='{"eventType": "note", "content": "é"}')

    assert cli.call("memory.list", limit=1)["items"][0]["content"] == "é"
    assert "not valid JSON" in cli.run("call", "memory.list", "{oops", code=1).stderr
    assert "deeper than 64" in cli.run("call", "memory.list", "[" * 9000, code=1).stderr
    assert "eventType is required" in cli.run("call", "memory.capture", code=1).stderr


def test_exit_codes_tell_usage_from_failure(cli):
    assert cli.run("--version").stdout == f"bethink {VERSION}\n"
    assert cli.run("remember", code=2).stdout == ""
    assert cli.run("remember", " ", code=1).stdout == ""


def test_status_starts_no_server(program):
    status = program.json("status")

    assert (status["server"], status["pendingEmbeddings"], status["pendingEvents"]) == (None, 0, 0)
    assert "No server is running" in program.run("stop").stderr

    program.run("remember", "Hello")
    assert program.json("status")["server"]["pid"] == program.server_pid()


def test_export_writes_a_file_or_stdout(cli):
    cli.run("remember", "Hello")
    cli.run("export", "out.jsonl")
    lines = (cli.project / "out.jsonl").read_text().splitlines()

    assert [json.loads(line)["type"] for line in lines] == ["header", "project", "memory", "end"]
    assert cli.run("export", "-").stdout.splitlines()[1:] == lines[1:]


@pytest.mark.sqlite
def test_config_is_written_shown_and_checked(cli):
    file = cli.home / "config.toml"
    cli.run("config", "init")
    cli.run("config", "set", "plugins.server.idle_seconds", "5")
    cli.run("config", "set", "ranker", "weighted")
    good = file.read_text()

    assert good.startswith("# Every key is optional")
    assert cli.json("config")["plugins"]["server"] == {"idle_seconds": 5}
    assert 'ranker = "weighted"' in cli.run("config", "show").stdout
    assert cli.run("config", "path").stdout.strip() == str(file)
    assert "is valid" in cli.run("config", "check").stdout

    assert "did you mean shared?" in cli.run("config", "set", "shard", "true", code=1).stderr
    assert "exists" in cli.run("config", "init", code=1).stderr
    assert file.read_text() == good


def test_no_config_is_read_from_a_project(program):
    for name in ("config.toml", "bethink.toml", "bethink_adapters.py"):
        (program.project / name).write_text("this would fail if it were read")

    program.run("remember", "Hello")
    assert program.server_pid()


@pytest.mark.parametrize("command", [["remember", "x"], ["mcp"], ["serve"], ["config", "check"]])
def test_a_plugin_is_imported_only_when_enabled_and_named_when_it_fails(program, command):
    program.install_plugin("broken", "raise ImportError('no such library')")
    listed = {plugin["name"]: plugin["active"] for plugin in program.json("plugins")["items"]}
    assert (listed["broken"], listed["memory"]) == (False, True)
    program.run("config", "check")

    program.configure('enable = ["broken"]')

    expected = "The plugin broken failed to load: ImportError: no such library"
    assert expected in program.run(*command, code=1).stderr


@pytest.mark.sqlite
def test_the_demo_finds_by_meaning_and_leaves_the_home_alone(cli):
    output = cli.run("demo").stdout

    assert re.search(r"<bethink-rules>.*- Never use pip here, always uv.*rule drop", output, re.S)
    assert "? how do we represent money?\n    Prices are integer cents" in output
    assert "? gateway timeout\n    The payment gateway times out after 60" in output
    assert re.search(r"\[fresh\].*\[STALE: File content mismatch.*\+ +i.cents / 100", output, re.S)
    assert "hunter2" not in output
    assert not cli.home.exists()


@pytest.mark.sqlite
def test_a_setting_is_added_among_dotted_keys(cli):
    cli.configure("plugins.memory.chunk_tokens = 99\nplugins.memory.chunk_overlap = 9\n")

    cli.run("config", "set", "plugins.server.idle_seconds", "5")

    plugins = cli.json("config")["plugins"]
    assert (plugins["server"]["idle_seconds"], plugins["memory"]["chunk_overlap"]) == (5, 9)
