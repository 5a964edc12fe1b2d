"""No reply is larger than clients accept, and the pages of a long one hold all of it."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bethink import ConflictError, InvalidInputError
from bethink_adapters.mcp.paging import Reply, page_of
from tests.helpers.mcp import OverStdio, request

# Claude Code's, in tokens. No token is smaller than a byte.
CAP = 25_000
PIECES = ["Plain words. ", "\u732b\u304c\u9cf4\u304f", '"\\\n\x01', "\U0001f600"]


def read_on(read):
    """The first block of each page. `read` takes a cursor, and gives the blocks."""
    pages, cursor = [], None

    while True:
        blocks = read(cursor)
        assert len(json.dumps(blocks, ensure_ascii=False).encode()) < CAP
        pages.append(blocks[0])

        if not (found := re.search(r'continueAt(?:": "|=)([\w.:]+)', "".join(blocks[1:]))):
            return pages
        cursor = found[1]


def leaves(pages):
    """Each page's strings, numbers and empty containers in order, as one text."""

    def flat(data):
        if data and isinstance(data, list | dict):
            return "".join(map(flat, data.values() if isinstance(data, dict) else data))
        return data if isinstance(data, str) else json.dumps(data)

    return "".join(flat(json.loads(page)) for page in pages)


@pytest.fixture
def client(api):
    added = '[plugins.mcp]\noperations = ["memory.list", "memory.captureBatch", "note.get"]'
    return OverStdio(api.configure(added, enable='"http", "executions"').start())


@pytest.fixture
def call(client):
    def call(tool, **arguments):
        result = client.send(request("tools/call", name=tool, arguments=arguments))["result"]
        assert not result["isError"], result
        assert "structuredContent" not in result
        return [block["text"] for block in result["content"]]

    return call


@pytest.fixture
def pages(call):
    return lambda tool, **more: read_on(lambda cursor: call(tool, **more, continueAt=cursor))


def test_a_long_memory_or_note_comes_in_pages(cli, call, pages):
    content = "".join(f"{n} {PIECES[n % 4] * 10}" for n in range(2400))
    tags = [f"tag-{n}-{'x' * 40}" for n in range(600)]
    metadata = {f"key {n}": "\u732b" * 30 for n in range(300)}
    assert len(content.encode()) > 185_000

    call("capture-memory", eventType="a", key="k", content="Earlier. " * 4000)
    call("update-memory", key="k", content=content, tags=tags, metadata=metadata)
    read = [json.loads(page) for page in pages("get-memory", key="k")]

    assert (read[0]["key"], read[0]["origin"], read[0]["content"][:7]) == (
        "k",
        "deliberate",
        "0 Plain",
    )
    assert "".join(page.get("content", "") for page in read) == content
    assert [tag for page in read for tag in page.get("tags", [])] == tags
    assert {k: v for page in read for k, v in page.get("metadata", {}).items()} == metadata
    earlier = [version for page in read for version in page.get("history", [])]
    assert "".join(version.get("content", "") for version in earlier) == "Earlier. " * 4000
    # A read shows the earlier ones, whether or not they have been written yet.
    assert cli.call("memory.get", key="k")["accessCount"] == 1

    [[hit]] = map(json.loads, pages("retrieve-memories", query="plain words"))
    assert (hit["tags"], hit["truncated"]) == (tags[:10], True)

    text = "A plan. " * 6000 + "The end."
    note = call("write-note", title="Plan", content=text)[0].split()[2]
    assert (
        "".join(json.loads(page).get("content", "") for page in pages("note-get", id=note)) == text
    )


def test_many_results_come_in_pages(client, call, pages):
    items = [{"eventType": f"{n} {'t' * 300}", "content": f"Fact number {n}"} for n in range(600)]
    _, notice = call("memory-captureBatch", items=items)
    assert "has succeeded, so do not repeat it" in notice

    found = pages("retrieve-memories", query="fact", limit=100)
    assert len(found) > 1
    assert len({hit["content"] for page in found for hit in json.loads(page)}) == 100

    listed = [json.loads(page) for page in pages("memory-list", limit=40)]
    assert len({item["id"] for page in listed for item in page.get("items", [])}) == 40
    assert listed[-1]["next"]

    def read_stats(cursor):
        uri = f"memory://stats?continueAt={cursor}" if cursor else "memory://stats"
        contents = client.send(request("resources/read", uri=uri))["result"]["contents"]
        return [each["text"] for each in contents]

    assert (
        sum(len(json.loads(page).get("memoriesByType", {})) for page in read_on(read_stats)) == 600
    )


def test_a_long_context_block_comes_in_pages(cli, call, pages):
    items = [
        {"eventType": "note", "content": f"Cart rule {n}: {f'word{n} ' * 60}"} for n in range(80)
    ]
    cli.call("memory.captureBatch", items=items)
    asked = {"query": "cart rule", "maxSize": 100_000}

    read = pages("build-context", **asked)

    assert len(read) > 1
    assert "".join(read) == cli.call("context.build", **asked)["text"]


def test_a_jobs_two_streams_share_a_reply(call):
    code = "import sys; print('\\u732b' * 20_000); print('\"' * 20_000, file=sys.stderr)"
    id = call("run-code", code=code)[0].split()[-1]

    reply, remarks = call("get-execution-output", id=id, waitSeconds=60)
    output = json.loads(reply)

    assert len(json.dumps(reply, ensure_ascii=False).encode()) < CAP
    assert remarks.splitlines() == [
        f"{name} goes on: add {len(output[name])} to {name}From" for name in ("stdout", "stderr")
    ]
    assert min(len(output["stdout"]), len(output["stderr"])) > 2000


texts = st.builds(str.__mul__, st.sampled_from(PIECES), st.sampled_from([0, 1, 90, 1900, 5000]))
values = st.recursive(
    texts | st.none() | st.integers() | st.just(10**4000),
    lambda inner: st.lists(inner) | st.dictionaries(texts.filter(lambda t: len(t) < 400), inner),
    max_leaves=8,
)


@settings(max_examples=30)
@given(values, st.lists(texts, max_size=2))
def test_the_pages_of_any_json_hold_all_of_it(data, remarks):
    pages = read_on(lambda cursor: page_of(Reply(data, remarks), cursor, "continueAt={cursor}"))

    assert leaves(pages) == leaves([json.dumps(data)])


def test_a_field_name_cannot_pass_the_cap_either():
    reply = Reply({"k" * 100_000: 1, "last": 2})

    assert read_on(lambda cursor: page_of(reply, cursor, "continueAt={cursor}"))[-1] == '{"last":2}'


def test_pages_of_different_texts_are_not_joined():
    _, notice = page_of(Reply({"content": "a" * 50_000}), None, "{cursor}")
    cursor = notice.split()[-1]

    for changed in ({"content": "b" + "a" * 50_000}, {"content": "a"}, {"other": "a" * 50_000}, []):
        with pytest.raises(ConflictError, match="Start again without continueAt"):
            page_of(Reply(changed), cursor, "")

    with pytest.raises(InvalidInputError, match="the value that a cut reply gave"):
        page_of(Reply("text"), 2, "")
