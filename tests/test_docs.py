"""Whatever is public is documented, and the docs' examples run."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

import bethink
import bethink.testing
from bethink import hookspecs
from bethink.config import Config
from bethink.contracts.memory import Filters
from bethink.loading import installed_plugins
from bethink_adapters.cli import config
from bethink_adapters.commands import bethink as commands
from tests.helpers.repositories import commit_files, make_repository

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def section(name, heading):
    return page(name).partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def rows(text):
    """Each name in the first column of a table, with the rest of its row."""
    cells = re.findall(r"^\| (`.*?) \|(.*)$", text, re.MULTILINE)
    return {name: rest for first, rest in cells for name in re.findall(r"`([\w. ]+)", first)}


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page(name), re.MULTILINE | re.DOTALL)


def fields(kind):
    return {field.encode_name for field in msgspec.structs.fields(kind)}


def test_every_hook():
    hooks = {name for name in vars(hookspecs) if name.startswith("bethink_")}

    assert {name for name in rows(section("plugins", "Hooks")) if "." not in name} == hooks


def test_every_top_level_setting():
    assert set(rows(section("config", "Top level"))) == fields(Config)


@pytest.mark.parametrize("name", sorted(installed_plugins()))
def test_every_setting_of_a_plugin(name):
    settings = getattr(installed_plugins()[name][0].load(), "bethink_settings", None)

    assert set(rows(section("config", name))) == (fields(settings()) if settings else set())


def test_every_operation_and_its_fields(open_bethink):
    documented = rows(page("operations").partition("\n## ")[0])
    operations = open_bethink('enable = ["executions"]').host.operations
    assert documented.keys() == operations.keys()

    for name, operation in operations.items():
        _, access, request, *_ = f"|{documented[name]}".split("|")
        named = {"project", *re.findall(r"`(\w+)`", request)}
        named |= {"id", "key", "scope"} if "A target" in request else set()

        assert (name, access.strip()) == (name, operation.access)
        assert (name, fields(operation.request) - named) == (name, set())


def test_every_filter():
    assert set(rows(section("search", "Filters"))) == fields(Filters)


def test_every_command():
    assert {row.split()[1] for row in rows(section("commands", "Commands"))} == {*commands.commands}


def test_every_public_name():
    words = set(re.findall(r"\w+", "".join(file.read_text() for file in PAGES)))

    assert {*bethink.__all__, *bethink.testing.__all__} - words == set()


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_links_lead_somewhere(file):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", file.read_text()):
        target = file.parent / path if path else file
        assert target.exists()

        if anchor:
            headings = re.findall(r"^#+ (.*)$", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_contributors_guide_names_real_files_and_every_tier():
    guide = (ROOT / "CONTRIBUTING.md").read_text()
    files = [f"/{file.relative_to(ROOT)}" for file in ROOT.glob("[a-z]*/**/*.py")]
    short = [re.sub("/bethink_(plugins|adapters)", "", file) for file in files]
    named = re.findall(r"`([\w/]+\.py)`", guide)
    tiers = set(re.findall(r"\[testenv:(\w+)\]", (ROOT / "tox.ini").read_text())) - {"tests"}

    assert [name for name in named if not any(file.endswith(f"/{name}") for file in short)] == []
    assert set(re.findall(r"`tox -e (\w+)`", guide)) == tiers


def test_ci_runs_the_readmes_test_command():
    [command] = re.findall(r"^.*/tox$", (ROOT / "README.md").read_text(), re.MULTILINE)

    assert command in (ROOT / ".ci/run").read_text().splitlines()


def test_the_plugin_guide_works_as_written(program):
    *examples, _ = blocks("plugins", "python")  # the last one is a test
    program.install_plugin("glossary", "\n".join(examples))
    program.run("config", "set", "disable", '["grammar"]')

    for line in blocks("plugins", "sh")[0].splitlines():
        output = program.run(*shlex.split(line)[1:]).stdout

    assert msgspec.json.decode(output)["terms"] == {"sku": "The code of a product"}
    reply = program.raw_mcp().initialize().tool("glossary-define", term="Sku", meaning="Changed")
    assert msgspec.json.decode(reply)["terms"] == {"sku": "Changed"}
    assert program.run("define", "SKU", "A code").stdout == "Terms in the glossary: 1\n"
    assert "statusSeconds" in program.json("status")

    for rule in ("Always use npm", "Always use yarn"):  # this distiller replaces none
        program.run("rule", "add", rule)
    assert len(program.json("rule", "list")["items"]) == 2


def test_the_readmes_examples_run(cli, user):
    commit_files(make_repository(cli.project, commits=0), {"pyproject.toml": ""}, "Start")
    *_, examples = re.findall(r"^```sh\n(.*?)^```", (ROOT / "README.md").read_text(), re.M | re.S)

    outputs = [cli.run(*shlex.split(line, comments=True)[1:]) for line in examples.splitlines()]

    assert "Prices are integer cents" in outputs[1].stdout
    assert [done.stderr for done in outputs if "Warning" in done.stderr] == []


def test_the_python_example_runs(program):
    (program.project / "example.py").write_text(blocks("commands", "python")[0] + "print(hits)")
    run = [sys.executable, "example.py"]

    assert b"integer cents" in subprocess.check_output(
        run, cwd=program.project, env=program.environment
    )


def example_configs():
    for file in [*PAGES, *ROOT.glob("contrib/*/*.md")]:
        found = re.findall(r"^```toml\n(.*?)^```", file.read_text(), re.M | re.S)
        yield from (pytest.param(t, id=file.name) for t in found if not t.startswith("[project]"))

    yield from (
        pytest.param(f.read_text(), id=f.name) for f in ROOT.glob("contrib/*/backends/*.toml")
    )
    yield pytest.param(re.sub(r"(?m)^# (?=\[|\w+ =)", "", config._TEMPLATE), id="config init")


@pytest.mark.parametrize("text", list(example_configs()))
def test_every_example_config_is_valid(cli, text):
    cli.install_plugin("telegram", package=ROOT / "contrib/bethink-telegram/bethink_telegram")
    cli.extra_environment |= {
        name: "postgresql://example/db" if "URL" in name else "example"
        for name in re.findall(r"\$\{(\w+)\}", text)
    }
    cli.home.mkdir(exist_ok=True)
    (cli.home / "config.toml").write_text(text)

    assert "is valid" in cli.run("config", "check").stdout


@pytest.mark.sqlite
def test_the_guide_to_adding_an_agent_works_as_written(program, user):
    program.install_plugin("acme", blocks("new-agent", "python")[0], group="bethink.agents")
    program.configure('embedder = "none"\n')
    program.run("setup", "acme")
    hooks = msgspec.json.decode((user / ".acme/settings.json").read_text())["hooks"]

    def send(on, chat, **more):
        payload = msgspec.json.encode({"on": on, "chat": chat, "dir": str(program.project), **more})
        command = hooks[on][0]["command"]
        return subprocess.check_output(command, shell=True, input=payload, env=program.environment)

    send("ask", "c1", text="Why does it fail? Never use pip here, always uv.")
    send("tool", "c1", tool="shell", input={"line": "make"}, code=2, text="error: no rule for all")
    send("reply", "c1", text="The Makefile lacks a default target.")

    brief = msgspec.json.decode(send("open", "c2"))["say"]
    assert "Never use pip here" in brief.partition("</bethink-rules>")[0]
    assert "error: no rule for all" in program.run("sessions", "show", "c1").stdout
    assert "acme (hook and MCP server answer; last event " in program.run("doctor").stdout

    program.run("setup", "--remove")
    assert not (user / ".acme").exists()
