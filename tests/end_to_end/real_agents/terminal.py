"""Types into a program on a terminal, as a user would."""

import os
import pty
import re
import select
import subprocess
import termios
import time

_ESCAPES = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*\x07?)")
# These only end a hang, and keep Enter apart from the text: together they count as a paste.
_LONGEST_WAIT, _PAUSE = 180, 0.5


def run_on_a_terminal(command, dialogue, **options):
    """For each pair of the dialogue, waits to be shown the first text and enters the second."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, 200))
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    process = subprocess.Popen(command, start_new_session=True, **streams, **options)
    os.close(theirs)
    shown, last_typed = bytearray(), 0

    def read(seconds, until=None):
        end = time.monotonic() + seconds

        while not (until and until.encode() in _ESCAPES.sub(b"", shown[last_typed:])):
            left = end - time.monotonic()
            if left < 0 or not select.select([ours], [], [], left)[0]:
                return False
            try:
                shown.extend(os.read(ours, 65536))
            except OSError:  # the program has ended
                return False

        return True

    for awaited, line in dialogue:
        if not read(_LONGEST_WAIT, awaited):
            break

        last_typed = len(shown)
        for keys in (line, "\r"):
            read(_PAUSE)
            os.write(ours, keys.encode())
    else:
        read(_LONGEST_WAIT)

    try:
        process.wait(_PAUSE * 10)
    except subprocess.TimeoutExpired:
        process.terminate()

    return process.wait(), _ESCAPES.sub(b"", shown).decode(errors="replace")
