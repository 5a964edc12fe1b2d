"""A choice of backends that cannot work gets one sentence that says what to do."""

import sys

import pytest

from bethink import BethinkError
from tests.helpers.processes import free_port

POSTGRES = 'storage = "postgres"\n'


def at(url):
    return f"{POSTGRES}plugins.postgres.url = '{url}'\n"


SOME_POSTGRES = at("postgresql://me:hunter2@127.0.0.1:FREE_PORT/shop")


def refusal(open_bethink, config):
    with pytest.raises(BethinkError) as raised:
        open_bethink(config.replace("FREE_PORT", str(free_port())))

    message = str(raised.value)
    assert not any(unwanted in message for unwanted in ("\n", ". ", "hunter", "failed to"))
    return message


@pytest.mark.parametrize(
    ("config", "advice"),
    [
        ('vectors = "pgvector"', 'choose "sqlite-vec" or "chroma"'),
        (SOME_POSTGRES + 'vectors = "sqlite-vec"', 'choose "pgvector" or "chroma"'),
        (SOME_POSTGRES + 'vectors = "chroma"', "set plugins.chroma.url"),
        (POSTGRES, "needs plugins.postgres.url"),
        (SOME_POSTGRES, "check that it runs"),
        (at("host=127.0.0.1 port=FREE_PORT password=hunter2"), "check that it runs"),
        (at("postgresql://me:hunter%2@127.0.0.1/shop"), "percent-encoded"),
        (at("postgresql://me:a@hunter2@127.0.0.1/shop"), "percent-encoded"),
        (at("postgresql://me:hunter2/a@127.0.0.1/shop"), "percent-encoded"),
        (at("mysql://me:hunter2@127.0.0.1/shop"), "must look like postgresql://"),
        ('embedder = "openai"', "needs plugins.openai.url and plugins.openai.model"),
        ('vectors = "chroma"\nplugins.chroma.url = "me:hunter2@127.0.0.1"', "start with http://"),
        ('embedder = "openai"\nplugins.openai.url = "me:hunter2@127.0.0.1"', "start with http://"),
    ],
)
def test_an_impossible_choice(open_bethink, config, advice):
    assert advice in refusal(open_bethink, config)


@pytest.mark.parametrize(
    ("config", "module", "extra"),
    [('vectors = "chroma"', "chromadb", "chroma"), (SOME_POSTGRES, "psycopg", "postgres")],
)
def test_a_missing_extra(open_bethink, monkeypatch, config, module, extra):
    monkeypatch.setitem(sys.modules, module, None)

    assert f"'bethink[{extra}]'" in refusal(open_bethink, config)
