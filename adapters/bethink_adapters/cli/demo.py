"""`bethink demo`: the main job, in a throw-away home and repository."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bethink.home import Home
from bethink_adapters.cli.memories import describe_freshness
from bethink_adapters.cli.output import print_info, say, warn
from bethink_adapters.cli.progress import wait_until_indexed
from bethink_adapters.formatting.text import indented
from bethink_support.agents.spool import Spool

if TYPE_CHECKING:
    from bethink.client import Client

_CART = "class Cart:\n    def total(self):\n        return sum(i.cents for i in self.items)\n"
_TIDIED_CART = """class Cart:
    def clear(self):
        self.items = []

    def total(self):
        # Of every item.
        return sum(
            i.cents for i in self.items
        )
"""

_PROMPT = "Add httpx to the dependencies. Never use pip here, always uv."
_ANSWER = "Added it with `uv add httpx`."

_FACTS = [
    ("Prices are integer cents, never floats", ["src/cart.py::Cart.total"]),
    ("Run the test suite with `make check` before every push", []),
    ("Releases go out on Tuesdays, after the staging smoke test", []),
    ("The login page is slow because it fetches every avatar one by one", []),
    ("The payment gateway times out after 30 seconds", []),
    ("Staging's database is postgres://shop:hunter2@db.example/shop", []),
]
_CORRECTION = "The payment gateway times out after 60 seconds"
_QUESTIONS = [
    "how do we represent money?",
    "why does signing in take so long?",
    "when do we ship new versions?",
    "gateway timeout",
]


@click.command(epilog="Example: bethink demo")
def demo() -> None:
    """See Bethink at work. Your own memories are not touched."""
    from bethink.client import Client
    from bethink.local import LocalConnection

    with tempfile.TemporaryDirectory(prefix="bethink-demo-") as folder:
        top = Path(folder).resolve()
        home = Home(top / "home", top / "home" / "config.toml")
        shop = _make_repository(top / "shop")

        with Client(LocalConnection.open(home, background=True, cwd=shop)) as agent:
            _say_a_rule_once(agent, Spool(home.path), shop)
            _learn(agent)

        with Client(LocalConnection.open(home, background=True, cwd=shop)) as agent:
            _ask(agent)
            _change_the_code(agent, shop / "src" / "cart.py")

    say('\nNow with your own: bethink remember "...", then bethink recall "..."')


def _make_repository(shop: Path) -> Path:
    (shop / "src").mkdir(parents=True)
    (shop / "src" / "cart.py").write_text(_CART)

    if shutil.which("git"):
        environment = {
            key: value for key, value in os.environ.items() if not key.startswith("GIT_")
        }
        subprocess.run(["git", "init"], cwd=shop, env=environment, capture_output=True, check=True)

    return shop


def _say_a_rule_once(agent: "Client", spool: Spool, shop: Path) -> None:
    """With the events that an agent's hooks would send."""
    from bethink.contracts.context import RULES_TAG

    def event(session: str, kind: str, text: str) -> dict[str, object]:
        about = {"id": f"{session}-{kind}", "agent": "claude-code", "session": session}
        where = {"at": time.time(), "folder": str(shop), "cwd": str(shop)}
        return {**about, **where, "kind": kind, "text": text}

    say(f"You tell an agent that works on a shop, once:\n\n  > {_PROMPT}")
    spool.add(event("first", "prompt", _PROMPT))
    spool.add(event("first", "answer", _ANSWER))
    agent.call("capture.drain")

    request = {"event": event("second", "start", "startup"), "until": time.time() + 60}
    context = agent.call("capture.answerHook", request)
    rules, closing, _ = context["text"].partition(f"</{RULES_TAG}>")

    say(f"\nThe next session, of any connected agent, opens with:\n\n{indented(rules + closing)}")
    say("\nAnd you are told:\n")
    say(indented("\n".join(context["notices"])))


def _learn(agent: "Client") -> None:
    say("\nThe agent also remembers what it learns:\n")

    for fact, files in _FACTS:
        captured = agent.remember(fact, files=files)
        say(f"  + {agent.get(captured.id).content}")

    say("\nOne fact changes:\n")
    correction = agent.remember(_CORRECTION)
    say(f"  + {_CORRECTION}")

    for close in correction.similar:
        agent.update(correction.id, supersedes=close.id)
        say(f"  - {close.preview} (Bethink saw the likeness; the agent superseded it)")

    if agent.call("system.status")["embedder"]["state"] == "downloading":
        print_info("\nDownloading the embedding model, once.")
    if reason := wait_until_indexed(agent):
        warn([f"{reason}. Search is by keyword only until it is there."])


def _ask(agent: "Client") -> None:
    say("\nAfter a restart, the next session asks in its own words:")
    agent.recall("load the model before anything is timed")

    for question in _QUESTIONS:
        started = time.perf_counter()
        hits = agent.recall(question, limit=1)
        milliseconds = (time.perf_counter() - started) * 1000

        say(f"\n  ? {question}")
        for hit in hits:
            details = [f"score {hit.score:.2f}", f"{milliseconds:.0f} ms", *hit.files]
            say(f"    {hit.content} ({', '.join(details)})")
        if not hits:
            say("    nothing found")


def _change_the_code(agent: "Client", cart: Path) -> None:
    edits = [
        ("Someone reformats Cart.total and adds a method. The memory still holds:", _TIDIED_CART),
        ("Then Cart.total itself changes:", _TIDIED_CART.replace("i.cents", "i.cents / 100")),
    ]

    for story, code in edits:
        cart.write_text(code)
        say(f"\n{story}\n")

        for hit in agent.recall(_FACTS[0][0], limit=1):
            say(f"    {hit.content}")
            say(f"    [{hit.freshness and describe_freshness(hit.freshness)}]")

    say("\nThe agent can see what changed, and confirm, correct or forget the memory:\n")
    for memory in agent.call("memory.check")["items"]:
        for change in agent.call("memory.diff", {"id": memory["id"]})["items"]:
            say(indented(change["diff"]))
