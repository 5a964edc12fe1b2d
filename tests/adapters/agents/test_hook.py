"""The real `bethink-hook`."""

import fcntl
import json
import signal
import socket
import stat
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext

import apsw
import pytest

from bethink.home import Home
from bethink_adapters.agents.hook import allowed_seconds
from bethink_adapters.agents.server_client import server_runs
from bethink_support.agents.spool import DEADLINE_VARIABLE, MOST_EVENTS, Spool
from bethink_support.server import link
from tests.helpers.agents import (
    CART_MEMORY,
    ClaudeCode,
    Codex,
    GeminiCli,
    context_in,
    fix_the_cart,
    through_the_hook,
)
from tests.helpers.jobs import needs_bubblewrap
from tests.helpers.repositories import git, make_repository
from tests.helpers.waiting import HANG_SECONDS, eventually

KEY = "sk-ant-api03-" + "Zq7" * 12


def connected(program, kind=ClaudeCode, session="session-1"):
    return kind(through_the_hook(program), program.project, session)


def turns(program):
    page = program.call("memory.list", filters={"eventType": "turn"})
    return [memory["content"] for memory in page["items"]]


@pytest.fixture
def held_lock(program):
    """Makes the hook believe that a server runs."""
    program.home.mkdir(exist_ok=True)
    with (program.home / "server.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def test_what_one_session_learns_reaches_the_next(program, cli, agent_kind):
    cli.serve()
    make_repository(program.project)

    first = connected(program, agent_kind)
    first.start()
    fix_the_cart(first)
    first.end()

    assert "rounds half up" in connected(program, agent_kind, "session-2").start()
    assert turns(program) == [CART_MEMORY]
    assert git(program.project, "status", "--porcelain", "--ignored") == ""

    timeline = cli.run("sessions", "show", "session-1").stdout
    assert "failed: AssertionError: total 1999 != 2000" in timeline
    assert f"session-1  {agent_kind.name}" in cli.run("sessions").stdout
    assert "rounds half up" in cli.run("sessions", "resume", "session-1").stdout


def output_of(program, event, **fields):
    payload = {"session_id": "s", "cwd": str(program.project), "hook_event_name": event, **fields}
    return json.loads(program.hook("claude-code", json.dumps(payload)).stdout or "{}")


def test_the_user_is_told_of_a_new_rule_once_and_the_model_is_not(program, cli):
    cli.serve()
    connected(program).turn("Never use pip here, always uv.", "Understood.")

    of_a_subagent = output_of(program, "SubagentStart", agent_id="a")
    of_a_tool = output_of(program, "PostToolUse", tool_name="Read", tool_input={"file_path": "a"})
    first, second = (output_of(program, "SessionStart", session_id=id) for id in "12")

    [rule] = cli.call("rule.list")["items"]
    assert first["systemMessage"].endswith(f"bethink rule drop {rule['id']}")
    assert "rule drop" not in first["hookSpecificOutput"]["additionalContext"]
    assert not any("systemMessage" in each for each in (of_a_subagent, of_a_tool, second))


def test_the_user_is_told_once_that_a_folder_is_kept_apart(program, cli):
    cli.serve()
    cli.run("remember", "Prices are integer cents", "--project", program.project.name)

    first, second = (output_of(program, "SessionStart", session_id=id) for id in "12")

    assert (list(first), second) == (["systemMessage"], {})
    assert first["systemMessage"].startswith("This folder is kept apart from the project")


def test_a_subagent_gets_the_rules_and_starts_no_session(program, cli):
    cli.serve()
    cli.call("rule.add", content="Never use pip here")
    agent, spool = connected(program), Spool(program.home)
    agent.start()
    agent.prompt("Fix the cart. From now on, write commit messages in the imperative.")
    eventually(lambda: not spool.waiting())
    spool.note_failure("the disk was full")

    context = agent.hook("SubagentStart", agent_id="a")

    assert ("Never use pip" in context, "in the imperative" in context) == (True, True)
    assert "failing" not in context
    assert cli.run("sessions", "show", "session-1").stdout.count("  start  ") == 1
    assert "the disk was full" in connected(program, session="session-2").start()


@pytest.mark.parametrize("shared", [True, False])
def test_with_no_server_a_hook_sees_to_it_that_the_spool_is_emptied(program, shared):
    program.configure(f"shared = {str(shared).lower()}")
    agent = connected(program)
    agent.hooks_on = False
    agent.prompt("Which port?")
    agent.hooks_on = True

    agent.answer("7411")

    eventually(lambda: not Spool(program.home).waiting())
    # By its lock, as a server may empty the spool before it listens.
    assert server_runs(str(program.home)) == shared
    assert turns(program) == ["Asked: Which port?\nConcluded: 7411"]
    assert "7411" in connected(program, session="session-2").start()


@pytest.mark.usefixtures("held_lock")
def test_the_spool_is_private_holds_no_body_or_secret_and_is_capped(program):
    agent, spool = connected(program), Spool(program.home)
    agent.run(f"deploy --key {KEY}", "BODY OF THE FILE")

    [file] = (program.home / "spool").iterdir()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert json.loads(file.read_text())["text"] == "deploy --key [REDACTED API key]"
    assert "BODY" not in file.read_text()

    for number in range(MOST_EVENTS - 1):
        file.with_name(f"{number}.json").touch()

    agent.run("make")
    assert (len(spool.waiting()), "new ones are dropped" in spool.failure) == (MOST_EVENTS, True)

    agent.answer("A conclusion still has room")
    assert len(spool.waiting()) == MOST_EVENTS + 1


@pytest.mark.sqlite
def test_a_key_in_a_prompt_and_in_output_reaches_no_file(program, cli, agent_kind, tmp_path):
    cli.serve()
    agent = connected(program, agent_kind)
    agent.prompt(f"Try the key {KEY}")
    agent.run(f"curl -H 'x-api-key: {KEY}' api", f"error: {KEY} is revoked", code=22)
    agent.answer(f"{KEY} is revoked.")

    assert "[REDACTED API key] is revoked" in turns(program)[0]
    cli.run("import", agent.transcript)
    cli.run("export", program.home / "export.jsonl")
    cli.run("backup")

    files = [file for file in program.home.rglob("*") if file.is_file()]
    assert [file for file in files if b"Zq7Zq7" in file.read_bytes()] == []


def test_a_paused_capture_keeps_nothing_and_still_injects(program, cli):
    cli.serve()
    cli.run("remember", "Answer tersely", "--type", "user_preferences")
    cli.run("capture", "pause")
    agent = connected(program)

    assert "tersely" in agent.start()
    agent.turn("Where is the wombat?", "In the shed.")
    assert "paused" in cli.run("status").stdout
    agent.prompt("And the quokka?")

    cli.run("capture", "resume")
    agent.answer(
        "The quokka is in the garden, where it has been ever since the wombat took the shed."
    )
    agent.turn("Which port?", "7411")
    assert turns(program) == ["Asked: Which port?\nConcluded: 7411"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "not JSON",
        "[]",
        "[" * 100_000,
        '{"hook_event_name": "Stop"}',
        '{"hook_event_name": "SomethingNew", "session_id": "s"}',
        '{"hook_event_name": "PostToolUse", "session_id": "s", "tool_input": 5, "cwd": null}',
        '{"hook_event_name": "SessionStart", "session_id": "s", "cursor_version": "2"}',
    ],
    ids=lambda text: text[:40],
)
def test_useless_input_prints_and_stores_nothing(program, text):
    assert program.hook("claude-code", text).stdout == ""
    assert Spool(program.home).waiting() == []


