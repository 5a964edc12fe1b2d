"""A small shop's repository, and a month of what agents learned about it."""

import json
import os
import subprocess
import sys
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import bethink

CONFIG = 'user = "demo"\nenable = ["executions"]\n'

FILES = {
    "pyproject.toml": '[project]\nname = "shop"\ndependencies = ["fastapi"]\n',
    "README.md": "# Shop\n",
    "src/cart.py": """\
class Cart:
    def add(self, item):
        self.items.append(item)

    def total(self):
        subtotal = sum(item.cents for item in self.items)
        return subtotal - self.discount
""",
    "src/payments.py": """\
import gateway


def charge(order):
    return gateway.post("/charges", order.id, timeout=30)


def refund(order):
    return gateway.post("/refunds", order.id, key=order.id)
""",
    "tests/test_cart.py": "from src.cart import Cart\n",
}

# Days ago, type, text and anchors.
MEMORIES = [
    (
        28,
        "decision",
        "Prices are integer cents, never floats: `0.1 + 0.2` once cost a customer a cent",
        ["src/cart.py::Cart.total"],
    ),
    (27, "preference", "Run `make check` before every push", []),
    (24, "note", "Releases go out on Tuesdays, after the staging smoke test", []),
    (21, "fix", "The login page was slow because it fetched every avatar one by one", []),
    (
        21,
        "decision",
        "Refunds carry the order's id as their idempotency key, so a retry never pays twice",
        ["src/payments.py::refund"],
    ),
    (20, "note", "The payment gateway times out after 30 seconds", ["src/payments.py::charge"]),
    (16, "decision", "Discounts come off before tax, and totals round half up", []),
    (13, "fix", "Invoices showed the wrong currency because the locale was cached per process", []),
    (
        13,
        "note",
        "Staging uses the gateway's sandbox, where amounts that end in 13 cents are declined",
        [],
    ),
    (12, "preference", "Keep migrations and code changes in separate commits", []),
    (8, "decision", "Exchange rates are fetched once a day and stored with each order", []),
    (6, "fix", "The checkout test was flaky because two workers shared one coupon code", []),
    (5, "note", "Gift cards are a way to pay, not a discount, so they do not lower the tax", []),
    (
        2,
        "decision",
        "A cart holds at most 100 lines; larger orders go through the import",
        ["src/cart.py::Cart.add"],
    ),
]

NOTE = """\
# Checkout redesign

We keep **one page** for address and payment.

- Totals come from `Cart.total`, never from the browser
- Declined cards keep the cart

```python
order = cart.check_out(card)
```
"""


def make(home: Path, shop: Path) -> None:
    home.mkdir(parents=True)
    (home / "config.toml").write_text(CONFIG)
    _make_repository(shop)

    with bethink.open(home=home, cwd=shop) as client:
        ids = [_remember(client, *memory) for memory in MEMORIES]
        client.update(ids[0], tags=["money"], importance=85)
        client.call("memory.link", {"from": ids[0], "to": ids[6], "type": "refined by"})
        client.call("project.scan")

        note = client.call("note.create", {"content": NOTE, "tags": ["checkout"]})
        client.call("note.update", {"id": note["id"], "content": NOTE + "\nShips in March.\n"})
        client.call("note.create", {"content": "Ideas for coupons\n\nOne per order, at first."})

        question, answer = "When do releases go out?", "On Tuesdays, after the smoke test."
        client.call("chat.exchange", {"chatId": "support", "user": question, "assistant": answer})
        job = client.call("execution.queue", {"code": "print('Checked 1,204 orders')"})
        client.call("execution.wait", {"id": job["id"]})

        _work_as_an_agent(client, home, shop)

    _edit(shop / "src/cart.py", "item.cents for", "item.cents * item.quantity for")
    _edit(shop / "src/payments.py", "timeout=30", "timeout=60, retries=2")


def _make_repository(shop: Path) -> None:
    for name, text in FILES.items():
        (shop / name).parent.mkdir(parents=True, exist_ok=True)
        (shop / name).write_text(text)

    identity = ["-c", "user.name=demo", "-c", "user.email=demo@example.com"]
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start the shop"]):
        subprocess.run(["git", *identity, *command], cwd=shop, check=True, capture_output=True)


def _remember(client: bethink.Client, days: int, kind: str, text: str, files: list[str]) -> str:
    at = datetime.now(UTC) - timedelta(days=days)
    return client.remember(text, event_type=kind, files=files, timestamp=at).id


def _work_as_an_agent(client: bethink.Client, home: Path, shop: Path) -> None:
    """One turn of Claude Code, through the real hook."""
    prompt = "Why can a refund be paid twice?"
    answer = "The retry wrapper dropped the idempotency key. It is passed through now."
    failure = "Exit code 1\nAssertionError: paid 2 times"
    session = {"session_id": str(uuid.uuid4()), "cwd": str(shop)}

    def hook(event: str, **fields: object) -> None:
        subprocess.run(
            [Path(sys.executable).with_name("bethink-hook"), "--agent", "claude-code"],
            input=json.dumps({"hook_event_name": event, **session, **fields}).encode(),
            env={**os.environ, "BETHINK_HOME": str(home)},
            check=True,
            capture_output=True,
        )

    def tool(event: str, name: str, error: str | None = None, **arguments: str) -> None:
        hook(event, tool_name=name, tool_input=arguments, tool_use_id=uuid.uuid4().hex, error=error)

    hook("SessionStart", source="startup")
    hook("UserPromptSubmit", prompt=prompt)
    client.call("capture.drain")
    client.call("context.inject", {"query": prompt, "sessionId": session["session_id"]})

    tool("PostToolUse", "Read", file_path=str(shop / "src/payments.py"))
    tool("PostToolUseFailure", "Bash", failure, command="pytest -k refund")
    tool("PostToolUse", "Bash", command="pytest -k refund")
    hook("Stop", last_assistant_message=answer)
    client.call("capture.drain")


def _edit(file: Path, old: str, new: str) -> None:
    file.write_text(file.read_text().replace(old, new))
