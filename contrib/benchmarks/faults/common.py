import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from bethink import Client

NO_MODEL = 'embedder = "none"\n'
IN_PROJECT = {"project": "faults"}

_ROOT = Path(__file__).parents[3]


class ShiftedClock:
    def __init__(self, **shift: float) -> None:
        self.shift = timedelta(**shift)

    def now(self) -> datetime:
        return datetime.now(UTC) + self.shift


def in_a_child(
    module: str, *arguments: object, through: tuple[str, ...] = ()
) -> subprocess.Popen[str]:
    command = [*through, sys.executable, "-m", module, *map(str, arguments)]
    return subprocess.Popen(command, cwd=_ROOT, stdout=subprocess.PIPE, text=True)


def tell(line: object) -> None:
    print(line, flush=True)


def fill(client: Client, count: int) -> set[str]:
    texts = [f"Build number {number} passed on the first try" for number in range(count)]

    for first in range(0, count, 1000):
        items = [{"eventType": "note", "content": text} for text in texts[first : first + 1000]]
        client.call("memory.captureBatch", {"items": items, **IN_PROJECT})

    return set(texts)


def everything(client: Client) -> list[str]:
    texts, cursor = [], None

    while True:
        page = client.list(limit=1000, cursor=cursor, **IN_PROJECT)
        texts += [memory.content for memory in page.items if memory.origin != "mirror"]
        if not (cursor := page.next):
            return texts


def check_integrity(client: Client, home: Path) -> None:
    """Nothing may need repair, and no recovery may have hidden that."""
    findings = [f for check in client.call("doctor.check")["items"] for f in check["findings"]]

    assert findings == [], findings
    assert list(home.glob("*.corrupt.*")) == []
