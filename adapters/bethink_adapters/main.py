"""The `bethink` program."""

import gc
import os
import sys


def main() -> None:
    # Our matrices are small: numpy's helper threads would only take a core from the model.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Loading the plugins makes many objects and no garbage, and collecting took a quarter of it.
    gc.set_threshold(20_000)

    # An agent waits for the relay and the server, so they skip click and all that comes with it.
    match sys.argv[1:]:
        case ["serve", "--on-demand"]:
            # Where no installer has cached the bytecode, each start would compile for seconds.
            sys.dont_write_bytecode = False
            gc.disable()  # until the first hooks have their answers
            from bethink_adapters.server.process import run_on_demand

            sys.exit(run_on_demand())
        case ["mcp", *options] if _are_the_relays(options):
            pass
        case ["--config", config, "mcp"]:
            options = ["--config", config]
        case _:
            from bethink_adapters.commands import bethink

            bethink.main(prog_name="bethink")  # exits

    from bethink_adapters.mcp.relay import run_relay

    given = dict(zip(options[::2], options[1::2], strict=True))
    sys.exit(run_relay(given.get("--config"), given.get("--folder")))


def _are_the_relays(options: list[str]) -> bool:
    return len(options) % 2 == 0 and set(options[::2]) <= {"--config", "--folder"}
