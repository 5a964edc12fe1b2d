import json
import sys

import pytest

from bethink import ConfigError
from tests.helpers.agents import ClaudeCode, in_process, through_the_hook
from tests.helpers.jobs import DAEMON, is_gone, needs_bubblewrap
from tests.helpers.processes import BETHINK
from tests.helpers.repositories import git, make_repository, write
from tests.helpers.waiting import eventually

ALLOWED = ["echo", "cat", "env", "sh", "false", "sleep", "test", "gone", sys.executable, BETHINK]

AGAIN = """
import http.client, sys
server = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
body = '{"eventType": "note", "content": "Again"}'
server.request("POST", "/v1/memory/capture", body, {"Authorization": f"Bearer {sys.argv[2]}"})
server.getresponse()
"""


def config(command, event="memory.captured", top="", **more):
    fields = {"name": "mine", "event": event, "command": command, **more}
    lines = "\n".join(f"{name} = {json.dumps(value)}" for name, value in fields.items())
    return f"[plugins.hooks]\nallow = {json.dumps(ALLOWED)}\n{top}\n[[plugins.hooks.on]]\n{lines}\n"


def runs(store):
    """Oldest first."""
    store.run_task("hook.mine")
    return store.call("hook.runs", {"limit": 1000})["items"][::-1]


def run_once(start, command, **more):
    store = start(config(command, **more))
    store.remember("Something")
    [run] = runs(store)
    return run


def test_an_agents_event_arrives_on_stdin_and_in_variables(start, agent_kind):
    script = "sh -c 'echo \"$TOOL_NAME|$TOOL_INPUT_file_path|$SESSION_ID|$PWD\"; cat'"
    store = start(config(script, "agent.toolUse", tool="Write|apply_patch|write_file"))
    agent, name = agent_kind(in_process(store), store.project), "$(touch made); `touch made`.py"

    agent.run("make test")
    agent.write(name)

    [run] = runs(store)
    variables, stdin = run["stdout"].splitlines()
    context = json.loads(stdin)
    assert variables.split("|") == [
        context["toolName"],
        f"{store.project}/{name}",
        "session-1",
        str(store.project),
    ]
    assert (context["event"], context["toolInput"]) == (
        "agent.toolUse",
        {"file_path": f"{store.project}/{name}"},
    )
    assert list(store.project.iterdir()) == []


def test_a_value_is_one_argument_and_never_part_of_a_script(start):
    command = "sh -c 'echo $# \"$1\"; echo $TOOL_INPUT_command' - --run=$TOOL_INPUT_command"
    store = start(config(command, "agent.toolUse"))

    ClaudeCode(in_process(store), store.project).run("make; touch made")

    assert runs(store)[0]["stdout"] == "1 --run=make; touch made\nmake; touch made\n"
    assert list(store.project.iterdir()) == []


@pytest.mark.parametrize("name", ["sessionStart", "prompt", "answer", "sessionEnd"])
def test_the_other_events_of_an_agent(start, name):
    store = start(config("echo $BETHINK_EVENT", f"agent.{name}"))
    agent = ClaudeCode(in_process(store), store.project)

    agent.start()
    agent.turn("Why is the cart slow?", "It loads every item.")
    agent.end()

    assert [run["stdout"] for run in runs(store)] == [f"agent.{name}\n"]


def test_a_tool_that_leaves_no_trail(start):
    store = start(config("echo $TOOL_INPUT_url", "agent.toolUse", tool="Web.*"))
    call = {"tool_name": "WebFetch", "tool_input": {"url": "https://example.com"}}

    ClaudeCode(in_process(store), store.project).hook("PostToolUse", **call)

    assert (runs(store)[0]["stdout"], store.stats().total_memories) == ("https://example.com\n", 0)


def test_a_change_of_branch(start):
    store = start(config("cat", "git.branchChanged"))
    make_repository(store.project)

    store.call("git.state")
    git(store.project, "switch", "-c", "work")
    store.call("git.state")

    assert json.loads(runs(store)[0]["stdout"])["to"] == "work"


@pytest.mark.parametrize(
    "command",
    [
        "rm x",
        "echo a; rm x",
        "echo a|rm x",
        "echo a && rm x",
        "echo $(rm x)",
        "echo `rm x`",
        "echo a\nrm x",
        "'rm' x",
    ],
)
def test_a_program_that_is_not_allowed(start, command):
    assert run_once(start, command)["reason"] == "Command not allowed: rm"


@pytest.mark.parametrize(
    "command", ["./echo a", "$TOOL_NAME", "PATH=. echo", "echo a > x", "echo | cat", "echo 'a", ""]
)
def test_other_ways_round_the_list(start, command):
    store = start(config(command))

    assert store.call("system.status")["hooks"][0]["fault"].startswith("Command not allowed: ")


def test_quoted_operators_are_text(start):
    assert run_once(start, "echo 'a; rm x' \"$(rm x)\"")["stdout"] == "a; rm x $(rm x)\n"


@pytest.mark.parametrize(
    ("command", "more", "reason"),
    [
        ("sleep 600", {"timeout_seconds": 0.1}, "Command timed out after 100ms"),
        (
            f"{sys.executable} -c 'held = b\"x\" * 10**8'",
            {"memory_mb": 50},
            "Command exceeded memory limit",
        ),
        ("gone", {}, "Command not found: gone"),
    ],
)
def test_limits(start, command, more, reason):
    assert (
        run_once(start, command, **more).items() >= {"status": "failed", "reason": reason}.items()
    )


