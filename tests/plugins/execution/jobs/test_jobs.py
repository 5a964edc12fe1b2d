import base64
import hashlib

import pytest

from bethink import ForbiddenError, InvalidInputError, NotFoundError, Storage
from bethink_plugins.execution.jobs.job_queue import JobQueue
from bethink_plugins.execution.jobs.priority import priority_of
from tests.helpers.waiting import eventually


def test_it_is_off_until_enabled(store):
    with pytest.raises(NotFoundError, match=r'enable = \["executions"\]'):
        store.call("execution.queue", {"code": "1"})


def test_a_job_and_its_record(jobs):
    (jobs.store.project / "own.py").write_text("WORD = 'caf\u00e9'", encoding="utf-8")
    parent = jobs.queue("pass")
    code = (
        "import os, own\nheld = bytearray(b'x') * 50_000_000\n"
        "print(own.WORD, os.getpid(), os.getcwd())\n" + "#" * 99
    )

    job = jobs.run(code, sessionId="s", parent=parent, tags=["x"])

    assert job["stdout"] == f"caf\u00e9 {job['pid']} {jobs.store.project}\n"
    assert (
        job.items()
        >= {
            "status": "completed",
            "exitCode": 0,
            "truncated": False,
            "codeHash": hashlib.sha256(code.encode()).hexdigest(),
            "preview": code[:100],
            "timeoutSeconds": 300,
            "attempts": 1,
            "sessionId": "s",
            "parent": parent,
            "tags": ["x"],
        }.items()
    )
    assert 50e6 < job["peakMemoryBytes"] < 100e6
    assert all(
        job[name] for name in ("cpuSeconds", "wallSeconds", "worker", "startedAt", "finishedAt")
    )


def test_a_failure_keeps_its_output_and_is_not_retried(jobs):
    job = jobs.run("echo before; printf 'bad \\377\\0' >&2; exit 3", language="bash")

    assert (job["status"], job["exitCode"], job["attempts"]) == ("failed", 3, 1)
    assert (job["stdout"], job["stderr"]) == ("before\n", "bad \ufffd\0")
    assert jobs.run("kill -SEGV $$", language="bash")["reason"] == "Command was killed by signal 11"


def test_a_configured_interpreter(jobs_with):
    jobs = jobs_with('interpreters = { lines = ["wc", "-l"], gone = ["no-such-program"] }')

    assert jobs.run("a\nb\n", language="lines")["stdout"].split()[0] == "2"
    with pytest.raises(InvalidInputError, match=r"no interpreter for pyton.*python"):
        jobs.queue("1", language="pyton")
    with pytest.raises(InvalidInputError, match="no-such-program is not installed"):
        jobs.queue("1", language="gone")


@pytest.mark.parametrize("fields", [{"priority": 11}, {"timeoutSeconds": 0}, {"code": ""}])
def test_bad_input(jobs, fields):
    with pytest.raises(InvalidInputError, match=next(iter(fields))):
        jobs.store.call("execution.queue", {"code": "1", **fields})


def test_it_needs_its_scope_and_stays_in_its_project(jobs):
    id = jobs.queue("1")

    with pytest.raises(ForbiddenError):
        jobs.store.as_caller(scopes=frozenset({"read", "write"})).call(
            "execution.queue", {"code": "1"}
        )
    for verb in (jobs.status, jobs.output, jobs.cancel):
        with pytest.raises(NotFoundError):
            verb(id, project="other")


def test_a_folder_that_has_gone_is_named(jobs):
    id, project = jobs.queue("1"), jobs.store.call("project.get")["id"]
    jobs.store.project.rmdir()

    assert "project: No such file" in jobs.wait(id, project=project)["reason"]


@pytest.mark.parametrize(
    ("code", "priority"),
    [
        ("x = 1", 7),
        ("x = 1" + " " * 95, 5),
        ("print(1)", 8),
        ("df.head()", 8),
        ("time.sleep(1)", 5),
        ("sleep 5; echo done", 6),
        ("while True: pass", 6),
        ("for i in range(1_000_000): pass", 6),
        ("for i in range(10): asleep = blueprint(i)", 7),
    ],
)
def test_the_derived_priority(code, priority):
    assert priority_of(code) == priority


