"""`bethink share`, `unshare`, and a check in CI."""

import shutil

from tests.helpers.code import edit
from tests.helpers.repositories import commit_files, git, write
from tests.helpers.sharing import CENTS, FOLDER, TOTAL, start_team


def test_a_fresh_shallow_clone_is_checked_with_no_server_model_or_index(cli, new_program, tmp_path):
    start_team(tmp_path / "origin.git", cli.project)
    id = cli.run("remember", CENTS, "--type", "decision", "--file", TOTAL).stdout.strip()
    assert id in cli.run("share").stdout
    path = cli.run("share", id[-10:]).stdout.strip()
    commit_files(cli.project, {})

    git(tmp_path, "clone", "--depth=1", cli.project.as_uri(), "ci")
    ci = new_program(tmp_path / "ci-home", tmp_path / "ci")
    # Any download would fail at once, and leave a folder.
    ci.extra_environment = {"HF_HUB_CACHE": str(tmp_path / "models"), "HF_HUB_OFFLINE": "1"}
    assert "0 stale of 1 anchored memory" in ci.run("check", "--exit-code").stderr

    edit(ci.project, "src/cart.py", "item.cents for", "item.cents + 1 for")
    printed = ci.run("check", "--exit-code", code=1).stdout

    assert printed.splitlines() == [
        f"{path}  changed",
        f"    > {CENTS}",
        f"    ! src/cart.py:12: File content mismatch: {TOTAL}",
    ]
    assert ci.server_pid() is None
    assert not (tmp_path / "models").exists()
    assert "model" not in ci.log
    assert git(ci.project, "status", "--porcelain") == "M src/cart.py"

    assert f"You keep it as {id}" in cli.run("unshare", path).stderr


def test_annotations_name_the_line_and_let_no_text_be_a_command(cli, tmp_path):
    start_team(tmp_path / "origin.git", cli.project)
    text = "100% sure\n::set-output name=x::y"
    write(cli.project, {f"{FOLDER}/a,b.md": f"---\nanchors: [src/cart.py, src]\n---\n{text}"})
    cli.run("confirm", "a,b")
    shutil.rmtree(cli.project / "src")
    write(cli.project, {f"{FOLDER}/bad.md": ">>>>>>> main"})

    gone, _, unreadable = cli.run("check", "--format", "github").stdout.splitlines()

    assert gone.startswith(f"::error file={FOLDER}/a%2Cb.md,line=3,title=Stale memory::File not")
    assert "%0A> 100%25 sure%0A> ::set-output" in gone
    assert unreadable.startswith(f"::error file={FOLDER}/bad.md,line=1,")
    assert "\n    > ::set-output" in cli.run("check").stdout


def test_an_unreadable_file_fails_the_check_and_is_named_in_status(cli):
    write(cli.project, {f"{FOLDER}/bad.md": "<<<<<<< HEAD\n", f"{FOLDER}/good.md": CENTS})

    assert "bad.md: line 1 is a conflict" in cli.run("check", "--exit-code", code=1).stdout
    status = cli.run("status")
    assert "bad.md: line 1 is a conflict" in status.stderr
    assert ["shared", "memories", "1"] in map(str.split, status.stdout.splitlines())


def test_an_unknown_id_and_a_plugin_that_is_off_are_told_apart(cli):
    assert "Memory not found" in cli.run("share", "nothing", code=1).stderr

    cli.configure('disable = ["sharing"]')
    assert "The plugin sharing is off" in cli.run("share", "nothing", code=1).stderr


def test_a_turns_decision_is_shared_in_given_words_and_edited_in_its_file(cli):
    turn = cli.call("memory.capture", eventType="turn", content="Asked: floats?", origin="hook")
    path = cli.run("share", turn["id"], "--as", CENTS).stdout.strip()

    cli.extra_environment = {"VISUAL": "sed -i s/floats/decimals/"}
    assert f"Updated {path}" in cli.run("edit", path).stderr

    text = (cli.project / path).read_text()
    assert "type: decision" in text
    assert text.endswith("\nPrices are integer cents, never decimals\n")
