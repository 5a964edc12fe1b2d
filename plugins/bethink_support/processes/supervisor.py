"""Stands between Bethink and a command: `supervisor.py SOCKET PROGRAM ARGUMENT...`.

It adopts the command's orphans, and kills them all when the command ends or the socket closes,
as it does if Bethink is killed. It reports `pid`, then `exit-code peak-memory cpu-seconds`.
It runs before every command, so it imports next to nothing.
"""

import _thread
import ctypes
import os
import resource
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_PR_SET_CHILD_SUBREAPER = 36
_SIGKILL = 9
# Python ignores SIGPIPE and SIGXFSZ, and a command would inherit that.
_RESTORED_SIGNALS = (13, 25)


def main() -> None:
    socket, command = int(sys.argv[1]), sys.argv[2:]
    for descriptor in map(int, os.listdir("/dev/fd")):
        if descriptor > 2:
            _ignoring_errors(os.set_inheritable, descriptor, False)

    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    try:
        # It stays in this session. The Pythons of conda and uv lack posix_spawn's setsid.
        pid = os.posix_spawn(
            command[0], command, os.environ, setpgroup=0, setsigdef=_RESTORED_SIGNALS
        )
    except OSError as error:
        os.write(socket, f"error {error.strerror}\n".encode())
        return

    _thread.start_new_thread(_kill_on_hangup, (socket, pid))
    _ignoring_errors(os.write, socket, b"%d\n" % pid)

    while (ended := os.wait())[0] != pid:
        pass
    _kill_the_rest(pid)

    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    report = f"{os.waitstatus_to_exitcode(ended[1])} {peak} {used.ru_utime + used.ru_stime}\n"
    _ignoring_errors(os.write, socket, report.encode())


def _kill_on_hangup(socket: int, group: int) -> None:
    _ignoring_errors(os.read, socket, 1)
    _ignoring_errors(os.killpg, group, _SIGKILL)


def _kill_the_rest(group: int) -> None:
    _ignoring_errors(os.killpg, group, _SIGKILL)

    # The children of each one that dies are adopted in turn.
    try:
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for pid, its_group in _children():
                    if its_group != os.getpid():
                        _ignoring_errors(os.killpg, its_group, _SIGKILL)
                    _ignoring_errors(os.kill, pid, _SIGKILL)
    except ChildProcessError:
        pass


def _children() -> list[tuple[int, int]]:
    """The pid and process group of each."""
    found = []

    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                _, parent, group, *_ = file.read().rpartition(b")")[2].split()
        except (OSError, ValueError):  # it has just ended
            continue

        if int(parent) == os.getpid():
            found.append((int(name), int(group)))

    return found


def _ignoring_errors(action: "Callable[..., object]", *arguments: object) -> None:
    """For what may already be gone: a process, a descriptor, or Bethink itself."""
    try:  # noqa: SIM105 (contextlib is slow to import)
        action(*arguments)
    except OSError:
        pass


if __name__ == "__main__":
    main()
    os._exit(0)
