"""What a hook leaves behind when no server runs: a process that sees the spool emptied."""

import sys
from contextlib import closing

from bethink.home import Home
from bethink_support.agents.spool import Spool
from bethink_support.server.connection import connect


def main(config: str | None = None) -> None:
    home = Home.find(config)

    try:
        with closing(connect(home)) as connection:
            while connection.call("capture.drain", {})["events"]:
                pass
    except Exception as error:  # nobody reads this process's output
        Spool(home.path).note_failure(str(error) or type(error).__name__)


if __name__ == "__main__":
    main(*sys.argv[1:])
