import shutil
import subprocess

import pytest

from tests.helpers.repositories import write
from tests.helpers.waiting import eventually


def indexed_paths(program):
    """From another folder, where a read cannot bring the index up to date itself."""
    project, program.project = program.project, program.project.parent
    try:
        return {file["path"] for file in program.call("project.files", project="project")["items"]}
    finally:
        program.project = project


def assert_kept_current(program, method):
    write(program.project, {"a.py": "", "src/b.py": "", "lib/c.py": ""})
    program.run("index")
    eventually(lambda: program.call("project.summary")["keptCurrentBy"] == method)

    for files, expected in [
        ({"src/new/deep/d.py": "", "lib/c.py": None}, {"a.py", "src/b.py", "src/new/deep/d.py"}),
        ({"src/new/deep/e.py": "", ".gitignore": "[abd].py\n"}, {"src/new/deep/e.py"}),
    ]:
        write(program.project, files)
        eventually(lambda expected=expected: indexed_paths(program) == expected)

    # A folder that is made anew under its old name needs a new watch.
    shutil.rmtree(program.project / "src")
    for name in ("f", "g"):
        write(program.project, {f"src/new/deep/{name}.py": ""})
        eventually(lambda name=name: f"src/new/deep/{name}.py" in indexed_paths(program))


def test_the_server_watches_an_indexed_project(program):
    assert_kept_current(program, "watching")

    assert "WARNING" not in program.log


def test_it_rescans_when_the_system_runs_out_of_watches(program):
    few_watches = [
        "unshare",
        "-Ur",
        "sh",
        "-ec",
        'echo 1 > /proc/sys/user/max_inotify_watches; exec "$@"',
        "-",
    ]
    if not shutil.which("unshare") or subprocess.run([*few_watches, "true"]).returncode:
        pytest.skip("needs Linux's user namespaces")

    program.spawn("serve", through=few_watches)
    eventually(lambda: program.json("status")["server"])

    assert_kept_current(program, "rescans")
    assert program.log.count("so it is rescanned instead") == 1
