"""`bethink list`, `mute`, `unmute` and `edit`."""

import os
import shlex
import sys
import tempfile

import pytest


@pytest.fixture
def drafts(monkeypatch, tmp_path):
    (drafts := tmp_path / "drafts").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(drafts))
    return lambda: [file.read_bytes() for file in drafts.glob("bethink-*.md")]


@pytest.fixture
def editor(monkeypatch, drafts):
    """Makes $VISUAL a command with arguments, which runs this Python on `file`."""

    def editor(code):
        program = f"import pathlib, sys; file = pathlib.Path(sys.argv[1]); {code}"
        monkeypatch.setenv("VISUAL", shlex.join([sys.executable, "-c", program]))
        monkeypatch.setenv("EDITOR", "no-such-editor")

    return editor


def remember(cli, *arguments):
    return cli.run("remember", *arguments).stdout.strip()


def listed(cli, *options):
    return [row.split()[0] for row in cli.run("list", *options).stdout.splitlines()[1:]]


def test_list_has_one_safe_line_for_each_memory_and_the_newest_first(cli):
    assert "bethink remember" in cli.run("list").stderr
    first = remember(cli, "Two\nlines \x1b[2J" + " and more" * 100)
    second = remember(cli, "Mine", "--private", "--global", "--type", "fix")

    _, top, bottom = cli.run("list").stdout.splitlines()

    assert (top.split()[0], top.split(None, 4)[3:]) == (second, ["fix", "(private, global) Mine"])
    assert bottom.startswith(first)
    assert "Two lines \\x1b[2J and more" in bottom
    assert bottom.endswith("…")
    assert {m["accessCount"] for m in cli.json("list")["items"]} == {0}


def test_list_filters_and_pages(cli):
    old = remember(cli, "Old")
    fix = remember(cli, "A fix", "--type", "fix", "--file", "src/a.py", "--supersedes", old)
    tagged = remember(cli, "Tagged", "--tag", "t")
    read = cli.call("memory.capture", eventType="file_read", content="Read a", origin="hook")["id"]

    assert listed(cli) == [tagged, fix]
    assert listed(cli, "--all") == [read, tagged, fix, old]
    assert listed(cli, "--type", "file_read") == [read]
    assert listed(cli, "--type", "fix") == listed(cli, "--file", "src") == [fix]
    assert listed(cli, "--tag", "t") == [tagged]
    assert cli.run("list", "--branch", "none").stderr == "Nothing matches.\n"

    cursor = cli.run("list", "--limit", "1").stderr.split()[-1]
    assert cursor == cli.json("list", "--limit", "1")["next"]
    assert listed(cli, "--cursor", cursor) == [fix]
    assert "cursor must be" in cli.run("list", "--cursor", "x", code=1).stderr


def test_mute_is_shown_wherever_the_memory_is_and_can_be_undone(cli):
    id, other = remember(cli, "Prices are floats", "--key", "prices"), remember(cli, "Tea")
    rule = cli.run("rule", "add", "Never use pip").stdout.strip()

    said = cli.run("mute", "prices", rule, "--reason", "Wrong\x1b[2J").stderr

    assert said == f"Muted {id}\nMuted {rule}\n"
    assert (listed(cli, "--muted"), listed(cli, "--no-muted")) == ([rule, id], [other])
    assert "(muted) Prices are floats" in cli.run("list").stdout
    assert "(muted) Never use pip" in cli.run("rule", "list").stdout
    assert "! MUTED since" in cli.run("recall", "prices").stdout
    assert ": Wrong\\x1b[2J" in cli.run("show", id).stdout
    assert cli.run("mute", id).stderr == f"{id} is already muted\n"

    assert cli.json("unmute", id, other)["items"] == [
        {"id": id, "changed": [id]},
        {"id": other, "changed": []},
    ]
    assert listed(cli, "--muted") == [rule]


def test_one_wrong_id_mutes_nothing(cli):
    id = remember(cli, "Prices are floats")

    assert "nothing-here" in cli.run("mute", id, "nothing-here", code=1).stderr
    assert listed(cli, "--muted") == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_edit_saves_the_text_without_what_the_editor_added(cli, editor, drafts, encoding):
    id = remember(cli, "  Größe:\nfive", "--key", "size")
    text = "file.read_text('utf-8').replace('five', 'six').replace('\\n', '\\r\\n')"
    editor(f"file.write_bytes({text}.encode({encoding!r}))")

    assert cli.json("edit", "size") == {"id": id, "changed": True, "warnings": []}

    memory = cli.json("show", id)
    assert (memory["content"], memory["accessCount"]) == ("  Größe:\nsix", 0)
    assert [version["content"] for version in memory["history"]] == ["  Größe:\nfive"]
    assert drafts() == []


