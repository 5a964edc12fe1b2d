"""Any sequence of changes leaves the store like a dictionary that had the same ones."""

import itertools
from dataclasses import dataclass, field

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    Bundle,
    RuleBasedStateMachine,
    invariant,
    rule,
    run_state_machine_as_test,
)

from bethink import ConflictError, NotFoundError
from tests.helpers.stores import findings

words = st.sampled_from(["wombat", "quokka", "numbat", "dingo", "emu"])
texts = st.lists(words, min_size=1, max_size=3).map(" ".join)


@dataclass
class Expected:
    content: str
    key: str | None = None
    private: bool = False
    successor: str | None = None
    history: list[str] = field(default_factory=list)

    def rewrite(self, content):
        self.history += [self.content] * (content != self.content)
        self.content = content


def test_capture_update_supersede_forget_and_search(start, fake_clock):
    store, projects = start('embedder = "none"'), itertools.count()

    class Memories(RuleBasedStateMachine):
        ids = Bundle("ids")

        def __init__(self):
            super().__init__()
            self.client = store.as_caller(cwd=None, project=f"project {next(projects)}")
            self.model = {}

        @rule(
            target=ids, content=texts, key=st.sampled_from([None, "a", "b"]), private=st.booleans()
        )
        def capture(self, content, key, private):
            id = self.client.remember(content, key=key, private=private).id
            holders = [
                i for i, m in self.model.items() if key and (m.key, m.private) == (key, private)
            ]

            if holders:
                assert [id] == holders
                self.model[id].rewrite(content)
                self.model[id].successor = None
            else:
                self.model[id] = Expected(content, key, private)
            return id

        @rule(id=ids, content=texts)
        def update(self, id, content):
            if id in self.model:
                self.client.update(id, content=content)
                self.model[id].rewrite(content)
            else:
                with pytest.raises(NotFoundError):
                    self.client.update(id, content=content)

        @rule(target=ids, old=ids, content=texts)
        def supersede(self, old, content):
            if old not in self.model or self.model[old].successor:
                with pytest.raises(ConflictError if old in self.model else NotFoundError):
                    self.client.remember(content, supersedes=old)
                return old

            id = self.client.remember(content, supersedes=old).id
            self.model[old].successor = id
            self.model[id] = Expected(content, private=self.model[old].private)
            return id

        @rule(id=ids)
        def forget(self, id):
            if gone := self.model.pop(id, None):
                self.client.forget(id)
                for other, memory in self.model.items():
                    if memory.successor == id:
                        memory.successor = None if gone.successor == other else gone.successor
            with pytest.raises(NotFoundError):
                self.client.get(id)

        @rule(policy=st.sampled_from(["rescore", "tiers", "compress", "expiry"]))
        def let_time_pass(self, policy):
            fake_clock.advance(days=40)
            store.call("maintenance.run", {"name": policy})

        @rule(word=words)
        def search(self, word):
            current = {id: m for id, m in self.model.items() if not (m.private or m.successor)}
            found = {hit.id: hit.content for hit in self.client.recall(word, limit=100)}
            matching = {id for id, memory in current.items() if word in memory.content}

            # A memory's neighbours may come with it.
            assert matching <= found.keys() <= (current.keys() if matching else set())
            assert found == {id: current[id].content for id in found}

        @invariant()
        def agrees_with_the_model(self):
            listed = self.client.list(include_superseded=True, limit=1000).items
            whole = (self.client.get(memory.id, peek=True) for memory in listed)

            assert self.model == {
                m.id: Expected(
                    m.content,
                    m.key,
                    m.private,
                    m.superseded_by,
                    [v.content for v in m.history],
                )
                for m in whole
            }

    limits = settings(max_examples=30, stateful_step_count=25, deadline=None, derandomize=True)
    run_state_machine_as_test(Memories, settings=limits)

    assert findings(store) == []
