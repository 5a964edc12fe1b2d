"""The `bethink` program."""

import os
import sys


def main() -> None:
    # Our matrices are small: numpy's helper threads would only take a core from the model.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    # An agent starts the relay for every session, so it skips click and all that comes with it.
    match sys.argv[1:]:
        case ["mcp"]:
            config = None
        case ["mcp", "--config", config] | ["--config", config, "mcp"]:
            pass
        case _:
            from bethink_adapters.commands import bethink

            bethink.main(prog_name="bethink")  # exits

    from bethink_adapters.mcp.relay import run_relay

    sys.exit(run_relay(config))
