"""The HTTP API on loopback under one client and then fifty: nine searches to each write."""

import argparse
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPConnection
from itertools import count
from pathlib import Path

import psutil

import recall_sets
from fill import PROJECT
from sessions import Timings

_CONFIG = """
enable = ["http"]
plugins.http.port = {port}
plugins.memory.cache_bytes = 0
plugins.onnx.cache_entries = 0
"""


class Client:
    def __init__(self, port: int, token: str) -> None:
        self._connection = HTTPConnection("127.0.0.1", port, timeout=60)
        self._headers = {"Authorization": f"Bearer {token}"}
        self.timings, self.written, self.errors = Timings(), [], 0

    def call(self, path: str, **request: object) -> dict:
        body = json.dumps({**request, "project": PROJECT})
        self._connection.request("POST", f"/v1/{path}", body, self._headers)

        reply = self._connection.getresponse()
        self.errors += reply.status != 200
        return json.load(reply)

    def work(self, queries: list[str], first: int, until: float) -> None:
        for turn in count(first):
            query = queries[turn % len(queries)]
            if time.monotonic() > until:
                return

            if turn % 10:
                self.timings.take(lambda q=query: self.call("memory/search", query=q))
            else:
                fact = {"eventType": "load", "content": f"{query} ({secrets.token_hex(4)})"}
                self.written.append(
                    self.timings.take(lambda f=fact: self.call("memory/capture", **f)).get("id")
                )


def measure(
    clients: list[Client], queries: list[str], seconds: float, server: psutil.Process
) -> float:
    began, resident = time.monotonic(), []
    for process in (server, ourselves := psutil.Process()):
        process.cpu_percent()  # the next call gives the share since this one

    with ThreadPoolExecutor(len(clients)) as pool:
        running = [
            pool.submit(c.work, queries, 7 * n, began + seconds) for n, c in enumerate(clients)
        ]
        for _ in range(6):
            time.sleep(seconds / 6)
            resident.append(round(server.memory_info().rss / 1e6))

    for future in running:
        future.result()

    timings = Timings(taken for client in clients for taken in client.timings)
    rate, errors = len(timings) / (time.monotonic() - began), sum(c.errors for c in clients)
    print(f"{len(clients)} at once: {rate:.1f} a second, {timings}, {errors} errors; MB {resident}")
    ours, theirs = (process.cpu_percent() / 100 for process in (ourselves, server))
    print(f"  cores in use: {theirs:.2f} by the server, and {ours:.2f} by the clients")
    return rate


def wait_until_ready(port: int, token: str) -> None:
    while True:
        with suppress(ConnectionError):
            if not Client(port, token).call("memory/search", query="Is the model loaded?")[
                "warnings"
            ]:
                return
        time.sleep(0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="the recall set that the home was filled with")
    parser.add_argument("home", type=Path, help="made by fill.py; it is copied")
    parser.add_argument("--seconds", type=int, default=60)
    arguments = parser.parse_args()

    queries = [question.query for question in recall_sets.load(arguments.set)[0].questions]
    bethink = Path(sys.executable).with_name("bethink")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    with tempfile.TemporaryDirectory() as top:
        home = os.environ["BETHINK_HOME"] = shutil.copytree(arguments.home, f"{top}/home")
        Path(home, "config.toml").write_text(_CONFIG.format(port=port))
        os.sync()

        token = subprocess.check_output([bethink, "token", "create", "load"], text=True).strip()
        server = psutil.Popen([bethink, "serve"], stderr=subprocess.DEVNULL)

        try:
            wait_until_ready(port, token)
            subprocess.run(
                [bethink, "call", "index.repair"], capture_output=True
            )  # outlasts the first
            print(f"{Client(port, token).call('memory/stats')['totalMemories']:,} memories")

            # Alone both before and after, so that a drift in the machine's speed cancels out.
            groups = [[Client(port, token) for _ in range(size)] for size in (1, 50, 1)]
            before, together, after = (
                measure(group, queries, arguments.seconds * share, server)
                for group, share in zip(groups, (0.5, 1, 0.5), strict=True)
            )
            alone = (before + after) / 2

            reader = Client(port, token)
            written = [id for group in groups for client in group for id in client.written]
            lost = sum("id" not in reader.call("memory/get", id=id) for id in written)
        finally:
            server.terminate()
            server.wait()

    print(f"Fifty reach {together / alone:.2f} of one's throughput")
    print(f"{lost} of {len(written)} writes were lost")


if __name__ == "__main__":
    main()
