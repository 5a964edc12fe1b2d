"""The dashboard on a large store beside a small one: python dashboard.py SMALL_HOME LARGE_HOME

Fill both with fill.py. Each step is timed from the key to the screen, with the server running.
"""

import asyncio
import os
import statistics
import sys
import time
from collections import defaultdict
from contextlib import closing

from bethink import Client, link
from bethink.home import Home
from bethink.loading import Plugins
from bethink_adapters.tui.app import Dashboard
from bethink_adapters.tui.connections import ConnectionPool
from bethink_adapters.tui.starting import make_dashboard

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

    async with dashboard.run_test(size=(160, 50)) as pilot:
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


def main(*homes: str) -> None:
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
    main(*sys.argv[1:])
