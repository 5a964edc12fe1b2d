"""kill -9 at random moments. A child works and says what was acknowledged; the parent checks it."""

import json
import os
import random
import shutil
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import bethink
from bethink import Migration, Storage, VectorIndex, hookimpl
from bethink.testing import Instance

from .common import (
    IN_PROJECT,
    NO_MODEL,
    ShiftedClock,
    check_integrity,
    everything,
    fill,
    in_a_child,
    tell,
)


class Scenario(ABC):
    config = NO_MODEL

    def open(self, folder: Path) -> Instance:
        """A minute on, so that the dead process's leases have run out."""
        return Instance(folder, self.config, clock=ShiftedClock(minutes=1))

    def prepare(self, folder: Path) -> None:
        Instance(folder, self.config).close()

    @abstractmethod
    def work(self, folder: Path) -> Iterator[int]:
        """Yields 0 when the part begins that may be cut short, and then each acknowledgement."""

    @abstractmethod
    def verify(self, store: Instance, acknowledged: int) -> None: ...


class Writes(Scenario):
    """Captures, updates and forgets, while the model embeds in the background."""

    config = ""

    def work(self, folder):
        # Never closed, as that takes so long that most kills would fall after the writes.
        client = bethink.open(home=folder / "home", cwd=folder / "project")
        client.remember("The model is loaded", scope="global")
        client.forget(client.recall("model")[0].id)
        yield 0

        for number in range(1, 121):
            key, content = self._step(number)
            if content:
                client.remember(content, key=key, **IN_PROJECT)
            else:
                client.forget(key=key, **IN_PROJECT)
            yield number

    def verify(self, store, acknowledged):
        # The write that was under way may have been committed too, but only whole.
        assert sorted(everything(store)) in map(self._after, (acknowledged, acknowledged + 1))

    def _step(self, number: int) -> tuple[str, str | None]:
        key = f"key {number - [3, 0, 0, 1][number % 4]}"
        return key, f"Text {number} " + "and more " * (number % 7 * 60) if number % 4 else None

    def _after(self, steps: int) -> list[str]:
        return sorted(filter(None, dict(map(self._step, range(1, steps + 1))).values()))


class Migrations(Scenario):
    """A plugin's two migrations, and the backup that comes before them."""

    _ROWS = 150_000

    @hookimpl
    def bethink_migrations(self):
        numbers = f"WITH n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {self._ROWS})"
        yield Migration(
            "a", f"CREATE TABLE big (i INTEGER); {numbers} INSERT INTO big SELECT i FROM n"
        )
        yield Migration("b", "ALTER TABLE big ADD twice INTEGER; UPDATE big SET twice = 2 * i")

    def open(self, folder):
        return Instance(folder, f'{NO_MODEL}enable = ["big"]', plugins={"big": self})

    def prepare(self, folder):
        with Instance(folder, NO_MODEL) as store:
            fill(store, 2000)

    def work(self, folder):
        Instance(folder, NO_MODEL).close()  # so that the time goes to migrating, not importing
        yield 0
        self.open(folder).close()

    def verify(self, store, acknowledged):
        rows = store.host.use(Storage).query("SELECT count(*) FROM big WHERE twice = 2 * i")
        assert (rows, len(everything(store))) == ([(self._ROWS,)], 2000)
        assert store.call("backup.list")["items"]


class Imports(Scenario):
    _TEXTS = [f"Likes tea number {number}" for number in range(500)]

    def prepare(self, folder):
        super().prepare(folder)
        items = [{"id": number, "memory": text} for number, text in enumerate(self._TEXTS)]
        (folder / "project/mem0.json").write_text(json.dumps(items))

    def work(self, folder):
        with Instance(folder, NO_MODEL) as store:
            request, stored = {"path": "mem0.json", "maxSeconds": 0, **IN_PROJECT}, 0
            yield 0

            while True:
                step = store.call("store.import", request)
                yield (stored := stored + step["stored"])
                if not step["next"]:
                    return
                request["cursor"] = step["next"]

    def verify(self, store, acknowledged):
        assert set(self._TEXTS[:acknowledged]) <= set(everything(store))

        store.call("store.import", {"path": "mem0.json", **IN_PROJECT})
        assert sorted(everything(store)) == sorted(self._TEXTS)


