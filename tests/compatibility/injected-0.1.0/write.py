"""Wrote the files beside it. Run it with version 0.1.0, which counted an injection as a read.

It lives the same days twice, and `expected.json` has the outcome of the time without injections.
"""

import gzip
import json
import shutil
import tempfile
from pathlib import Path
from unittest.mock import patch

from bethink.testing import FakeClock, Instance

HERE = Path(__file__).parent
CONFIG = 'user = "someone"\nembedder = "none"\n'
FIELDS = ("importance", "tier", "accessCount")


def live(store, clock, *, injecting):
    def remember(key, content, **fields):
        (store.project / key).touch()
        return store.remember(content, key=key, files=[key], **fields).id

    def inject(id, times):
        clock.advance(seconds=1)
        files = store.call("memory.get", {"id": id, "peek": True})["files"]
        for _ in range(times if injecting else 0):
            request = {"files": files, "sessionId": session, "compacted": True}
            assert store.call("context.inject", request)["ids"] == [id]
            clock.advance(seconds=1)

    session = store.call("session.create")["id"]

    inject(remember("rejected", "Fix the race with a sleep"), 25)
    inject(remember("important", "Never deploy on Fridays", importance=90), 10)
    inject(remember("most", "Backups are encrypted", importance=100), 3)
    inject(remember("preference", "Tabs, not spaces", event_type="preference"), 25)
    inject(remember("daily", "The linter runs first"), 700)

    read = remember("read", "The queue is flushed at midnight")
    for _ in range(3):
        store.get(read)
        inject(read, 7)

    studied = remember("studied", "Prices are integer cents")
    for _ in range(20):
        store.get(studied)
    inject(studied, 5)

    inject(edited := remember("edited", "The standup is at nine", importance=60), 20)
    store.update(edited, content="The standup is at ten")
    inject(edited, 5)

    inject(rated := remember("rated", "Staging has no mail server"), 20)
    store.update(rated, importance=85)
    inject(rated, 4)

    store.update(pinned := remember("pinned", "Ask before dropping a table"), tier="hot")
    inject(pinned, 25)

    # With no timeline, only the table of what was given tells of this one.
    session = "never-started"
    inject(remember("untracked", "The cache holds an hour"), 1)

    store.call("maintenance.run", {"name": "tiers"})


def main():
    for injecting in (False, True):
        clock = FakeClock()
        with (
            tempfile.TemporaryDirectory() as top,
            Instance(Path(top), CONFIG, clock=clock) as store,
        ):
            live(store, clock, injecting=injecting)

            if injecting:
                export = store.call("store.export", {"path": f"{top}/export.jsonl"})["path"]
                backup = shutil.copyfile(store.call("backup.create")["path"], f"{top}/bethink.db")
                for path in map(Path, (export, backup)):
                    (HERE / f"{path.name}.gz").write_bytes(
                        gzip.compress(path.read_bytes(), mtime=0)
                    )
            else:
                memories = store.call("memory.list")["items"]
                expected = {m["key"]: {name: m[name] for name in FIELDS} for m in memories}
                (HERE / "expected.json").write_text(json.dumps(expected, indent=2) + "\n")


if __name__ == "__main__":
    with patch("socket.gethostname", return_value="somewhere"):
        main()
