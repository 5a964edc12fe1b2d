"""What a short command leaves behind when no server runs: a process that runs the waiting hooks."""

import sys
from contextlib import closing

from bethink import Host
from bethink.home import Home
from bethink.loading import Plugins
from bethink.paths import open_private
from bethink.runtime import Runtime
from bethink_plugins.execution.user_hooks.runs import Runs
from bethink_plugins.execution.user_hooks.settings import HookSettings
from bethink_plugins.execution.user_hooks.user_hook import UserHook
from bethink_support.processes.detached import spawn_detached
from bethink_support.server.link import try_lock


def hand_over(host: Host) -> None:
    if _has_waiting(host):
        spawn_detached(__name__, str(host.home.config_file), str(host.home.path))


def main(config: str, home: str) -> None:
    with closing(Runtime(Plugins(Home.find(config, home))).start(background=False)) as host:
        hooks = [UserHook(host, *named) for named in host.settings(HookSettings).hooks().items()]

        # It looks again after letting go, as another may have given way to it meanwhile.
        while _has_waiting(host):
            with open(host.home.path / "hooks.lock", opener=open_private) as lock:
                if not try_lock(lock.fileno()):
                    return

                for hook in hooks:
                    hook.run_next()


def _has_waiting(host: Host) -> bool:
    return any(map(Runs(host).count_waiting, host.settings(HookSettings).hooks()))


if __name__ == "__main__":
    main(*sys.argv[1:])
