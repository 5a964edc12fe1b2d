"""What a third-party plugin can do through the hooks."""

import logging
from typing import get_type_hints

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

SECRET = "sk-a1B2c3D4e5F6g7H8i9J0a1B2c3D4e5F6g7H8i9J0"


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
        def bethink_event(self, event):
            yield
            raise KeyError("gone")

    store = open_with(start, failing=Failing())

    with pytest.raises(PluginError, match="failing failed to run bethink_status: KeyError"):
        store.call("system.status")
    with caplog.at_level(logging.ERROR):
        assert store.get(store.remember("Kept").id).content == "Kept"
    assert "The plugin failing failed on memory.captured" in caplog.text


def test_a_wrapper_that_reads_the_answers_does_not_use_them_up(start):
    seen = []

    def reading():
        def wrapper(host):
            answers = yield
            with host.use(Storage).snapshot():
                seen.extend(type(item).__name__ for answer in answers for item in answer)
            return answers

        return staticmethod(hookimpl(wrapper=True)(wrapper))

    names = ("bethink_text_filters", "bethink_operations", "bethink_export")
    store = open_with(start, reading=type("Reading", (), {name: reading() for name in names})())

    assert SECRET not in store.get(store.remember(f"Key {SECRET}").id).content
    assert store.call("store.export", {"path": "all.jsonl"})["counts"]["memory"] == 1
    assert {"Operation", "Exported"} <= set(seen)


def test_a_wrapper_that_returns_nothing_cannot_switch_redaction_off(start):
    class Forgetful:
        @hookimpl(wrapper=True)
        def bethink_text_filters(self):
            yield

    with pytest.raises(PluginError, match=r"forgetful failed .* must return the list of answers"):
        open_with(start, forgetful=Forgetful())


def test_a_wrapper_that_fails_before_its_yield_silences_no_listener(start, caplog):
    heard = []

    class Failing:
        @hookimpl(wrapper=True)
        def bethink_event(self, event):
            yield event.data["no such key"]

    class Listening:
        @hookimpl
        def bethink_event(self, event):
            heard.append(event.name)

    open_with(start, failing=Failing(), listening=Listening()).remember("A fact")

    assert heard == ["memory.captured"]
    assert "The plugin failing failed on memory.captured" in caplog.text


@pytest.mark.parametrize("hook", ["bethink_requires", "bethink_tables"])
def test_a_name_in_place_of_a_declaration_is_blamed_on_its_plugin(start, hook):
    plugin = type("Naming", (), {hook: staticmethod(hookimpl(lambda: ["sessions"]))})()

    with pytest.raises(PluginError, match=f"naming failed to run {hook}: .*each item must be"):
        open_with(start, naming=plugin)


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
        ConfigError, match=r"Sessions, which is needed by .*capture.*disabled now: sessions"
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

    stored = memories.capture(Capture(event_type="note", content=f"Key {SECRET}"), caller)
    [hit] = memories.search(Search(query="key"), caller).items

    assert hit.id == stored.id
    assert SECRET not in hit.content
    with pytest.raises(InvalidInputError, match="limit"):
        memories.search(Search(query="key", limit=0), caller)


def test_each_method_of_the_typed_contract_is_the_operation_with_its_types(store):
    service = store.host.use(Memories)
    methods = {name: method for name, method in vars(Memories).items() if name[0] != "_"}

    for name, method in methods.items():
        operation = store.host.operations[getattr(service, name).args[0]]
        request, _, result = get_type_hints(method).values()
        assert (name, operation.request, operation.result) == (name, request, result)
    assert methods.keys() == vars(service).keys()
