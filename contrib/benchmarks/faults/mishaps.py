"""What the machine can do to a store. Each checks the outcome, and returns it in words."""

import os
import random
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

import bethink
from bethink import BethinkError, StorageError, UnavailableError
from bethink.testing import FakeClock, Instance

from .common import (
    IN_PROJECT,
    NO_MODEL,
    check_integrity,
    everything,
    fill,
    in_a_child,
    tell,
)

_SANDBOX = ("bwrap", "--dev-bind", "/", "/", "--die-with-parent")


def full_disk(folder: Path) -> str:
    """On a real file system of 8 MB, which needs bubblewrap."""
    return _outcome_of(
        "_fill_the_disk", folder, (*_SANDBOX, "--size", "8000000", "--tmpfs", str(folder))
    )


def _fill_the_disk(folder: Path) -> str:
    (ballast := folder / "ballast").write_bytes(bytes(4_000_000))
    acknowledged = []

    with Instance(folder, NO_MODEL) as store:
        try:
            for number in count():
                store.remember(text := f"{number} {os.urandom(2000).hex()}", **IN_PROJECT)
                acknowledged.append(text)
        except StorageError as error:
            refusal = _without(folder, error)

        assert sorted(everything(store)) == sorted(acknowledged)
        _refusal(lambda: store.call("backup.create", {"path": "copy"}))
        _refusal(lambda: store.call("store.export", {"path": "copy"}))

        ballast.unlink()
        store.remember("There is room again", **IN_PROJECT)

    with Instance(folder, NO_MODEL) as store:
        assert len(everything(store)) == len(acknowledged) + 1
        assert list(store.project.iterdir()) == []
        check_integrity(store, folder / "home")

    return f"`{refusal}`. All {len(acknowledged)} earlier writes were there; with room, it went on"


def read_only_home(folder: Path) -> str:
    with Instance(folder, NO_MODEL) as store:
        texts = fill(store, 100)

    home = str(folder / "home")
    refusal = _outcome_of("_open_read_only", folder, (*_SANDBOX, "--ro-bind", home, home))

    with Instance(folder, NO_MODEL) as store:
        assert set(everything(store)) == texts
        check_integrity(store, folder / "home")

    return f"`{refusal}`. Writable again, it was whole"


def _open_read_only(folder: Path) -> str:
    return _without(folder, _refusal(lambda: bethink.open(home=folder / "home")))


def truncated_database(folder: Path, seed: int, cuts: int) -> str:
    chance, kept = random.Random(seed), []

    for cut in range(cuts):
        with Instance(place := folder / str(cut), NO_MODEL) as store:
            early = fill(store, 500)
            store.call("backup.create")
            for text in (late := {f"Late {number}" for number in range(100)}):
                store.remember(text, **IN_PROJECT)

        database = place / "home/bethink.db"
        os.truncate(database, chance.randrange(database.stat().st_size))

        with Instance(place, NO_MODEL) as store:
            left = set(everything(store))
            notice = store.call("system.status")["recovery"]
            assert early <= left <= early | late
            assert left == early | late or "MAY BE MISSING" in notice

            store.call("doctor.check", {"fix": True})
            store.settle()
            assert len(store.recall("passed", limit=1000, **IN_PROJECT)) == 500
            kept.append(len(left & late))

    return (
        f"Cut at {cuts} random lengths, it recovered with all of the backup's memories and"
        f" {min(kept)} to {max(kept)} of the 100 later ones, and said when some might be missing"
    )


