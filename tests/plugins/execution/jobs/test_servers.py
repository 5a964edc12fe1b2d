"""Jobs with real servers and processes."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.helpers.jobs import DAEMON, ENABLED, is_gone
from tests.helpers.waiting import HANG_SECONDS, eventually

WORKER = "import bethink, sys\nwith bethink.open(): print(flush=True); sys.stdin.read()"


@pytest.fixture
def configure(program):
    def configure(top="", settings=""):
        program.configure(f'embedder = "none"\n{top}\n{ENABLED}{settings}')

    configure()
    return configure


def server_pid(program):
    return program.json("status")["server"]["pid"]


def test_200_jobs_over_4_workers_each_run_once(program, configure, jobs_with):
    jobs = jobs_with("workers = 0")
    configure(settings="workers = 1")
    options = {"env": program.environment, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    workers = [
        subprocess.Popen([sys.executable, "-c", WORKER], cwd=program.project, **options)
        for _ in range(4)
    ]

    try:
        for worker in workers:
            worker.stdout.readline()
        ids = [
            jobs.queue(f"echo {number} >> ran; sleep 0.02", language="bash")
            for number in range(200)
        ]
        ended = [jobs.wait(id, timeoutSeconds=300) for id in ids]
    finally:
        for worker in workers:
            worker.communicate()

    assert sorted(map(int, (program.project / "ran").read_text().split())) == list(range(200))
    assert {(job["status"], job["attempts"]) for job in ended} == {("completed", 1)}
    assert len({job["worker"] for job in ended}) == 4


@pytest.mark.parametrize("with_its_supervisor", [False, True])
def test_killing_the_server_loses_no_job_and_leaves_no_process(
    program, configure, with_its_supervisor
):
    once = "import os, time\nif not os.path.exists('tried'):\n"
    once += "    open('tried', 'w')\n    time.sleep(600)"
    id = program.call("execution.queue", code=DAEMON + once)["id"]
    child = eventually(lambda: program.call("execution.output", id=id)["stdout"])
    job = psutil.Process(program.call("execution.status", id=id)["pid"])

    if with_its_supervisor:
        job.parent().suspend()
    for pid in (server_pid(program), *[job.ppid()] * with_its_supervisor):
        os.kill(pid, signal.SIGKILL)

    ended = program.call("execution.wait", id=id)
    assert (ended["status"], ended["attempts"]) == ("completed", 2)
    assert (is_gone(job.pid), is_gone(child)) == (True, True)


def test_a_job_whose_workers_keep_dying_is_given_up(program, configure):
    id = program.call("execution.queue", code="import time; time.sleep(600)")["id"]

    for attempt in range(1, 5):
        eventually(lambda n=attempt: program.call("execution.status", id=id)["attempts"] == n)
        os.kill(server_pid(program), signal.SIGKILL)

    ended = program.call("execution.wait", id=id)
    assert (ended["status"], ended["reason"]) == (
        "failed",
        "Its worker died or was stopped 4 times",
    )


def test_the_server_stays_up_for_its_jobs_and_no_longer(program, configure):
    configure(settings="workers = 1\n[plugins.server]\nidle_seconds = 1")
    for name in ("first", "second"):
        program.call("execution.queue", code=f"sleep 3; touch {name}", language="bash")

    eventually((program.project / "second").exists)
    eventually(lambda: "Shutting down: idle" in program.log)


def test_a_waiting_client_does_not_hold_up_a_stop(program, configure):
    id = program.call("execution.queue", code="import time; time.sleep(600)")["id"]
    pid = server_pid(program)
    program.spawn("call", "execution.wait", json.dumps({"id": id, "timeoutSeconds": 3600}))
    eventually(lambda: len(psutil.Process(pid).net_connections("unix")) > 4)

    program.run("stop")

    eventually(lambda: is_gone(pid))


@pytest.mark.parametrize("top", ["", "shared = false"])
def test_run_streams_the_output_and_ctrl_c_cancels(program, configure, top):
    configure(top)
    (program.project / "job.sh").write_bytes(b"echo $$\r\nsleep 600\r\n")

    # A test run in a shell's background would pass on that it ignores Ctrl-C.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    command = program.spawn("run", "job.sh")
    signal.signal(signal.SIGINT, before)

    pid = command.stdout.readline()
    command.send_signal(signal.SIGINT)

    assert (command.wait(), is_gone(pid)) == (1, True)
    assert program.json("jobs")["items"][0]["status"] == "cancelled"


def test_without_a_server_a_command_runs_only_its_own_job(program, configure):
    configure("shared = false")
    waiting = program.run("run", "-", "--detach", input="print(1)").stdout.strip()

    assert program.run("run", "-", input="print(2)").stdout == "2\n"
    assert program.call("execution.status", id=waiting)["attempts"] == 0


def test_a_secret_that_arrives_in_parts_costs_no_output(program, configure):
    parts = [
        "db postgres://app:hunter2",
        "@db/x\n-----BEGIN PRIVATE KEY-----\n",
        "A" * 64 + "\n99 rows\n",
    ]
    code = f"import time\nfor part in {parts}: print(part, end=''); time.sleep(1)"

    streamed = program.run("run", "-", input=code).stdout

    assert ("hunter2" in streamed, streamed.endswith("]\n99 rows\n")) == (False, True)


def test_the_commands(cli):
    cli.configure(f'embedder = "none"\n{ENABLED}')
    cli.serve()
    code = "import os\nprint('\\x1b[2J')\n"
    code += "open(os.environ['BETHINK_ARTIFACTS'] + '/a.txt', 'w').write('hi')\nexit('Broken')"

    done = cli.run("run", "-", input=code, code=1)
    id = cli.run("jobs").stdout.splitlines()[1].split()[0]

    assert done.stdout == cli.run("jobs", "output", id).stdout == "\\x1b[2J\n"
    for told in ("Broken", "a.txt (text/plain, 2 bytes)", "failed with exit code 1"):
        assert told in done.stderr
    assert cli.run("jobs", "fetch", id, "a.txt").stdout == "hi"
    assert "peakMemoryBytes" in cli.run("jobs", "show", id).stdout


def test_agents_get_tools_that_are_marked_destructive(program, configure):
    agent = program.raw_mcp().initialize()
    agent.send("tools/list", {})
    tools = {tool["name"]: tool["annotations"] for tool in agent.receive()["result"]["tools"]}

    id = agent.tool("run-code", code="print(6 * 7)").split()[-1]

    assert (
        json.loads(agent.tool("get-execution-output", id=id, waitSeconds=HANG_SECONDS))["stdout"]
        == "42\n"
    )
    for name in ("run-code", "cancel-execution"):
        assert (tools[name]["readOnlyHint"], tools[name]["destructiveHint"]) == (False, True)
