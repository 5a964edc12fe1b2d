"""What `session.injections` says of each request, and what its record may hold."""

import math
from types import SimpleNamespace

import pytest

from bethink import (
    ForbiddenError,
    InvalidInputError,
    NotFoundError,
    SessionEvent,
    Sessions,
    Storage,
    UnavailableError,
)
from bethink_plugins.agents.context import injector
from bethink_plugins.agents.context.judgement import Judgement
from bethink_plugins.agents.context.selection import MemorySelector
from bethink_plugins.agents.sessions import injection_log
from bethink_support.agents.spool import Spool
from tests.helpers.agents import ClaudeCode, fix_the_cart, in_process

PRICES = "Prices are integer cents, never floats"
QUESTION = "Are prices integer cents or floats?"


def listed(client, **request):
    return client.call("session.injections", {"limit": 200, **request})["items"]


def latest(store):
    return listed(store)[0]


def given_ids(injection):
    return [candidate["id"] for candidate in injection["given"]]


def objection(injection):
    return injection["heldBack"]["id"], injection["heldBack"]["objection"]


def record(store):
    """All that its tables hold."""
    query = store.host.use(Storage).query
    return str(
        query("SELECT * FROM session_injections") + query("SELECT * FROM session_candidates")
    )


def claude_in(store, session="session-1"):
    return ClaudeCode(in_process(store), store.project, session)


@pytest.fixture
def quoting(monkeypatch):
    """Evidence that quotes every word of the prompt, which is the worst that it could do."""
    search = MemorySelector.for_prompt

    def for_prompt(self, query, *arguments, **options):
        entries = search(self, query, *arguments, **options)
        for id, (score, _, objection) in self.judged.items():
            self.judged[id] = Judgement(score, (f"quotes {query.upper()}",), objection)
        return entries

    monkeypatch.setattr(MemorySelector, "for_prompt", for_prompt)


