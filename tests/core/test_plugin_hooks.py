"""What a third-party plugin can do through the hooks."""

import logging

import pytest

from bethink import (
    Capture,
    ConfigError,
    InvalidInputError,
    Memories,
    Migration,
    PluginError,
    Search,
    Storage,
    hookimpl,
    hookspecs,
)


def open_with(start, **plugins):
    return start(f"enable = {list(plugins)}", plugins=plugins)


def test_a_wrapper_sees_and_changes_all_answers(start):
    class Wrapping:
        @hookimpl(wrapper=True)
        def bethink_status(self):
            answers = yield
            return [*answers, {"keysSeen": [key for answer in answers for key in answer]}]

    status = open_with(start, wrapping=Wrapping()).call("system.status")

    assert {"storedMemories", "storeBytes"} <= set(status["keysSeen"])
    assert status["storedMemories"] == 0


@pytest.mark.parametrize("style", ["wrapper", "hookwrapper"])
def test_a_wrapper_runs_once_around_all_listeners(start, style):
    heard = []

    class Wrapping:
        @hookimpl(**{style: True})
        def bethink_event(self, event):
            heard.append(f"before {event.name}")
            outcome = yield
            heard.append("after")
            return outcome if style == "wrapper" else None

    class Listening:
        @hookimpl
        def bethink_event(self):
            heard.append("listener")

    open_with(start, first=Listening(), wrapping=Wrapping(), last=Listening()).remember("A fact")

    assert heard == ["before memory.captured", "listener", "listener", "after"]


def test_every_hook_can_be_wrapped(start):
    def passing_through():
        def wrapper():
            return (yield)

        return staticmethod(hookimpl(wrapper=True)(wrapper))

    names = [name for name in vars(hookspecs) if name.startswith("bethink_")]
    wrapping = type("Wrapping", (), {name: passing_through() for name in names})()
    id = start().remember("Stored before the wrapper came").id

    store = open_with(start, wrapping=wrapping)

    assert store.get(id).content == "Stored before the wrapper came"
    assert store.call("store.export", {"path": "all.jsonl"})["counts"]["memory"] == 1
    assert store.host.migrations["wrapping"] == []


def test_a_failing_wrapper_is_named_and_costs_no_write(start, caplog):
    class Failing:
        @hookimpl(wrapper=True)
        def bethink_status(self):
            yield
            raise KeyError("gone")

        @hookimpl(wrapper=True)
        def bethink_event(self):
            yield
            raise KeyError("gone")

    store = open_with(start, failing=Failing())

    with pytest.raises(PluginError, match="failing failed to run bethink_status: KeyError"):
        store.call("system.status")
    with caplog.at_level(logging.ERROR):
        assert store.get(store.remember("Kept").id).content == "Kept"
    assert "The plugin failing failed to run bethink_event" in caplog.text


def test_tryfirst_and_trylast_order_the_plugins(start):
    heard = []

    def listener(name, **options):
        class Listening:
            @hookimpl(**options)
            def bethink_event(self):
                heard.append(name)

        return Listening()

    plugins = {"last": listener("last", trylast=True), "a": listener("a"), "b": listener("b")}
    open_with(start, **plugins, first=listener("first", tryfirst=True)).remember("A fact")

    assert heard == ["first", "a", "b", "last"]


def test_migrations_stay_their_plugins_under_a_wrapper_that_rebuilds_them(start):
    class Owner:
        @hookimpl
        def bethink_migrations(self):
            yield Migration("create", "CREATE TABLE owned (n INTEGER)")

    class Wrapping:
        @hookimpl(wrapper=True)
        def bethink_migrations(self):
            return [list(answer) for answer in (yield)]

    storage = open_with(start, owner=Owner(), wrapping=Wrapping()).host.use(Storage)

    assert storage.query("SELECT plugin FROM migrations WHERE name = 'create'") == [("owner",)]


def test_disabling_a_plugin_names_those_that_need_it(start):
    with pytest.raises(
        ConfigError, match=r"Sessions, which is needed by .*capture.*Switch sessions"
    ):
        start('disable = ["sessions"]')


def test_a_third_party_requirement_is_checked_too(start):
    class Translator: ...

    class Needy:
        @hookimpl
        def bethink_requires(self):
            return [Memories, Translator]

    with pytest.raises(ConfigError, match=r"toml: no .* Translator, which is needed by needy\. En"):
        open_with(start, needy=Needy())


def test_the_typed_contract_goes_through_dispatch(store):
    memories, caller = store.host.use(Memories), store.host.caller(store.project)
    secret = "sk-a1B2c3D4e5F6g7H8i9J0a1B2c3D4e5F6g7H8i9J0"

    stored = memories.capture(Capture(event_type="note", content=f"Key {secret}"), caller)
    [hit] = memories.search(Search(query="key"), caller).items

    assert hit.id == stored.id
    assert secret not in hit.content
    with pytest.raises(InvalidInputError, match="limit"):
        memories.search(Search(query="key", limit=0), caller)
