import threading

from bethink import Task
from bethink.contracts.scheduling import Scheduler
from tests.helpers.waiting import eventually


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