class TestReasons:
    def test_a_prompt_is_listed_with_what_it_was_given(self, store, claude):
        id = store.remember(PRICES).id
        text = claude().prompt(QUESTION)

        [injection] = listed(store)
        [given] = injection["given"]

        assert (injection["kind"], injection["text"]) == ("prompt", QUESTION)
        assert (injection["sessionId"], injection["size"]) == ("session-1", len(text.encode()))
        assert (given["id"], given["excerpt"], given["objection"]) == (id, PRICES, "")
        assert given["evidence"]
        assert 0 < given["score"] <= 1

    def test_silence_is_explained(self, store, claude):
        agent = claude()
        assert claude("other").prompt("Where were we?") == ""
        for prompt in ("Who painted the Mona Lisa?", "thanks"):
            assert agent.prompt(prompt) == ""

        thanks, unrelated, handoff = (injection["note"] for injection in listed(store))
        assert "no earlier work" in handoff
        assert "no topic" in thanks
        assert unrelated == "No memory matched."

    def test_the_selectors_objection_to_the_best_candidate_is_kept(
        self, store, claude, monkeypatch
    ):
        weak, best = store.remember("Logs are archived").id, store.remember(PRICES).id

        def for_prompt(self, *arguments, **options):
            self.judged[weak] = Judgement(0.1, (), "too weak")
            self.judged[best] = Judgement(0.4, ("shares a word",), "too little in common")
            return []

        monkeypatch.setattr(MemorySelector, "for_prompt", for_prompt)
        claude().prompt(QUESTION)

        assert latest(store)["heldBack"] == {
            "id": best,
            "score": 0.4,
            "evidence": ["shares a word"],
            "objection": "too little in common",
            "excerpt": PRICES,
        }

    def test_already_given(self, store, claude):
        id, agent = store.remember(PRICES).id, claude()
        agent.prompt(QUESTION)
        agent.prompt(f"Again: {QUESTION}")

        assert latest(store)["given"] == []
        assert objection(latest(store)) == (id, "this session was already given it")

    def test_the_sessions_own(self, store, agent):
        fix_the_cart(agent)
        agent.prompt("Why was the cart total off by a cent?")

        assert latest(store)["heldBack"]["objection"] == "this session produced it"

    @pytest.mark.parametrize(
        ("setting", "second", "reason"),
        [
            ("", f"{PRICES} at all", "nearly the same"),
            ("max_memories = 1", "Totals round half up", "the limit of 1"),
            ("max_size = 330", "Totals round half up, " * 9, "no room"),
        ],
    )
    def test_what_a_block_leaves_out(self, start, setting, second, reason):
        store = start(f"[plugins.context]\n{setting}")
        (store.project / "cart.py").touch()
        left_out = store.remember(second, files=["cart.py"]).id
        store.host.clock.advance(seconds=1)
        shown = store.remember(PRICES, files=["cart.py"]).id

        claude_in(store).read("cart.py")

        [injection] = listed(store)
        assert (injection["kind"], injection["text"]) == ("file", "cart.py")
        assert given_ids(injection) == [shown]
        assert injection["given"][0]["evidence"] == ["about this file"]
        assert objection(injection)[0] == left_out
        assert reason in objection(injection)[1]

    def test_a_brief_and_an_error_are_listed_only_if_they_were_given_something(self, store, agent):
        failure = "OSError: port 8080 is in use"
        agent.start()
        agent.prompt("Start the server")
        agent.run("./serve", failure, code=1)
        agent.write("src/cart.py")
        agent.run("./serve", "Listening")
        agent.answer("It listens on another port now.")
        assert [injection["kind"] for injection in listed(store)] == ["prompt"]

        store.call("rule.add", {"content": "Always use pnpm"})
        store.remember("Answer tersely", event_type="preference")
        claude_in(store, "starting").start()
        claude_in(store, "failing").run("make run", failure, code=1)

        error, brief, _ = listed(store)
        assert [each["evidence"] for each in brief["given"]] == [
            ["a rule of yours"],
            ["where the last session stopped"],
            ["a preference"],
        ]
        assert (error["kind"], error["text"]) == ("error", f"make run: {failure}")
        assert "fixed this error" in error["given"][0]["evidence"]

    def test_a_rule_says_why_it_was_due(self, store, claude):
        (agent := claude()).start()
        store.call("rule.add", {"content": "Always use pnpm"})
        agent.prompt("Who painted the Mona Lisa?")

        [rule] = latest(store)["given"]
        assert rule["evidence"][-1] == "a rule of yours, newer than this session"

    def test_the_turns_of_a_thread_come_with_its_match(self, store, claude):
        earlier = claude("earlier")
        earlier.turn("The worker test is flaky, fix it", "I added a retry to the worker test.")
        earlier.turn("No, that hides the race. Use a lock instead.", "It now takes a lock.")
        store.settle()
        claude("later").prompt("The worker test is flaky again")

        assert "a turn of the same thread" in latest(store)["given"][-1]["evidence"]

    @pytest.mark.parametrize("times", [[math.inf], [0, math.inf]], ids=["before", "after"])
    def test_what_came_too_late_for_the_hook_was_not_given(self, store, claude, monkeypatch, times):
        id = store.remember(PRICES).id
        monkeypatch.setattr(injector, "time", SimpleNamespace(monotonic=iter(times).__next__))

        if len(times) == 1:
            with pytest.raises(injector.DeadlineError):
                claude().prompt(QUESTION)
        else:
            claude().prompt(QUESTION)
        store.run_task("capture.drain")

        assert (latest(store)["given"], latest(store)["size"]) == ([], 0)
        assert objection(latest(store)) == (id, "the hook's time ran out before it could be given")
        assert store.call("session.feed", {"kind": "injection"})["items"] == []
        assert store.call("session.get", {"id": "session-1"})["counters"]["memoryReads"] == 0

    def test_a_search_that_failed(self, store, claude, monkeypatch):
        def fail(*arguments, **options):
            raise UnavailableError("the server is out of reach")

        monkeypatch.setattr(MemorySelector, "for_prompt", fail)
        with pytest.raises(UnavailableError):
            claude().prompt(QUESTION)
        store.run_task("capture.drain")

        assert latest(store)["note"] == "The search failed: the server is out of reach"

    def test_a_hook_that_is_installed_twice_counts_once(self, store, claude):
        id, agent = store.remember(PRICES).id, claude()
        for _ in range(2):
            agent.hook("UserPromptSubmit", prompt=QUESTION, prompt_id="one")

        assert list(map(given_ids, listed(store))) == [[id]]

    def test_an_older_versions_event_is_listed_with_its_prompt(self, store, claude):
        kept, forgotten = store.remember(PRICES).id, store.remember("Logs are archived").id
        store.forget(forgotten)
        claude().prompt("Who painted the Mona Lisa?")
        store.host.use(Storage).execute("DELETE FROM session_injections")
        now, ids = store.host.clock.now(), f"{kept} {forgotten}"
        store.host.use(Sessions).record(
            "session-1", SessionEvent(id="old", kind="injection", at=now, text=ids)
        )

        [old] = listed(store)
        assert (old["kind"], old["text"]) == ("prompt", "Who painted the Mona Lisa?")
        assert ([each["excerpt"] for each in old["given"]], old["gone"]) == ([PRICES], 1)