def test_wrong_usage_still_exits_zero(program):
    done = program.hook("emacs", "{}")

    assert (done.stdout, done.stderr.startswith("Usage: ")) == ("", True)


@pytest.mark.parametrize("seconds", ["0.01", "not a number"])
def test_input_that_never_ends_is_given_up_on(program, monkeypatch, seconds):
    monkeypatch.setenv(DEADLINE_VARIABLE, seconds)
    command = [program.command + "-hook", "--agent", "codex"]

    with subprocess.Popen(command, env=program.environment, stdin=subprocess.PIPE) as hook:
        assert hook.wait(HANG_SECONDS) == 0


@pytest.mark.parametrize("value", ["", "soon", "0", "-1", "nan", "inf", "1e99"])
def test_a_deadline_that_makes_no_sense_is_ignored(monkeypatch, value):
    monkeypatch.setenv(DEADLINE_VARIABLE, value)

    assert allowed_seconds(0.45) == 0.45


@contextmanager
def silent_server(program):
    with socket.socket(socket.AF_UNIX) as silent:
        silent.bind(str(Home.find(path=program.home).socket_path()))
        silent.listen()
        silent.settimeout(HANG_SECONDS)
        yield silent


@pytest.mark.usefixtures("held_lock")
def test_a_server_that_accepts_and_never_answers_is_given_up_on(program):
    def deliver_and_run_out_of_time(name, payload):
        """The alarm goes off once the hook waits for the answer, however long that took."""
        command, started = [f"{program.command}-hook", "--agent", name], time.time()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

        with subprocess.Popen(command, env=program.environment, **pipes) as hook:
            with hook.stdin:
                json.dump(payload, hook.stdin)

            with silent.accept()[0] as connection, connection.makefile() as lines:
                _hello, call = json.loads(lines.readline()), json.loads(lines.readline())
                hook.send_signal(signal.SIGALRM)
                printed = hook.stdout.read()

        assert started <= call["request"]["until"] - HANG_SECONDS <= time.time()
        assert hook.returncode == 0
        return printed and context_in(printed, payload)

    with silent_server(program) as silent:
        agent = ClaudeCode(deliver_and_run_out_of_time, program.project)

        assert (agent.read("a.py"), agent.prompt("Which port?")) == ("", "")
        assert "did not answer in time" in agent.start()

    assert len(Spool(program.home).waiting()) == 3