class Sync(Scenario):
    """New files become notes, and updates of those are written out."""

    _COUNT = 40

    def work(self, folder):
        with Instance(folder, NO_MODEL) as store:
            first = store.call("note.create", {"content": "First", **IN_PROJECT})
            for number in range(self._COUNT):
                Path(first["path"]).with_name(f"{number:02}.md").write_text(f"Note {number:02}")
            yield 0

            store.call("note.sync")
            for number, note in enumerate(self._notes(store), 1):
                changes = {"id": note["id"], "content": f"{note['content']}, changed"}
                store.call("note.update", changes | IN_PROJECT)
                yield number

    def verify(self, store, acknowledged):
        assert store.call("note.sync")["warnings"] == []
        notes = self._notes(store)

        assert [note["content"][:7] for note in notes] == [
            f"Note {n:02}" for n in range(self._COUNT)
        ]
        assert all(note["content"].endswith("changed") for note in notes[:acknowledged])
        assert all(Path(n["path"]).read_text().strip().endswith(n["content"]) for n in notes)

    def _notes(self, store):
        notes = store.call("note.list", {"limit": 1000, **IN_PROJECT})["items"]
        return sorted((n for n in notes if n["content"] != "First"), key=lambda n: n["content"])


class Reindexing(Scenario):
    config = ""

    def prepare(self, folder):
        with Instance(folder) as store:
            fill(store, 200)
            store.settle()

    def work(self, folder):
        with Instance(folder) as store:
            store.settle()
            yield 0

            for embed in (False, True, False):
                store.call("index.rebuild", {"embed": embed})
                store.settle()

    def verify(self, store, acknowledged):
        store.settle()
        assert len(store.host.use(VectorIndex).ids(0, 10**9)) == 200
        assert len(store.recall("passed", limit=1000, **IN_PROJECT)) == 200


SCENARIOS = {
    kind.__name__.lower(): kind() for kind in (Writes, Migrations, Imports, Sync, Reindexing)
}


class Tally(NamedTuple):
    kills: int
    # A child that had finished before its moment came counts as no kill, and is checked too.
    finished: int
    acknowledged: int


def campaign(name: str, folder: Path, kills: int, seed: int) -> Tally:
    scenario, chance = SCENARIOS[name], random.Random(f"{name} {seed}")
    place, template = folder / "store", folder / "template"
    scenario.prepare(place)
    shutil.copytree(place, template)

    def attempt(seconds: float | None) -> tuple[bool, int, float]:
        shutil.rmtree(place)
        shutil.copytree(template, place)
        was_killed, acknowledged, took = _run_child(name, place, seconds)

        with scenario.open(place) as store:
            check_integrity(store, place / "home")
            scenario.verify(store, acknowledged)
            check_integrity(store, place / "home")

        return was_killed, acknowledged, took

    *_, duration = attempt(None)
    tally = Tally(0, 0, 0)

    while tally.kills < kills:
        was_killed, acknowledged, took = attempt(chance.uniform(0, duration))
        tally = Tally(
            tally.kills + was_killed,
            tally.finished + (not was_killed),
            tally.acknowledged + acknowledged,
        )
        duration = duration if was_killed else took

    return tally


def _run_child(name: str, folder: Path, kill_after: float | None) -> tuple[bool, int, float]:
    with in_a_child(__name__, name, folder) as child:
        assert child.stdout.readline() == "0\n"
        started = time.monotonic()

        if kill_after is not None:
            time.sleep(kill_after)
            child.kill()
        lines = [line for line in child.stdout if line.endswith("\n")]

    done = [line for line in lines if line.startswith("done")]
    assert done or child.returncode == -9
    numbers = [int(line) for line in lines if line not in done]

    return not done, max(numbers, default=0), float(done[0].split()[1]) - started if done else 0


if __name__ == "__main__":
    for acknowledgement in SCENARIOS[sys.argv[1]].work(Path(sys.argv[2])):
        tell(acknowledgement)
    tell(f"done {time.monotonic()}")
    os._exit(0)
