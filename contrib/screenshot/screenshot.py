"""Makes the README's picture of the dashboard: python screenshot.py ../../docs/dashboard.svg"""

import asyncio
import os
import re
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import demo_data
from bethink import Client
from bethink.home import Home
from bethink.loading import Plugins
from bethink_adapters.tui.app import Dashboard
from bethink_adapters.tui.connections import ConnectionPool
from bethink_adapters.tui.launch import make_dashboard
from bethink_support.server import link

SIZE = (140, 34)
QUERY = "are prices floats?"
PATIENCE_SECONDS = 60


async def photograph(dashboard: Dashboard) -> str:
    async def until_it_shows(word: str) -> None:
        async with asyncio.timeout(PATIENCE_SECONDS):
            while word not in dashboard.export_screenshot():
                await asyncio.sleep(0.2)

    async with dashboard.run_test(size=SIZE) as pilot:
        await until_it_shows("backlog")
        await pilot.press("slash", *QUERY, "enter")
        await until_it_shows("scores")
        await pilot.pause(2)
        return dashboard.export_screenshot(title="bethink tui")


def main(picture: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["BETHINK_HOME"] = f"{folder}/home"
        os.environ.pop("BETHINK_CONFIG", None)
        home, shop = Home.find(), Path(folder, "shop")

        try:
            demo_data.make(home.path, shop)
            os.chdir(shop)
            with closing(ConnectionPool(home)) as connections:
                svg = asyncio.run(photograph(make_dashboard(Plugins(home), Client(connections))))
        finally:
            link.stop_server(home)

    # So that looking at it fetches nothing.
    svg = re.sub(r"@font-face \{.*?\}\s*", "", svg, flags=re.DOTALL)
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    picture.write_text(svg.replace("Fira Code,", "Menlo, DejaVu Sans Mono, Consolas,"))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
