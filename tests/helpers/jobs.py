import shutil

import psutil
import pytest

ENABLED = 'enable = ["executions"]\n[plugins.executions]\n'

needs_bubblewrap = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")

# It leaves a process in a session of its own, with no environment, and prints that one's pid.
DAEMON = """
import subprocess, sys
child = subprocess.Popen(["sleep", "600"], start_new_session=True, env={"PATH": "/bin:/usr/bin"})
print(child.pid)
"""


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
