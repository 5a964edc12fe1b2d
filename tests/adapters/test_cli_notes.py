"""The commands for notes, Markdown memory and chats."""

import json


def test_a_notes_life(cli):
    def note(*arguments, **options):
        return cli.run("note", *arguments, **options).stdout

    id = note("add", "-", "--tag", "cart", input="# Coupons\nThey expire \x1b[2J.").strip()
    note("update", id, "Coupons & vouchers never expire")
    note("pin", id)

    assert note("list").endswith("general, pinned  Coupons\n")
    assert "Coupons & [vouchers] never" in note("search", "voucher")
    assert "-They expire \\x1b[2J." in note("diff", id)
    assert [line[0] for line in note("versions", id).splitlines()[1:]] == ["2", "1"]

    note("restore", id, 1)
    assert "version 3" in note("show", id)

    note("archive", id)
    assert (note("list"), id in note("list", "--archived")) == ("", True)

    note("delete", id)
    assert "Note not found" in cli.run("note", "show", id, code=1).stderr
    assert note("sync").strip() == str(cli.home / "notes")


def test_the_user_is_told_to_keep_the_key(cli):
    assert "Keep a copy" in cli.run("note", "add", "--encrypt", "Hidden").stderr
    assert cli.run("note", "key").stdout == (cli.home / "notes.key").read_text()


def test_an_agent_writes_and_finds_a_note(program, cli):
    cli.serve()
    agent = program.raw_mcp().initialize()

    id = agent.tool("write-note", content="The plan for coupons").split()[2]
    reply = agent.tool("update-note", id=id, content="The new plan for coupons")

    assert reply == f"Note saved: {id} (version 2)"
    assert json.loads(agent.tool("retrieve-memories", query="coupons"))[0]["id"] == id


def test_status_names_files_that_cannot_be_read(cli):
    cli.serve()
    cli.run("markdown", "append", "Tabs")
    (cli.home / "memory/bad.md").write_bytes(b"\0")
    cli.run("markdown", "sync")

    assert "bad.md: it is binary" in cli.run("status").stderr


def test_a_chat(cli):
    def chat(*arguments):
        return cli.run("chat", *arguments).stdout

    chat("add", "-42", "user", "Hello")

    assert chat("history", "-42").endswith("user\n    Hello\n")
    assert chat("context", "-42", "Again").endswith("[Current message:]\nUser: Again\n")
    assert chat("summary", "-42") == chat("list")
    assert chat("stats").startswith("1 message in 1 chat\n")

    chat("clear", "-42")
    assert chat("list") == ""
