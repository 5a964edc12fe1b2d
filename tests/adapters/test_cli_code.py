"""The commands about code: index, files, project, check, diff and confirm."""

import json

import pytest

from bethink_adapters.cli.progress import Steps
from tests.helpers.code import CART, edit
from tests.helpers.repositories import commit_files, make_repository, write

TOTAL = "src/cart.py::Cart.total"


@pytest.fixture
def shop(cli):
    make_repository(cli.project, commits=0)
    commit_files(cli.project, {"src/cart.py": CART, "test_cart.py": ""}, "Keep totals in cents")
    return cli.project


def test_from_stale_to_confirmed(cli, shop):
    id = cli.run("remember", "Prices are integer cents", "--file", TOTAL).stdout.strip()
    assert cli.run("check", "--exit-code").stderr == "0 stale of 1 anchored memory.\n"

    edit(shop, "src/cart.py", "item.cents", "item.euros  \x1b")
    issue = f"File content mismatch: {TOTAL}"

    assert f"! STALE: {issue}" in cli.run("recall", "prices").stdout
    assert issue in cli.run("show", id).stdout
    assert (
        cli.run("check").stdout == f"{id}  changed\n    Prices are integer cents\n    ! {issue}\n"
    )
    assert (
        json.loads(cli.run("check", "--exit-code", "--json", code=1).stdout)["items"][0]["id"] == id
    )
    assert cli.json("check", "--file", "test_cart.py")["items"] == []
    assert "+        return sum(item.euros  \\x1b" in cli.run("diff", id).stdout

    cli.run("confirm", id)
    assert cli.run("check", "--exit-code").stdout == ""
    assert "not found" in cli.run("diff", "nothing", code=1).stderr


def test_a_check_of_shared_memories_leaves_out_your_own(cli, shop):
    own = cli.run("remember", "I find this hard to read", "--file", TOTAL).stdout.strip()
    shared = cli.run("remember", "Prices are integer cents", "--file", TOTAL).stdout.strip()
    cli.run("share", shared)
    [file] = (shop / ".bethink/memories").iterdir()
    edit(shop, "src/cart.py", "item.cents", "item.euros")

    failed = cli.run("check", "--shared", "--exit-code", code=1)
    assert failed.stdout.startswith(f".bethink/memories/{file.name}  changed\n    > Prices are")
    assert failed.stderr.startswith("1 stale of 1 anchored memory.")
    assert cli.json("check", "--shared", "--file", "test_cart.py")["checked"] == 0

    cli.run("confirm", file.name)
    assert cli.run("check", "--shared", "--exit-code").stdout == ""
    assert own in cli.run("check", "--exit-code", code=1).stdout


def test_a_check_of_shared_memories_opens_neither_store_nor_config(cli, shop):
    write(shop, {".bethink/memories/cents.md": "---\nanchors: gone.py\n---\nPrices are cents"})
    write(cli.home, {"config.toml": "not TOML"})

    assert "gone.py" in cli.run("check", "--shared", "--exit-code", code=1).stdout
    assert [file.name for file in cli.home.iterdir()] == ["config.toml"]
    assert "not both" in cli.run("check", "--shared", "--all", code=2).stderr


def test_an_agent_does_the_same_over_mcp(program, cli, shop):
    cli.serve()
    agent = program.raw_mcp().initialize()
    id = agent.tool("capture-memory", eventType="note", content="Cart.total is in cents").split()[
        -1
    ]
    edit(shop, "src/cart.py", "item.cents", "item.euros")

    def status():
        return json.loads(agent.tool("retrieve-memories", query="cents"))[0]["freshness"]["status"]

    assert status() == "changed"
    assert "item.euros" in agent.tool("diff-memory", id=id)
    assert (agent.tool("confirm-memory", id=id), status()) == (f"Memory confirmed: {id}", "fresh")


def test_check_reads_every_page(cli, shop):
    items = [{"eventType": "note", "content": f"Fact {n}", "files": [TOTAL]} for n in range(205)]
    cli.call("memory.captureBatch", items=items)
    write(shop, {"src/cart.py": None})

    assert len(cli.json("check")["items"]) == 205


def test_index_and_what_it_gives(cli, shop):
    cli.project = shop.parent
    first = cli.run("index", shop / "src").stdout
    cli.project = shop

    assert first == "2 files: 2 new, 0 changed, 0 gone\n1 commit message stored, 0 passed over\n"
    assert cli.json("index")["commits"] == {"stored": 0, "skipped": 0}
    assert "Keep totals in cents" in cli.run("recall", "why cents?").stdout
    assert cli.run("files", "src/cart.py").stdout.endswith("tested by: test_cart.py\n")
    assert [f["path"] for f in cli.json("files", "--category", "test")["items"]] == ["test_cart.py"]

    described = dict(line.split(None, 1) for line in cli.run("project").stdout.splitlines())
    assert [described[n] for n in ("branch", "type", "health")] == [
        "main",
        "python",
        "100 of 100, healthy",
    ]


def test_index_carries_on_without_a_repository(cli):
    write(cli.project, {"a.py": ""})

    done = cli.run("index")

    assert (done.stdout[:6], done.stderr) == ("1 file", "Warning: Not a git repository\n")
    assert "does not exist" in cli.run("index", "nowhere", code=2).stderr


def test_progress_without_a_terminal_is_a_few_lines_on_stderr(capsys):
    steps = iter({"stored": 10, "remaining": left, "warnings": []} for left in range(990, -1, -10))
    commits = Steps("Reading commits", steps.__next__, [])

    assert [commits.run(most=1), commits.run()] == [{"stored": 10}, {"stored": 1000}]

    out, err = capsys.readouterr()
    done = [10, *range(100, 1000, 100)]
    assert (out, err.splitlines()) == ("", [f"Reading commits: {n} of 1,000" for n in done])