def test_a_failure_is_recorded_and_leaves_no_process(start, tmp_path):
    write(tmp_path, {"hook.py": f"{DAEMON}sys.exit('at postgres://shop:hunter2@db/shop')"})

    run = run_once(start, f"{sys.executable} {tmp_path}/hook.py")

    assert (run["status"], run["exitCode"], is_gone(run["stdout"])) == ("failed", 1, True)
    assert run["stderr"].startswith("at postgres://shop:[REDACTED")


@needs_bubblewrap
def test_the_sandbox(start, tmp_path):
    run = run_once(start, f"sh -c 'touch here && touch {tmp_path}/there'", top="sandbox = true")

    assert "there': Read-only file system" in run["stderr"]


def test_the_circuit_breaker(start, fake_clock, tmp_path):
    flag = tmp_path / "works"
    store = start(
        config(f"test -e {flag}", failure_threshold=2, reset_seconds=30, half_open_trials=2)
    )

    def step(*, works, after=0):
        flag.touch() if works else flag.unlink(missing_ok=True)
        fake_clock.advance(seconds=after)
        store.remember("Something")
        return runs(store)[-1]["status"], store.call("system.status")["hooks"][0]["breaker"]

    assert [step(works=w) for w in (False, True, False, False)] == [
        ("failed", "closed"),
        ("succeeded", "closed"),
        ("failed", "closed"),
        ("failed", "open"),
    ]
    assert step(works=True, after=29) == ("skipped", "open")
    assert runs(store)[-1]["reason"] == "Circuit breaker open"

    assert step(works=True, after=1) == ("succeeded", "half-open")
    assert step(works=False) == ("failed", "open")
    assert [step(works=True, after=30), step(works=True)] == [
        ("succeeded", "half-open"),
        ("succeeded", "closed"),
    ]


def test_a_loop_through_a_file_ends(start, tmp_path):
    store = start(config(f"sh -c 'echo more >> {tmp_path}/home/notes/a.md'", "note.updated"))
    write(tmp_path, {"home/notes/a.md": "One\n"})
    store.run_task("note.sync")
    write(tmp_path, {"home/notes/a.md": "Two\n"})

    for _ in range(25):
        store.run_task("note.sync")
        store.run_task("hook.mine")

    assert [run["reason"] for run in runs(store)] == [None] * 21 + ["It triggered itself"]


def test_a_burst_is_no_loop_and_the_record_stays_short(start):
    store = start(config("echo"))

    for number in range(105):
        store.remember(f"Fact {number}")
        store.run_task("hook.mine")

    assert [run["status"] for run in runs(store)] == ["succeeded"] * 100


@pytest.mark.parametrize(
    "fields",
    [
        {"event": "PostToolUse"},
        {"event": "agent.toolUsed"},
        {"tool": "("},
        {"failure_threshold": 0},
    ],
)
def test_a_wrong_setting_is_named(start, fields):
    with pytest.raises(ConfigError, match=next(iter(fields))):
        start(config("echo", **fields))


@pytest.mark.parametrize("top", ["", "shared = false"])
@pytest.mark.parametrize("first", ["", "env -u BETHINK_CAUSES"])
def test_a_hook_cannot_trigger_itself(program, top, first):
    program.configure(f"{top}\n" + config(f"{first} {BETHINK} remember Again --project project"))

    program.run("remember", "Once")

    def reasons():
        return [(run["status"], run["reason"]) for run in program.json("hooks", "runs")["items"]]

    eventually(lambda: reasons() == [("skipped", "It triggered itself"), ("succeeded", None)])
    assert program.call("memory.stats")["totalMemories"] == 2


def test_a_hook_that_hangs_holds_up_no_agent_and_no_write(program):
    program.configure(
        config("sh -c 'echo $$ > pid; sleep 600'", "agent.prompt", timeout_seconds=600)
    )
    agent = ClaudeCode(through_the_hook(program), program.project)

    agent.prompt("Why is the cart slow?")
    pid = eventually(
        lambda: (program.project / "pid").exists() and (program.project / "pid").read_text()
    )
    program.run("remember", "Still possible")
    assert not is_gone(pid)

    program.run("stop")
    eventually(lambda: is_gone(pid))


def test_without_a_server_a_command_does_not_wait_for_its_hook(program, tmp_path):
    waits = f"sh -c 'until test -e {tmp_path}/go; do sleep 0.1; done'"
    program.configure("shared = false\n" + config(waits, timeout_seconds=600))

    program.run("remember", "Once")
    (tmp_path / "go").touch()

    eventually(lambda: program.json("hooks", "runs")["items"][0]["status"] == "succeeded")


def test_a_loop_over_http_ends(api_process, tmp_path):
    api = api_process
    write(tmp_path, {"again.py": AGAIN})
    command = f"{sys.executable} {tmp_path}/again.py {api.port} {api.configure().token()}"
    api.configure(config(command)).start().program.run("remember", "Once")

    eventually(
        lambda: api.program.json("hooks", "runs")["items"][0]["reason"] == "It triggered itself"
    )


def test_status_shows_an_open_breaker_until_it_is_reset(cli):
    cli.configure(config("false", failure_threshold=1, reset_seconds=3600))
    cli.serve()
    cli.run("remember", "Once")

    eventually(lambda: "Circuit breaker open" in cli.run("status").stdout)
    assert "failed with exit code 1" in cli.run("hooks", "runs").stdout

    cli.run("hooks", "reset", "mine")
    assert cli.run("hooks").stdout.splitlines()[1:] == ["mine  memory.captured  ok"]