def test_the_highest_priority_goes_first_then_the_oldest_and_none_starves(jobs_with, fake_clock):
    jobs = jobs_with("workers = 1")

    def queue(name, priority):
        return jobs.queue(f"echo {name} >> order", language="bash", priority=priority)

    queue("patient", 1)
    fake_clock.advance(minutes=10)
    last, *_ = queue("low", 1), queue("first", 5), queue("second", 5), queue("high", 10)
    eventually(lambda: jobs.store.run_task("execution.dispatch") or jobs.status(last)["finishedAt"])

    assert (jobs.store.project / "order").read_text().split() == [
        "patient",
        "high",
        "first",
        "second",
        "low",
    ]


def test_output_while_it_runs_and_cancelling(jobs_with):
    jobs = jobs_with("workers = 1")
    running, waiting = (
        jobs.queue("import time\nprint('so far', end='')\ntime.sleep(600)", priority=9),
        jobs.queue("open('ran', 'w')", priority=1),
    )

    eventually(lambda: jobs.output(running, waitSeconds=0.1)["stdout"] == "so far")
    assert jobs.wait(running, timeoutSeconds=0.1)["status"] == "running"

    assert [jobs.cancel(id)["status"] for id in (waiting, running)] == ["cancelled"] * 2
    assert jobs.output(running, stdoutFrom=3)["stdout"] == "far"
    assert jobs.cancel(running)["warnings"] == ["It had already ended, as cancelled"]
    assert not (jobs.store.project / "ran").exists()


def test_artifacts(jobs_with):
    jobs = jobs_with("artifact_mb = 1")
    script = (
        "cd $BETHINK_ARTIFACTS; printf '\\211PNG' > plot.png; mkdir d; echo a > d/t.csv; echo > odd"
    )
    job = jobs.run(
        f"{script}; ln -s /etc/hostname link; ln -s /etc dir; mkfifo pipe;"
        " head -c 2000000 /dev/zero > big",
        language="bash",
    )

    assert [tuple(artifact.values()) for artifact in job["artifacts"]] == [
        ("d/t.csv", 2, "text/csv"),
        ("odd", 1, "application/octet-stream"),
        ("plot.png", 4, "image/png"),
    ]
    assert len(job["warnings"]) == 3
    assert base64.b64decode(jobs.artifact(job["id"], name="plot.png")["data"]) == b"\x89PNG"
    with pytest.raises(NotFoundError):
        jobs.artifact(job["id"], name="../job.sh")


def test_outputs_are_deleted_after_a_week(jobs, fake_clock):
    id = jobs.run("echo hi; echo > $BETHINK_ARTIFACTS/a", language="bash")["id"]

    fake_clock.jump(days=365)
    for days, stdout, artifacts in [(6, "hi\n", 1), (1, "", 0)]:
        fake_clock.advance(days=days)
        jobs.store.run_task("execution.sweep")
        assert (jobs.output(id)["stdout"], len(jobs.output(id)["artifacts"])) == (stdout, artifacts)

    assert jobs.output(id)["warnings"] == ["Outputs are deleted after 7 days"]


def test_it_leaves_a_memory_and_no_secret(jobs):
    job = jobs.run("url = 'postgres://shop:hunter2@db/shop'\nprint('zebra', len(url), url)")

    [hit] = jobs.store.recall("zebra")

    assert job["stdout"].startswith("zebra 31 postgres://shop:[REDACTED")
    assert (hit.event_type, hit.metadata["execution"]) == ("command_run", job["id"])
    assert "hunter2" not in str(
        [job, hit, jobs.store.host.use(Storage).query("SELECT * FROM executions")]
    )


def test_recent_jobs(jobs):
    ids = [jobs.queue(f"x = {number}") for number in range(3)]
    jobs.cancel(ids[0])

    def listed(**request):
        return jobs.store.call("execution.list", request)

    first = listed(limit=2)
    assert [job["id"] for job in first["items"] + listed(cursor=first["next"])["items"]] == ids[
        ::-1
    ]
    assert [job["preview"] for job in listed(status="cancelled")["items"]] == ["x = 0"]


def test_a_worker_on_another_machine_is_given_up_after_its_lease(jobs, fake_clock):
    id, queue = jobs.queue("print('done')"), jobs.store.host.use(JobQueue)

    claim = queue.claim("another-home/1")
    fake_clock.advance(seconds=60)
    assert jobs.wait(id, timeoutSeconds=0.3)["attempts"] == 1
    fake_clock.advance(seconds=60)
    assert jobs.wait(id)["attempts"] == 2

    queue.finish(claim, "failed", None)
    assert jobs.wait(id)["status"] == "completed"
