"""An install as on Alpine, which has neither the model's runtime, sqlite-vec nor the parser."""

import sys

import pytest

from bethink_support.wheels import has_parser
from tests.helpers.code import CART, edit, status
from tests.helpers.repositories import commit_files, make_repository

TOTAL = "src/cart.py::Cart.total"


@pytest.fixture
def uninstall(monkeypatch):
    def uninstall(*modules):
        for module in modules:
            monkeypatch.setitem(sys.modules, module, None)
        has_parser.cache_clear()

    yield uninstall
    has_parser.cache_clear()


def test_search_is_by_keyword_and_says_why(cli, uninstall):
    uninstall("onnxruntime", "sqlite_vec")
    cli.run("remember", "Prices are integer cents")

    found = cli.run("recall", "cents")
    assert "Prices are integer cents" in found.stdout
    assert "onnxruntime is not installed" in found.stderr
    assert "`bethink config set embedder none`" in found.stderr

    cli.run("config", "set", "embedder", "none")
    assert cli.run("recall", "cents").stderr == ""


@pytest.mark.sqlite
def test_an_embedder_elsewhere_is_told_which_index_to_take(start, endpoint, uninstall):
    uninstall("sqlite_vec")
    store = start(endpoint.config())
    store.remember("Prices are integer cents")

    page = store.search("cents")
    assert len(page.items) == 1
    assert 'Choose vectors = "pgvector"' in page.warnings[0]


def test_code_is_compared_as_text_and_a_parsers_anchor_is_not_judged(start, uninstall):
    store = start()
    commit_files(make_repository(store.project, commits=0), {"src/cart.py": CART}, "Start")
    parsed = store.remember("Totals are in cents", files=[TOTAL]).id

    uninstall("ast_grep_py")
    store = start()
    unparsed = store.remember("A total is never negative", files=[TOTAL]).id
    assert [status(store, id) for id in (parsed, unparsed)] == ["fresh", "fresh"]

    edit(store.project, "src/cart.py", "LIMIT = 100", "LIMIT = 2000")
    assert [status(store, id) for id in (parsed, unparsed)] == ["unchecked", "fresh"]

    edit(store.project, "src/cart.py", "item.cents", "item.euros_each")
    assert status(store, unparsed) == "changed"
    assert store.call("project.scan")["added"] == 1
