"""The server process: one for each home, under an OS lock."""

import ctypes
import gc
import logging
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext

import anyio

from bethink import BethinkError, ConfigError, ConflictError, Transport
from bethink.home import Home
from bethink.hook_calls import blame
from bethink.loading import Plugins
from bethink.paths import open_private
from bethink.runtime import Runtime
from bethink.version import VERSION
from bethink_adapters.server.lifetime import Lifetime
from bethink_support.logs import JsonLines, log_to_file
from bethink_support.server import link
from bethink_support.server.link import try_lock

log = logging.getLogger(__name__)

_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_M_ARENA_MAX = -8  # from malloc.h


def run_on_demand() -> str | None:
    """For the client that has started this process. Returns what went wrong, for the log."""
    try:
        run_server(Home.find(), on_demand=True)
    except BethinkError as error:
        return f"Error: {error}"

    return None


def run_server(home: Home, *, on_demand: bool) -> None:
    if not on_demand:
        (to_stderr := logging.StreamHandler()).setFormatter(JsonLines())
        logging.basicConfig(handlers=[to_stderr])
    elif os.fork():
        os._exit(0)  # the client reaps this process, and the server is then nobody's child

    _share_one_heap()
    runtime = Runtime(Plugins(home))
    if not runtime.provides(Lifetime):
        raise ConfigError(f"{home.config_file}: the plugin server is disabled")

    home.create()
    with ExitStack() as held:
        # In its turn, so that no client starts another server between the two.
        with nullcontext() if on_demand else link.start_lock(home):
            if not on_demand and (link.find_server(home) or {}).get("onDemand"):
                link.stop_server(home)
            held.enter_context(_sole_server(home))

        held.enter_context(log_to_file(home.log_file))
        try:
            anyio.run(_serve, runtime, on_demand)
        except* BethinkError as failures:
            raise failures.exceptions[0] from None

        log.info("Shutdown complete; the store is closed")


def _share_one_heap() -> None:
    """glibc would give each thread a heap, and what one has freed is of no use to the others."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, 1)


async def _serve(runtime: Runtime, on_demand: bool) -> None:
    # Signals are taken first and given back last, so that none can cut the closing short.
    with anyio.open_signal_receiver(*_SIGNALS) as signals:
        runtime.start(background=not on_demand)
        lifetime = runtime.use(Lifetime)
        lifetime.on_demand = on_demand

        async def finish_starting() -> None:
            """A hook that has started this server has little time left, so it goes first."""
            if on_demand:
                await lifetime.lull_in_hooks()
                gc.freeze()  # what was loaded stays, so no collection needs to look at it
                gc.enable()
                runtime.start_background()

            lifetime.started.set()

        async def stop_on_signal() -> None:
            lifetime.stop(f"received {signal.Signals(await anext(signals)).name}")

        try:
            log.info("Bethink %s is serving %s", VERSION, runtime.home.path)

            async with anyio.create_task_group() as tasks:
                tasks.start_soon(stop_on_signal)
                tasks.start_soon(finish_starting)
                for transport in runtime.collect("bethink_transports"):
                    if transport.on_demand or not on_demand:
                        tasks.start_soon(_run_transport, transport)

                await lifetime.stopping.wait()
                tasks.cancel_scope.cancel()
        finally:
            runtime.close()


async def _run_transport(transport: Transport) -> None:
    with blame(transport.name, "serve"):
        try:
            await transport.serve()
        except ExceptionGroup as group:  # from a task group of its own
            raise _first_in(group) from None


def _first_in(error: Exception) -> Exception:
    return _first_in(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error


@contextmanager
def _sole_server(home: Home) -> Iterator[None]:
    with open(home.server_lock, "a+", opener=open_private) as lock:
        # A client that looks whether a server runs holds the lock for an instant.
        deadline = time.monotonic() + 0.5

        while not try_lock(lock.fileno()):
            if time.monotonic() > deadline:
                raise ConflictError(
                    f"A server (pid {home.server_lock.read_text()}) already runs for {home.path};"
                    " end it with `bethink stop`"
                )
            time.sleep(0.02)

        lock.truncate(0)
        lock.write(str(os.getpid()))
        lock.flush()
        yield
