"""From queueing a trivial job to its result, through the server, beside a bare interpreter."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bethink.client import Client
from bethink.home import Home
from bethink_support.server import link
from bethink_support.server.connection import connect
from sessions import Timings

_ROUNDS = 200
_JOBS = {"python": ([sys.executable, "-c"], "pass"), "bash": (["bash", "-c"], ":")}


def run_job(client: Client, language: str, code: str) -> None:
    id = client.call("execution.queue", {"code": code, "language": language})["id"]
    if (status := client.call("execution.wait", {"id": id})["status"]) != "completed":
        raise SystemExit(f"A job ended as {status}")


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()

    with tempfile.TemporaryDirectory() as top:
        os.environ["BETHINK_HOME"] = top
        Path(top, "config.toml").write_text('enable = ["executions"]')
        os.chdir(top)

        with Client(connect(Home.find())) as client:
            time.sleep(5)  # the model loads meanwhile

            for language, (words, code) in _JOBS.items():
                bare, queued = Timings(), Timings()

                for _ in range(_ROUNDS):
                    bare.take(subprocess.run, [*words, code])
                    queued.take(run_job, client, language, code)
                    time.sleep(0.02)

                print(f"{language}: bare {bare}; a job {queued}; {queued.p50 / bare.p50:.1f} times")

        link.stop_server(Home.find())


if __name__ == "__main__":
    main()
