import pytest

from tests.helpers.jobs import ENABLED
from tests.helpers.waiting import HANG_SECONDS


class Jobs:
    def __init__(self, store):
        self.store = store

    def __getattr__(self, verb):
        return lambda id, **more: self.store.call(f"execution.{verb}", {"id": id, **more})

    def wait(self, id, **more):
        return self.store.call("execution.wait", {"id": id, "timeoutSeconds": HANG_SECONDS, **more})

    def queue(self, code, **request):
        return self.store.call("execution.queue", {"code": code, **request})["id"]

    def run(self, code, **request):
        """The job with its output, once it has ended."""
        id = self.queue(code, **request)
        return self.wait(id) | self.output(id)


@pytest.fixture
def jobs_with(start):
    return lambda settings="": Jobs(start(ENABLED + settings))


@pytest.fixture
def jobs(jobs_with):
    return jobs_with()
