import socket

import pytest

from bethink import InvalidInputError
from tests.helpers.jobs import DAEMON, is_gone, needs_bubblewrap, skip_time_of_commands
from tests.helpers.waiting import eventually


def test_a_busy_loop(jobs):
    ignoring = "import signal\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\n"
    job = jobs.run(f"{ignoring}while True: pass", timeoutSeconds=0.5)

    assert (job["status"], job["reason"]) == ("timeout", "Command timed out after 500ms")
    assert is_gone(job["pid"])


@pytest.mark.parametrize(
    "code",
    [
        # It waits before it passes 1 GB, so that a busy machine has time to notice it.
        "import time\nh = [b'x' * 10**7 for _ in range(50)]\ntime.sleep(60)\nh += [b'x' * 10**9]",
        "held = b'x' * 110 * 2**20",
        "import os, time\nos.fork(); os.fork()\nheld = b'x' * 40 * 10**6\ntime.sleep(600)",
    ],
    ids=["growing", "for a moment", "spread over processes"],
)
def test_a_memory_hog(jobs_with, code):
    job = jobs_with("memory_mb = 100").run(code)

    assert (job["status"], job["reason"]) == ("failed", "Command exceeded memory limit")
    assert job["peakMemoryBytes"] < 10**9


def test_pages_that_forks_share_count_once(jobs_with):
    code = "import os, time\nheld = b'x' * 50 * 10**6\nos.fork(); os.fork()\ntime.sleep(0.5)"

    assert jobs_with("memory_mb = 100").run(code)["status"] == "completed"


@pytest.mark.parametrize("way", ["completed", "timeout", "cancelled", "shutdown"])
def test_a_child_does_not_outlive_its_job(jobs, jobs_with, monkeypatch, way):
    code = DAEMON + "import time; time.sleep(600)" * (way != "completed")
    id = jobs.queue(code, timeoutSeconds=600)
    child = eventually(lambda: jobs.output(id, waitSeconds=0.1)["stdout"])

    if way == "timeout":
        skip_time_of_commands(monkeypatch, 600)

    if way == "shutdown":
        jobs.store.close()
        assert jobs_with().status(id)["status"] == "queued"
    else:
        assert (jobs.cancel if way == "cancelled" else jobs.wait)(id)["status"] == way

    assert is_gone(child)


def test_a_job_that_kills_its_supervisor(jobs):
    code = "setsid sleep 600 & echo $!; until [ -e go ]; do sleep 0.02; done; kill -9 $PPID"
    id = jobs.queue(f"{code}; sleep 600", language="bash")
    eventually(lambda: jobs.output(id, waitSeconds=0.1)["stdout"] and jobs.status(id)["pid"])
    (jobs.store.project / "go").touch()

    job = jobs.wait(id) | jobs.output(id)

    assert (job["status"], is_gone(job["stdout"]), is_gone(job["pid"])) == ("failed", True, True)


def test_a_flood_of_output(jobs_with, monkeypatch):
    jobs = jobs_with("output_bytes = 1000")

    ending = jobs.run("yes | head -c 50000000; echo end >&2", language="bash")
    id = jobs.queue("yes >&2", language="bash", timeoutSeconds=600)
    eventually(lambda: jobs.output(id, waitSeconds=0.1)["truncated"])
    skip_time_of_commands(monkeypatch, 600)
    endless = jobs.wait(id) | jobs.output(id)

    assert [ending[name] for name in ("status", "stdout", "stderr", "truncated")] == [
        "completed",
        "y\n" * 500,
        "end\n",
        True,
    ]
    assert (endless["status"], len(endless["stderr"]), endless["truncated"]) == (
        "timeout",
        1000,
        True,
    )


def test_only_allowed_variables_and_no_descriptors_reach_it(jobs_with, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "secret")
    monkeypatch.setenv("WANTED", "yes")
    jobs = jobs_with('environment = ["WANTED"]')

    job = jobs.run(
        "import os, sys\nprint(*os.environ)\n"
        "print(len(os.listdir('/dev/fd')), repr(sys.stdin.read()))"
    )

    names, rest = job["stdout"].splitlines()
    own = {"BETHINK_ARTIFACTS", "BETHINK_RUN", "TMPDIR", "PYTHONPATH", "LC_CTYPE"}
    own |= {"BETHINK_HOME", "BETHINK_CONFIG"}
    assert (set(names.split()) - own, rest) == ({"WANTED"}, "4 ''")


PRYING = """
import os, socket, sys
for attempt in (
    lambda: open("inside", "w"),
    lambda: open(os.environ["BETHINK_ARTIFACTS"] + "/a", "w"),
    lambda: open("../outside", "w"),
    lambda: open("../home/config.toml"),
    lambda: socket.create_connection(("127.0.0.1", PORT)),
):
    try:
        attempt()
        print("done")
    except OSError:
        print("denied")
"""


@needs_bubblewrap
def test_the_sandbox(jobs):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = PRYING.replace("PORT", str(server.getsockname()[1]))
        confined, free = (jobs.run(code, sandbox=asked) for asked in (True, False))

    assert confined["stdout"].split() == ["done"] * 2 + ["denied"] * 3
    assert (free["stdout"].split(), len(confined["artifacts"])) == (["done"] * 5, 1)


@needs_bubblewrap
def test_the_limits_hold_in_the_sandbox(jobs_with):
    jobs = jobs_with("sandbox = true\nmemory_mb = 100")

    assert jobs.run("while True: pass", timeoutSeconds=0.5)["status"] == "timeout"
    assert "memory" in jobs.run("import time\nheld = b'x' * 2 * 10**8\ntime.sleep(600)")["reason"]
    assert jobs.run("raise SystemExit(3)")["exitCode"] == 3


@needs_bubblewrap
def test_without_bubblewrap_a_sandbox_is_refused(jobs, monkeypatch):
    queued = jobs.queue("open('ran', 'w')", sandbox=True)
    monkeypatch.setenv("PATH", "")

    with pytest.raises(InvalidInputError, match="bubblewrap"):
        jobs.queue("1", sandbox=True)
    assert "bubblewrap" in jobs.wait(queued)["reason"]
    assert not (jobs.store.project / "ran").exists()
