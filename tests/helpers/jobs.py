import time
from types import SimpleNamespace

import psutil
import pytest

from bethink_support.processes import run

ENABLED = 'enable = ["executions"]\n[plugins.executions]\n'

needs_bubblewrap = pytest.mark.bubblewrap

# It leaves a process in a session of its own, with no environment, and prints that one's pid.
DAEMON = """
import subprocess, sys
child = subprocess.Popen(["sleep", "600"], start_new_session=True, env={"PATH": "/bin:/usr/bin"})
print(child.pid)
"""


def skip_time_of_commands(monkeypatch, seconds):
    """Moves on the clock by which running commands time out."""
    monkeypatch.setattr(run, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + seconds))


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
