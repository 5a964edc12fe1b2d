import logging
import time
from typing import ClassVar

import pytest

from bethink import (
    BethinkError,
    ConflictError,
    DeadlineError,
    ForbiddenError,
    NotFoundError,
    Operation,
    PluginError,
    Request,
    Result,
    Storage,
    hookimpl,
)


class Scribble(Request):
    verbatim: ClassVar = frozenset({"code"})

    text: str = ""
    code: str = ""


class Echo(Result, kw_only=True):
    text: str
    code: str


def plugin_with(handler, name="pad.write"):
    class Pad:
        @hookimpl
        def bethink_operations(self, host):
            yield Operation(
                name=name,
                summary="Write.",
                access="write",
                request=Scribble,
                result=Echo,
                handler=lambda request, caller: handler(host, request),
            )

    return {"pad": Pad()}


def echo(host, request):
    return Echo(text=request.text, code=request.code)


@pytest.fixture
def with_pad(start):
    return lambda *args: start('enable = ["pad"]', plugins=plugin_with(*args))


def test_any_plugins_write_is_redacted_and_says_so(with_pad):
    secret = "password=hunter22"

    assert with_pad(echo).call("pad.write", {"text": secret, "code": secret}) == {
        "text": "password=[REDACTED password]",
        "code": secret,
        "warnings": ["Redacted before storage: password"],
    }


def test_an_unknown_operation_gets_its_likely_spelling(store):
    with pytest.raises(NotFoundError, match=r"did you mean memory\.search"):
        store.call("memory.serch")


def test_a_caller_needs_the_operations_scope(store):
    reader = store.as_caller(scopes=frozenset({"read"}))

    with pytest.raises(ForbiddenError, match="needs the write scope"):
        reader.remember("Not allowed")
    assert reader.stats().total_memories == 0


def test_a_crash_in_a_handler_is_reported_and_logged(with_pad, caplog):
    with pytest.raises(BethinkError, match=r"pad\.write failed: ZeroDivisionError"):
        with_pad(lambda host, request: 1 / 0).call("pad.write")

    assert "ZeroDivisionError" in caplog.text


def test_two_plugins_cannot_declare_one_operation(with_pad):
    with pytest.raises(PluginError, match=r"Two plugins declare the operation memory\.get"):
        with_pad(echo, "memory.get")


def test_a_deadline_stops_a_running_query(with_pad):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"
    store = with_pad(lambda host, request: host.use(Storage).query(endless))

    with pytest.raises(DeadlineError):
        store.as_caller(deadline=time.monotonic() + 0.2).call("pad.write")

    assert store.stats().total_memories == 0


def test_a_resent_write_runs_only_if_that_is_harmless(with_pad):
    store = with_pad(echo)
    again = store.as_caller(resent=True)
    first = store.remember("Sent once")

    assert again.remember("Sent once").id == first.id
    assert again.remember("Never arrived the first time").id != first.id
    with pytest.raises(ConflictError, match="may or may not have taken effect"):
        again.call("pad.write")

    store.forget(first.id)
    again.forget(first.id)
    assert store.stats().total_memories == 1


def test_listeners_hear_of_commits_only_and_cannot_undo_them(start, caplog):
    heard = []

    class Listener:
        @hookimpl
        def bethink_event(self, event):
            heard.append((event.name, event.data["id"]))
            raise RuntimeError("out of order")

    store = start('enable = ["listener"]', plugins={"listener": Listener()})
    note = {"eventType": "note", "content": "Rolled back"}
    with pytest.raises(NotFoundError):
        store.call("memory.captureBatch", {"items": [note, {**note, "supersedes": "absent"}]})

    with caplog.at_level(logging.ERROR):
        kept = store.remember("Kept")

    assert heard == [("memory.captured", kept.id)]
    assert store.get(kept.id).content == "Kept"
    assert "The plugin listener failed on memory.captured" in caplog.text