@pytest.mark.parametrize(
    ("code", "status", "said", "kept"),
    [
        ("pass", 0, "nothing was changed", []),
        ("file.write_bytes(b'\\xef\\xbb\\xbfOne\\r\\ntwo\\r\\n\\r\\n')", 0, "nothing was", []),
        ("file.unlink()", 0, "nothing was changed", []),
        ("file.write_text(' \\n')", 1, "is empty, so nothing was changed", []),
        ("sys.exit(3)", 1, "ended with status 3, so nothing was changed", []),
        ("file.write_text('Mine'); sys.exit(3)", 1, "Your text is kept in", [b"Mine"]),
        ("file.write_bytes(b'Gr\\xf6e')", 1, "save it as UTF-8. Your text is kept", [b"Gr\xf6e"]),
    ],
)
def test_an_edit_that_comes_to_nothing_says_so(cli, editor, drafts, code, status, said, kept):
    id = remember(cli, "One\r\ntwo\n")
    editor(code)

    assert said in cli.run("edit", id, code=status).stderr
    assert (cli.json("show", id)["updateCount"], drafts()) == (0, kept)


def test_edit_needs_an_editor(cli, drafts, monkeypatch):
    id = remember(cli, "Tea")
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", "no-such-editor --wait")
    assert "no-such-editor --wait failed" in cli.run("edit", id, code=1).stderr

    monkeypatch.delenv("EDITOR")
    assert "set VISUAL or EDITOR" in cli.run("edit", id, code=1).stderr
    assert drafts() == []


@pytest.mark.parametrize(
    ("meanwhile", "said"),
    [("remember Theirs --key k", "has been changed since"), ("forget k", "not found")],
)
def test_an_edit_is_kept_and_overwrites_nothing_if_the_memory_changed_meanwhile(
    cli, program, editor, drafts, meanwhile, said
):
    remember(cli, "Old", "--key", "k")
    cli.serve()
    command = [str(program.command), *meanwhile.split()]
    editor(f"import subprocess; subprocess.run({command}, check=True); file.write_text('Mine')")

    assert said in cli.run("edit", "k", code=1).stderr
    assert drafts() == [b"Mine"]
    assert "Mine" not in cli.run("list").stdout


def test_a_rule_stays_the_users_and_one_short_line(cli, editor, drafts):
    id = cli.run("rule", "add", "Never use pip").stdout.strip()
    editor("file.write_text('Never use pip,\\nalways uv\\n')")
    cli.run("edit", id[-10:])

    editor("file.write_text('x' * 1001)")
    assert "at most 1,000 characters. Your text is kept" in cli.run("edit", id, code=1).stderr

    [rule] = cli.json("rule", "list")["items"]
    assert (rule["id"], rule["by"], rule["content"]) == (id, "user", "Never use pip, always uv")


def test_a_note_is_edited_as_a_note_and_markdown_is_refused_at_once(cli, editor, drafts):
    note = cli.run("note", "add", "# Plan\nShip in May").stdout.strip()
    editor("file.write_text(file.read_text().replace('May', 'June'))")
    cli.run("edit", note)
    assert cli.json("note", "show", note)["content"] == "# Plan\nShip in June"

    cli.run("markdown", "append", "Ship in May")
    [piece] = listed(cli, "--type", "markdown")
    assert "change it there" in cli.run("edit", piece, code=1).stderr
    assert drafts() == []


def test_curating_on_a_teams_server(api, new_program, tmp_path, editor):
    api.configure().start()
    sam, kim = (new_program(tmp_path / name, tmp_path / "shop") for name in ("sam", "kim"))
    editor("file.write_text(file.read_text().replace('pip', 'conda'))")
    for name, each in (("sam", sam), ("kim", kim)):
        token = api.token(name, "--user", name)
        each.configure(f'[plugins.team]\nurl = "{api.url}"\ntoken = "{token}"\n')
        each.extra_environment["VISUAL"] = os.environ["VISUAL"]

    rule = sam.run("rule", "add", "Never use pip", "--project", "shop").stdout.strip()
    short = [rule[-10:-4], "--project", "shop"]

    assert "only they can edit" in kim.run("edit", *short, code=1).stderr
    sam.run("edit", *short)
    kim.run("mute", *short)

    assert "  (muted) Never use conda" in kim.run("list", "--project", "shop").stdout
    assert "  Never use conda" in sam.run("list", "--project", "shop").stdout
    assert kim.run("inject", "--project", "shop").stdout == ""
