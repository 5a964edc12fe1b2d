"""The server process: one for each home, under an OS lock."""

import logging
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

import anyio

from bethink import BethinkError, ConfigError, ConflictError, Transport
from bethink.home import Home
from bethink.link import try_lock
from bethink.loading import Plugins, blame
from bethink.logs import FORMAT, log_to_file
from bethink.places import open_private
from bethink.runtime import Runtime
from bethink.version import VERSION
from bethink_adapters.server.lifetime import Lifetime

log = logging.getLogger(__name__)

_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def run_server(home: Home, *, on_demand: bool) -> None:
    if not on_demand:
        logging.basicConfig(format=FORMAT)
    elif os.fork():
        os._exit(0)  # the client reaps this process, and the server is then nobody's child

    runtime = Runtime(Plugins(home))
    if not runtime.provides(Lifetime):
        raise ConfigError(f"{home.config_file}: the plugin server is disabled")

    home.create()
    with _sole_server(home), log_to_file(home.log_file):
        try:
            anyio.run(_serve, runtime, on_demand)
        except* BethinkError as failures:
            raise failures.exceptions[0] from None

        log.info("Shutdown complete; the store is closed")


async def _serve(runtime: Runtime, on_demand: bool) -> None:
    # Signals are taken first and given back last, so that none can cut the closing short.
    with anyio.open_signal_receiver(*_SIGNALS) as signals:
        runtime.start(background=True)
        lifetime = runtime.use(Lifetime)
        lifetime.on_demand = on_demand

        async def stop_on_signal() -> None:
            lifetime.stop(f"received {signal.Signals(await anext(signals)).name}")

        try:
            log.info("Bethink %s is serving %s", VERSION, runtime.home.path)

            async with anyio.create_task_group() as tasks:
                tasks.start_soon(stop_on_signal)
                for transport in runtime.collect("bethink_transports"):
                    tasks.start_soon(_run_transport, transport)

                await lifetime.stopping.wait()
                tasks.cancel_scope.cancel()
        finally:
            runtime.close()


async def _run_transport(transport: Transport) -> None:
    with blame(transport.name, "serve"):
        await transport.serve()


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
