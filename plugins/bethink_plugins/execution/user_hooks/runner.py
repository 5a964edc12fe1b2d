"""The background process that runs the queued hooks after a short command, if no server runs."""

import sys
from contextlib import closing

from bethink.home import Home
from bethink.loading import Plugins
from bethink.runtime import Runtime
from bethink_plugins.execution.user_hooks.service import UserHooks

if __name__ == "__main__":
    with closing(Runtime(Plugins(Home.find(*sys.argv[1:]))).start(background=False)) as runtime:
        runtime.use(UserHooks).run_all_waiting()
