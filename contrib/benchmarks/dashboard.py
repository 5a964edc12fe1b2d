"""The dashboard on a large store beside one of 100 memories: python dashboard.py HOME

Fill the home with fill.py. Each step is timed from the key to the screen, with the server running.
"""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing

import bethink
from bethink import Client
from bethink.home import Home
from bethink.loading import Plugins
from bethink_adapters.tui.app import Dashboard
from bethink_adapters.tui.connections import ConnectionPool
from bethink_adapters.tui.launch import make_dashboard
from bethink_support.server import link

ROUNDS = 7
# Each step's keys, and what is on the screen once it is done.
STEPS = {
    "open, with the feed": ("", "Live ("),
    "totals": ("", "backlog"),
    "list memories": ("2", "Memories (50+)"),
    "next page": ("G", "Memories (100"),
    "search": ("/fix", "Hits ("),
}


async def time_steps(dashboard: Dashboard) -> dict[str, float]:
    seconds, started = {}, time.perf_counter()

    def screen() -> str:
        return "".join(strip.text for strip in dashboard.screen._compositor.render_strips())

    async with dashboard.run_test(size=(80, 24)) as pilot:
        for step, (keys, cue) in STEPS.items():
            if keys:
                await pilot.pause(0.5)
                started = time.perf_counter()
                await pilot.press(*keys)

            while cue not in screen():
                await asyncio.sleep(0.02)
            seconds[step] = time.perf_counter() - started

    return seconds


def one_round(folder: str) -> dict[str, float]:
    os.environ["BETHINK_HOME"] = folder

    with closing(ConnectionPool(home := Home.find())) as connections:
        client = Client(connections)
        client.recall("start the server and the model", project="scale")
        return asyncio.run(time_steps(make_dashboard(Plugins(home), client, "scale")))


def copy_a_hundred(large: str, small: str) -> None:
    with bethink.open(home=large) as source, bethink.open(home=small) as target:
        for memory in source.list(project="scale", limit=100).items:
            target.remember(memory.content, project="scale")


def compare(*homes: str) -> None:
    times = defaultdict(list)

    try:
        for home in homes * ROUNDS:
            for step, seconds in one_round(home).items():
                times[step, home].append(seconds)
    finally:
        for home in homes:
            link.stop_server(Home.find(path=home))

    for step in STEPS:
        small, large = (statistics.median(times[step, home]) for home in homes)
        print(f"{step:20} {small:5.2f} s  {large:5.2f} s  ratio {large / small:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as small_home:
        copy_a_hundred(sys.argv[1], small_home)
        compare(small_home, sys.argv[1])