def truncated_log(folder: Path, seed: int, cuts: int) -> str:
    chance, kept = random.Random(seed), []

    for cut in range(cuts):
        with in_a_child(__name__, "_write_and_die", place := folder / str(cut)):
            pass

        log = place / "home/bethink.db-wal"
        os.truncate(log, chance.randrange(32, log.stat().st_size))

        with Instance(place, NO_MODEL) as store:
            left = sorted(everything(store))
            assert left == [f"Write {number:02}" for number in range(len(left))]
            assert "ARE MISSING" in store.call("system.status")["recovery"]

            store.call("doctor.check", {"fix": True})
            check_integrity(store, place / "home")
            kept.append(len(left))

    return (
        f"Cut at {cuts} random lengths after a crash, it opened sound with the first {min(kept)} to"
        f" {max(kept)} of 20 writes, and said that the last were missing"
    )


def _write_and_die(folder: Path) -> None:
    Instance(folder, NO_MODEL).close()
    store = Instance(folder, NO_MODEL)

    for number in range(20):
        store.remember(f"Write {number:02}", **IN_PROJECT)
    os._exit(0)


def jumping_clock(folder: Path) -> str:
    clock = FakeClock()

    with Instance(folder, NO_MODEL, clock=clock) as store:
        texts = fill(store, 100)
        store.call("chat.add", {"chatId": "c", "role": "user", "content": "Hello"})
        store.call("maintenance.list")

        for days in (0, 3650, -7300, 3650):
            clock.jump(days=days)
            store.remember(text := f"Written on {clock.now().date()}", **IN_PROJECT)
            texts.add(text)

            clock.advance(days=1)
            store.run_task("maintenance")
            store.run_task("chat.sweep")

            runs = [policy["lastRun"] for policy in store.call("maintenance.list")["items"]]
            assert {(run["startedAt"][:4], run["error"]) for run in runs} == {
                (str(clock.now().year), None)
            }
            assert set(everything(store)) == texts
            assert len(store.recall("passed", limit=1000, **IN_PROJECT)) == 100
            assert len(store.call("chat.history", {"chatId": "c"})["items"]) == 1

        check_integrity(store, folder / "home")

    return "Ten years on, twenty back, and right again: each time all ran, and nothing was lost"


def restarted_postgres(folder: Path, config: str, restart: Callable[[], None], times: int) -> str:
    acknowledged: list[str] = []
    errors: list[BaseException] = []
    stopping = threading.Event()

    def write(writer: int) -> None:
        for number in count():
            if stopping.is_set():
                return
            try:
                store.remember(text := f"Writer {writer} says {number}", **IN_PROJECT)
                acknowledged.append(text)
            except Exception as error:
                errors.append(error)
                time.sleep(0.05)

    def wait_for_more() -> None:
        wanted, deadline = len(acknowledged) + 30, time.monotonic() + 120
        while len(acknowledged) < wanted:
            assert time.monotonic() < deadline, errors[-1:]
            time.sleep(0.02)

    with Instance(folder, NO_MODEL + config) as store:
        writers = [threading.Thread(target=write, args=[number]) for number in range(4)]
        try:
            for writer in writers:
                writer.start()
            for _ in range(times):
                wait_for_more()
                restart()
            wait_for_more()
        finally:
            stopping.set()
            for writer in writers:
                writer.join()

        stored = everything(store)
        assert (set(acknowledged) - set(stored), len(stored)) == (set(), len(set(stored)))
        assert [error for error in errors if not isinstance(error, UnavailableError)] == []
        check_integrity(store, folder / "home")

    return (
        f"Crashed and started {times} times under four writers: {len(errors)} requests got"
        f" `unavailable`, and each of the {len(acknowledged):,} acknowledged writes was there once"
    )


def _refusal(action: Callable[[], object]) -> BethinkError:
    try:
        action()
    except StorageError as error:
        return error

    raise AssertionError("It was not refused")


def _without(folder: Path, error: Exception) -> str:
    return str(error).replace(f"{folder}/", "")


def _outcome_of(function: str, folder: Path, through: tuple[str, ...]) -> str:
    with in_a_child(__name__, function, folder, through=through) as child:
        outcome = child.stdout.read().strip()

    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, function)
    return outcome


if __name__ == "__main__":
    tell(globals()[sys.argv[1]](Path(sys.argv[2])))
