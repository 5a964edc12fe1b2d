import subprocess
import sys

PROGRAM = """
import atexit, os
from bethink_support.background import in_background

def show(text):
    print(in_background(text.upper).result(), flush=True)

show("parent")
if os.fork() == 0:
    show("child")
    os._exit(0)

os.wait()
atexit.register(lambda: print(repr(in_background(lambda: 1 / 0).exception())))
atexit.register(show, "at exit")
"""


def test_it_still_works_after_a_fork_and_while_python_exits():
    command = [sys.executable, "-c", PROGRAM]
    done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)

    failure = "ZeroDivisionError('division by zero')"
    assert done.stdout.splitlines() == ["PARENT", "CHILD", "AT EXIT", failure]
