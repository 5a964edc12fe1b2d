"""`bethink list`, `mute`, `unmute` and `edit`."""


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
