import threading

from bethink import Task, Wrapper, hookimpl
from bethink.contracts.scheduling import Scheduler
from bethink_plugins.maintenance.scheduler import threads
from tests.helpers.agents import ClaudeCode, in_process
from tests.helpers.waiting import HANG_SECONDS, eventually


def test_an_exclusive_task_runs_once_a_period_among_all_processes(start, fake_clock):
    runs, looks = [], []

    class CountedWake(threading.Event):
        def wait(self, timeout=None):
            looks.append(self)
            return super().wait(timeout)

    tasks = [
        Task(
            name="sweep", run=lambda: runs.append(1), every_seconds=3600, exclusive=True, wake=wake
        )
        for wake in (CountedWake(), CountedWake())
    ]
    schedulers = [start().host.use(Scheduler) for _ in tasks]

    def look_again(**duration):
        looks.clear()
        fake_clock.advance(**duration)
        for task in tasks:
            task.wake.set()
        eventually(lambda: len(set(looks)) == 2)
        return len(runs)

    for scheduler, task in zip(schedulers, tasks, strict=True):
        scheduler.start([task])
    eventually(lambda: len(set(looks)) == 2)

    assert [len(runs), look_again(minutes=59), look_again(minutes=2)] == [1, 1, 2]
    assert look_again(days=-30) == 3
    for scheduler in schedulers:
        scheduler.stop()


def test_status_shows_a_failing_task_until_it_recovers(store):
    broken = threading.Event()
    broken.set()

    def run():
        if broken.is_set():
            raise OSError("the disk is on fire")

    scheduler = store.host.use(Scheduler)
    scheduler.start([Task(name="flaky", run=run, every_seconds=0.01)])

    failing = eventually(lambda: store.call("system.status")["failingTasks"])
    broken.clear()
    eventually(lambda: not store.call("system.status")["failingTasks"])
    scheduler.stop()

    assert failing == {"flaky": "the disk is on fire"}


def test_no_task_begins_a_step_while_a_hook_is_answered(start, monkeypatch):
    monkeypatch.setattr(threads, "_LONGEST_HOLD_SECONDS", HANG_SECONDS)
    happened = []

    def search(request, caller, run):
        if not happened:
            scheduler.start([Task(name="a", run=lambda: happened.append("step"), every_seconds=60)])
        result = run(request)
        happened.append("searched")
        return result

    class StartsATaskInASearch:
        @hookimpl
        def bethink_wrappers(self):
            yield Wrapper("memory.search", search)

    store = start('enable = ["eager"]', plugins={"eager": StartsATaskInASearch()})
    scheduler = store.host.use(Scheduler)
    store.remember("Invoices are rounded half up")
    store.settle()

    ClaudeCode(in_process(store), store.project).prompt("how are invoices rounded?")
    eventually(lambda: "step" in happened)
    scheduler.stop()

    assert (happened[0], happened.index("step")) == ("searched", len(happened) - 1)


def test_a_task_is_not_held_for_ever(store, monkeypatch):
    monkeypatch.setattr(threads, "_LONGEST_HOLD_SECONDS", 0.01)
    scheduler, ran = store.host.use(Scheduler), threading.Event()

    with scheduler.held():
        scheduler.start([Task(name="patient", run=ran.set, every_seconds=3600)])
        assert ran.wait(HANG_SECONDS)

    scheduler.stop()