@pytest.mark.usefixtures("held_lock")
def test_the_default_deadlines_end_the_wait_for_a_silent_server(program, monkeypatch):
    monkeypatch.delenv(DEADLINE_VARIABLE)

    with silent_server(program):
        agent = connected(program)
        assert (agent.read("a.py"), agent.prompt("Which port?")) == ("", "")


@pytest.mark.sqlite
def test_events_outlast_a_locked_store(program):
    program.run("recall", "anything")
    database = apsw.Connection(str(program.home / "bethink.db"))
    database.set_busy_timeout(HANG_SECONDS * 1000)

    database.execute("BEGIN IMMEDIATE")
    connected(program).turn("Which port?", "7411")
    database.close()

    assert eventually(lambda: turns(program)) == ["Asked: Which port?\nConcluded: 7411"]


@pytest.mark.sqlite
def test_a_home_that_cannot_be_written_is_reported_at_the_start(program):
    (program.project / "file").touch()
    program.extra_environment = {"BETHINK_HOME": str(program.project / "file/home")}
    agent = connected(program)

    assert agent.turn("Which port?", "7411") == ""
    assert "capture has been failing: an event could not be saved" in agent.start()


@needs_bubblewrap
def test_a_read_only_store_is_reported_and_blocks_nothing(program):
    program.run("remember", "Something")
    program.run("stop")
    read_only = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", program.home, program.home]
    event = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(program.project)}

    printed = subprocess.check_output(
        [*read_only, f"{program.command}-hook", "--agent", "claude-code"],
        input=json.dumps(event).encode(),
        env=program.environment,
        timeout=HANG_SECONDS,
    )

    assert b"capture has been failing" in printed


@pytest.mark.sqlite
def test_a_failure_is_shown_by_status_and_told_to_the_next_session(program):
    program.configure("storage = 'sqlit'")
    connected(program).turn("Which port?", "7411")
    eventually(lambda: "did you mean sqlite" in (Spool(program.home).failure or ""))
    eventually(lambda: not program.drains_in_the_background())

    program.configure("")
    assert "Capture has been failing" in program.run("status").stderr

    context = connected(program, session="session-2").start()
    assert ("capture has been failing" in context, "7411" in context) == (True, True)
    assert "failing" not in connected(program, session="session-3").start()
    assert program.run("status").stderr == ""


@pytest.mark.sqlite
def test_ten_thousand_memories_with_emoji_stay_under_the_cap(program):
    program.configure("embedder = 'none'")
    for batch in range(10):
        texts = [f"rule{batch}x{number} " + "🙂" * (7 * number % 900) for number in range(1000)]
        items = [{"eventType": "user_preferences", "content": text} for text in texts]
        program.call("memory.captureBatch", items=items)

    agent = connected(program)
    brief, on_prompt = agent.start(), agent.prompt("rule3x700 \ud83d")

    assert 3000 < len(brief.encode()) <= 4000
    assert ("rule3x700 🙂" in on_prompt, len(on_prompt.encode()) <= 2000) == (True, True)


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_any_locale_and_a_home_with_a_space_and_an_accent(new_program, tmp_path, encoding):
    program = new_program(tmp_path / "my café", tmp_path / "project")
    program.extra_environment = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": encoding}
    about = {"session_id": "s", "cwd": str(program.project)}

    for event in (
        {"hook_event_name": "UserPromptSubmit", "prompt": "Où est 記憶?"},
        {"hook_event_name": "Stop", "last_assistant_message": "Là 🙂"},
    ):
        program.hook("codex", json.dumps({**about, **event}, ensure_ascii=False))

    assert "> Asked: Où est 記憶?\n> Concluded: Là 🙂" in connected(program).start()


