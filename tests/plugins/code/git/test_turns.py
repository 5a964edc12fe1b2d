"""Automatic captures anchor to the symbols that were edited."""

from datetime import UTC, datetime

import pytest

from tests.helpers.agents import in_process
from tests.helpers.code import edit
from tests.helpers.repositories import commit_files, git

OLD, NEW = "sum(item.cents for item in self.items)", "round(sum(self.prices))"


@pytest.fixture
def agent(agent_kind, store, shop):
    # Files are written at the real time, and a turn ends after its edits.
    clock = store.host.clock
    clock.advance(seconds=(datetime.now(UTC) - clock.now()).total_seconds() + 600)
    return agent_kind(in_process(store), shop)


def turn_memory(store):
    [memory] = [m for m in store.list().items if m.content.count("totals")]
    return memory


def test_a_turn_is_anchored_to_the_symbol_that_it_edited(store, shop, agent):
    agent.prompt("Fix the totals, which are a cent out")
    agent.edit("src/cart.py", OLD, NEW)
    agent.edit("src/cart.py", "import math", "import math\nimport os\nimport re")
    agent.answer("The sum is now rounded once, at the end.")

    memory = turn_memory(store)
    assert (memory.files, memory.freshness.status) == (["src/cart.py::Cart.total"], "fresh")
    assert "self.prices" not in str(memory)

    edit(shop, "src/cart.py", "append", "extend")
    assert turn_memory(store).freshness.status == "fresh"

    edit(shop, "src/cart.py", NEW, "0")
    assert turn_memory(store).freshness.status == "changed"


def test_a_removed_line_counts_for_its_symbol(store, shop, agent):
    edit(shop, "src/cart.py", "    return math", "    print(cents)\n    return math")

    agent.prompt("Stop printing the totals")
    agent.edit("src/cart.py", "def round_up(cents):\n    print(cents)", "def round_up(cents):")
    agent.answer("I took out the print that was left from debugging.")

    assert turn_memory(store).files == ["src/cart.py::round_up"]


def test_code_that_changed_while_the_event_waited_is_not_vouched_for(store, shop, agent):
    store.host.clock.advance(days=-1)

    agent.prompt("Fix the totals, which are a cent out")
    agent.edit("src/cart.py", OLD, NEW)
    agent.answer("The sum is now rounded once, at the end.")

    assert turn_memory(store).freshness.status == "unchecked"


def test_a_formatter_that_runs_after_the_edit_keeps_its_symbol(store, shop, agent):
    agent.prompt("Fix the totals, which are a cent out")
    agent.edit("src/cart.py", OLD, NEW)
    edit(shop, "src/cart.py", NEW, f"({NEW})")
    agent.answer("The sum is now rounded once, at the end.")

    assert turn_memory(store).files == ["src/cart.py::Cart.total"]


def test_a_turn_that_ends_on_another_branch_belongs_to_its_edits(store, shop, agent):
    git(shop, "switch", "-c", "rounding")
    agent.prompt("Fix the totals, which are a cent out")
    agent.edit("src/cart.py", OLD, NEW)
    commit_files(shop, {})
    git(shop, "switch", "main")
    agent.answer("The sum is now rounded once, at the end.")

    memory = turn_memory(store)
    assert (memory.git_branch, memory.freshness.unmerged) == ("rounding", True)

    git(shop, "merge", "rounding")
    assert turn_memory(store).freshness.labels == []