class TestTheHook:
    def test_a_silent_prompt_writes_nothing_to_the_database(self, store, claude, monkeypatch):
        claude().start()
        event = {"id": "1", "agent": "codex", "session": "session-1", "kind": "prompt", "at": 0}
        event |= {"text": QUESTION, "folder": str(store.project), "cwd": str(store.project)}

        def locked():
            raise AssertionError("it waited for the writer")

        with monkeypatch.context() as patch:
            patch.setattr(store.host.use(Storage), "_write_transaction", locked)
            assert store.call("capture.answerHook", {"event": event, "until": 1e10})["text"] == ""

        assert store.call("system.status")["pendingEvents"] == 1

    def test_it_gives_its_context_though_nothing_can_be_recorded(
        self, store, claude, monkeypatch, caplog
    ):
        store.remember(PRICES)
        add = Spool.add

        def full(self, event, **options):
            if event["kind"] == "injection":
                raise OSError("No space left on device")
            add(self, event, **options)

        monkeypatch.setattr(Spool, "add", full)

        assert PRICES in claude().prompt(QUESTION)
        assert "No space left on device" in caplog.text


@pytest.mark.usefixtures("quoting")
class TestWhatIsKept:
    @pytest.fixture
    def asked(self, store, claude):
        """The ids of a memory, and of the turn that was given it."""
        id = store.remember(PRICES).id
        claude().turn(f"{QUESTION} Quokka asks.", "They are cents, as the schema says.")
        assert ("QUOKKA" in record(store), "Quokka" in record(store)) == (True, False)

        [turn] = store.list(filters={"eventType": "turn"}).items
        return id, turn.id

    @pytest.mark.parametrize("operation", ["memory.forget", "memory.purge"])
    def test_a_memory_leaves_the_record(self, store, asked, operation):
        store.call(operation, {"id": asked[0]})

        assert asked[0] not in record(store)
        assert (latest(store)["given"], latest(store)["gone"]) == ([], 1)

    @pytest.mark.parametrize(
        "removal",
        [
            lambda memory, turn: ("memory.forget", {"id": turn}),
            lambda memory, turn: ("memory.purge", {"id": turn}),
            lambda memory, turn: ("memory.update", {"id": turn, "private": True}),
            lambda memory, turn: ("memory.update", {"id": memory, "content": "Reworded"}),
            lambda memory, turn: ("session.purge", {"id": "session-1", "prompt": 1}),
            lambda memory, turn: ("store.purge", {"text": "Quokka"}),
            lambda memory, turn: ("store.purge", {"text": "never floats"}),
        ],
    )
    def test_evidence_goes_with_the_words_that_it_quotes(self, store, asked, removal):
        store.call(*removal(*asked))

        assert "QUOKKA" not in record(store)
        assert given_ids(latest(store)) == [asked[0]]

    def test_a_purged_session_leaves_nothing_even_in_a_backup(self, store, asked):
        store.call("backup.create")
        store.call("session.purge", {"id": "session-1"})
        assert record(store) == "[]"

        store.call("backup.restore")
        assert record(store) == "[]"

    def test_nothing_is_recorded_while_capture_is_paused(self, store, claude):
        store.remember(PRICES)
        (agent := claude()).start()
        Spool(store.host.home.path).pause(True)

        assert PRICES in agent.prompt(QUESTION)
        assert record(store) == "[]"

        request = {"query": f"{QUESTION} Quokka", "sessionId": "session-1", "compacted": True}
        assert store.call("context.inject", request)["ids"]
        assert "quokka" not in record(store).lower()

    def test_nothing_is_recorded_in_an_excluded_project(self, start):
        store = start('[plugins.capture]\nexclude_projects = ["project"]')
        store.remember(PRICES)

        assert PRICES in claude_in(store).prompt(QUESTION)
        assert record(store) == "[]"

    @pytest.mark.parametrize("secret", ["ACME-4417", "<private>ACME-4417</private>"])
    def test_no_secret_is_kept_from_a_hook_or_a_program(self, start, secret):
        store = start("[plugins.redaction]\npatterns = ['ACME-\\d+(?!<)']")
        store.remember(PRICES)

        claude_in(store).prompt(f"{QUESTION} {secret}")
        store.call("context.inject", {"query": f"{QUESTION} {secret}", "sessionId": "session-1"})
        store.run_task("capture.drain")

        assert [each["text"].startswith(QUESTION) for each in listed(store)] == [True, True]
        assert "ACME" not in record(store) + str(listed(store))

    def test_a_programs_query_can_be_purged(self, store):
        store.remember(PRICES)
        store.call("session.create", {"id": "script"})
        store.call("context.inject", {"query": f"{QUESTION} Quokka", "sessionId": "script"})
        assert "Quokka" in latest(store)["text"]

        assert "injection" in store.call("store.purge", {"text": "Quokka"})["found"]
        assert "quokka" not in record(store).lower()