@pytest.mark.usefixtures("held_lock")
def test_a_capturing_hook_imports_nothing_heavy(program):
    program.extra_environment = {"PYTHONPROFILEIMPORTTIME": "1"}
    report = program.hook("codex", '{"hook_event_name": "Stop", "session_id": "s"}').stderr
    ours = report.partition("| site\n")[2]
    packages = {line.split("|")[-1].strip().partition(".")[0] for line in ours.splitlines()}

    assert packages - sys.stdlib_module_names == {"bethink", "bethink_adapters", "bethink_support"}
    assert packages.isdisjoint({"pathlib", "socket", "typing", "subprocess"})


NOTES_THE_IMPORTS = """
import sys
from bethink import hookimpl

@hookimpl
def bethink_transports(host):
    (host.home.path / "imported").write_text(" ".join(sys.modules))
"""


@pytest.mark.sqlite
def test_a_prompt_starts_the_server_and_neither_imports_anything_heavy_first(program):
    program.install_plugin("imports", NOTES_THE_IMPORTS)
    program.configure("enable = ['imports']")
    program.extra_environment["PYTHONPROFILEIMPORTTIME"] = "1"
    prompt = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "Fix the cart"}

    by_the_hook = program.hook("codex", json.dumps(prompt)).stderr
    by_the_server = (program.home / "imported").read_text().split()

    assert ("bethink_support.server.link" in by_the_hook, "msgspec" in by_the_hook) == (True, False)
    heavy = """
        numpy onnxruntime tokenizers huggingface_hub sqlite_vec ast_grep_py mcp litestar httpx
        prometheus_client ruamel tomlkit click rich textual bethink_adapters.cli
    """
    assert "apsw" in by_the_server
    assert set(heavy.split()).intersection(by_the_server) == set()


def test_a_relay_that_starts_the_server_lets_hooks_in_while_mcp_loads(cli, monkeypatch):
    home, greet, locks = Home.find(path=cli.home), link._greet, []

    def noting_the_lock(home, hello):
        if (found := greet(home, hello)) and hello["protocol"] == "mcp":
            with open(home.path / "start.lock") as lock:
                locks.append("free" if link.try_lock(lock.fileno()) else "held")
        return found

    def spawn(home):
        monkeypatch.setattr(link, "start_lock", nullcontext)  # `serve` would wait for it
        cli.serve()

    monkeypatch.setattr(link, "_greet", noting_the_lock)
    monkeypatch.setattr(link, "_spawn", spawn)
    link.connect(home, "mcp").socket.close()

    assert locks == ["free"]


@pytest.mark.parametrize("kind", [ClaudeCode, Codex, GeminiCli], ids=lambda kind: kind.name)
def test_mcp_calls_are_credited_to_their_session(program, cli, kind):
    cli.serve()
    client = program.raw_mcp().initialize()

    for session in ("before-clear", "after-clear"):
        agent = connected(program, kind, session)
        agent.start()

        for tool, arguments in (
            ("capture-memory", {"eventType": "note", "content": f"Learned {session}"}),
            ("retrieve-memories", {"query": session}),
        ):
            call, meta = {"tool_input": arguments}, {}
            if kind is ClaudeCode:
                meta = {"claudecode/toolUseId": (id := f"toolu-{session}-{tool}")}
                agent.hook("PreToolUse", tool_name=f"mcp__bethink__{tool}", tool_use_id=id, **call)
            elif kind is GeminiCli:
                agent.hook("BeforeTool", tool_name=f"mcp_bethink_{tool}", **call)
            else:
                meta = {"sessionId": session}
                eventually(lambda: not Spool(program.home).waiting())

            client.send("tools/call", {"name": tool, "arguments": arguments, "_meta": meta})
            assert not client.receive()["result"].get("isError")

        [memory] = cli.call("memory.list", filters={"sessionId": session})["items"]
        counters = cli.call("session.get", id=session)["counters"]
        assert memory["content"] == f"Learned {session}"
        assert (counters["memoryReads"], counters["memoryWrites"]) == (1, 1)

    assert client.tool("build-context", query="learned").startswith("## Relevant Context")
