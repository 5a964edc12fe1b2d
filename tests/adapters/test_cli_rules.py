"""`bethink rule`."""

import re

from tests.helpers.repositories import make_repository, write

TABS, SPACES = "Always indent with tabs", "Always indent with spaces"


def listed(cli, *options):
    return [rule["content"] for rule in cli.json("rule", "list", *options)["items"]]


def test_a_rule_replaces_another_which_a_drop_does_not_bring_back(cli):
    cli.serve()
    assert "No rules yet" in cli.run("rule", "list").stderr

    old = cli.run("rule", "add", TABS).stdout.strip()
    added = cli.run("rule", "add", "-", input=SPACES)
    new = added.stdout.strip()

    assert added.stderr == f"It replaces {old}: {TABS}\n"
    assert cli.run("rule", "add", SPACES) == (f"{new}\n", "That rule already says so.\n")
    assert re.search(
        rf"{new}  [\d-]+ [\d:]+  you  added +project  {SPACES}\n$", cli.run("rule", "list").stdout
    )

    assert f"does not come back: {TABS}" in cli.run("rule", "drop", new).stderr
    history = cli.run("rule", "list", "--all").stdout
    assert listed(cli) == []
    assert (f"(dropped) {SPACES}" in history, f"by {new}) {TABS}" in history) == (True, True)


def test_global_limits_each_command_to_the_rules_for_all_projects(cli):
    cli.serve()
    here = cli.json("rule", "add", "Never use pip")["id"]
    everywhere = cli.json("rule", "add", "--global", TABS)["id"]

    assert (listed(cli), listed(cli, "--global")) == ([TABS, "Never use pip"], [TABS])
    assert "No global rule" in cli.run("rule", "drop", "--global", here, code=1).stderr
    assert cli.json("rule", "drop", "--global", everywhere)["rule"]["status"] == "dropped"
    assert listed(cli) == ["Never use pip"]

    assert "cannot be empty" in cli.run("rule", "add", " ", code=2).stderr
    assert "No rule has the id" in cli.run("rule", "drop", "nothing", code=1).stderr
    assert re.search(r"pending distilling +0 turns", cli.run("status").stdout)


def test_the_list_points_to_the_rules_that_the_repository_shares(cli):
    make_repository(cli.project)
    cli.serve()
    cli.run("share", cli.run("rule", "add", TABS).stdout.strip())
    assert cli.run("rule", "list").stderr == ""

    write(cli.project, {".bethink/memories/uv.md": "---\ntype: rule\n---\nAlways use uv\n"})

    hint = "The repository shares 1 more rule; see `bethink list --type rule`.\n"
    assert cli.run("rule", "list").stderr == hint
    assert "Always use uv" in cli.run("list", "--type", "rule").stdout
    assert cli.run("rule", "list", "--global").stderr.startswith("No rules yet")