class TestListing:
    def test_a_user_sees_only_their_own(self, store, claude):
        store.remember(PRICES)
        claude().prompt(QUESTION)
        other = store.as_caller(user="bob")
        other.call("context.inject", {"query": "Who painted it?", "sessionId": "session-1"})
        other.call("session.create", {"id": "bobs"})
        other.call("context.inject", {"query": "Who sang it?", "sessionId": "bobs"})
        store.run_task("capture.drain")

        assert [each["text"] for each in listed(store)] == [QUESTION]
        assert [each["text"] for each in listed(other)] == ["Who sang it?"]
        assert store.call("system.status")["injections"]["prompts"] == 1
        with pytest.raises(NotFoundError):
            listed(other, sessionId="session-1")
        with pytest.raises(ForbiddenError):
            listed(store.as_caller(projects=frozenset({"prj_other"})))

    def test_it_follows_a_project_that_is_merged(self, store):
        store.remember(PRICES, project="old")
        store.call("session.create", {"id": "script"})
        store.call("context.inject", {"query": QUESTION, "sessionId": "script", "project": "old"})
        assert (len(listed(store)), len(listed(store, project="old"))) == (0, 1)

        store.call("project.merge", {"project": "old", "into": "project"})
        assert latest(store)["given"][0]["excerpt"] == PRICES

    def test_pages_and_sessions(self, store, claude):
        for number in range(5):
            claude(f"session-{number % 2}").prompt(f"Who painted picture {number}?")

        first = store.call("session.injections", {"limit": 3})
        rest = store.call("session.injections", {"limit": 3, "cursor": first["next"]})

        assert [each["text"][-2] for each in first["items"] + rest["items"]] == list("43210")
        assert rest["next"] is None
        assert [each["text"][-2] for each in listed(store, sessionId="session-1")] == list("31")
        with pytest.raises(InvalidInputError, match="cursor"):
            listed(store, cursor="x")

    def test_the_record_is_bounded_in_number_and_age(self, store, claude, monkeypatch):
        store.remember(PRICES)
        for number in range(3):
            claude(f"session-{number}").prompt(QUESTION)

        monkeypatch.setattr(injection_log, "MOST_FOR_A_USER", 2)
        store.run_task("sessions.sweepInjections")
        assert [each["size"] is None for each in listed(store)] == [False, False, True]

        store.host.clock.advance(days=31)
        store.run_task("sessions.sweepInjections")
        assert record(store) == "[]"

    def test_the_status_counts_the_last_week(self, store, claude):
        store.remember(PRICES)
        claude("old").prompt(QUESTION)
        store.host.clock.advance(days=8)
        store.remember("Answer tersely", event_type="preference")

        agent = claude()
        brief, answer, _ = agent.start(), agent.prompt(QUESTION), agent.prompt("thanks")

        assert store.call("system.status")["injections"] == {
            "days": 7,
            "prompts": 2,
            "promptsAnswered": 1,
            "estimatedPromptTokens": round(len(answer) / 4),
            "othersAnswered": 1,
            "estimatedOtherTokens": round(len(brief) / 4),
        }
