"""The commands in the recipes for pre-commit and CI."""

import shlex
from pathlib import Path

import pytest
import yaml

from tests.helpers.code import CART, edit
from tests.helpers.repositories import commit_files, make_repository

ROOT = Path(__file__).parents[2]


def load(path):
    return yaml.safe_load((ROOT / path).read_text())


[OWN_COPY] = load(".pre-commit-hooks.yaml")
[LOCAL] = load("contrib/ci/pre-commit-config.yaml")["repos"][0]["hooks"]
GITHUB = load("contrib/ci/github-actions.yml")["jobs"]["check"]["steps"][-1]["run"]
[GITLAB] = load("contrib/ci/gitlab-ci.yml")["shared-memories"]["script"]


def test_both_hooks_run_once_for_every_commit():
    assert (LOCAL["always_run"], LOCAL["pass_filenames"]) == (True, False)
    assert OWN_COPY.items() >= (LOCAL | {"language": "python"}).items()


@pytest.mark.parametrize("command", sorted({LOCAL["entry"], GITHUB, GITLAB}))
def test_it_fails_until_the_memory_is_confirmed(cli, command):
    program, *arguments = shlex.split(command)
    file = ".bethink/memories/cents.md"
    text = "---\nanchors: src/cart.py::Cart.total\n---\nPrices are integer cents"
    commit_files(make_repository(cli.project, commits=0), {"src/cart.py": CART, file: text})
    cli.run("confirm", file)
    edit(cli.project, "src/cart.py", "item.cents", "item.euros")

    listed = cli.run(*arguments, code=1).stdout
    assert program == "bethink"
    assert listed.startswith("::error file=src/cart.py," if command == GITHUB else file)

    cli.run("confirm", file)
    assert cli.run(*arguments).stdout == ""
