"""Runs the campaign, and prints the tables of docs/reliability.md. A failed check ends it."""

import argparse
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from tests.helpers.postgres import Cluster

from . import kills, limits, mishaps


def print_kills(folders: Iterator[Path], each: int, seed: int) -> None:
    for name in kills.SCENARIOS:
        print(f"| {name} | {kills.campaign(name, next(folders), each, seed)} |", flush=True)


def print_mishaps(folders: Iterator[Path], seed: int) -> None:
    print(f"| A full disk | {mishaps.full_disk(next(folders))} |")
    print(f"| A read-only home | {mishaps.read_only_home(next(folders))} |")
    print(f"| A truncated database | {mishaps.truncated_database(next(folders), seed, 20)} |")
    print(f"| A truncated WAL | {mishaps.truncated_log(next(folders), seed, 20)} |")
    print(f"| A clock that jumps | {mishaps.jumping_clock(next(folders))} |")

    with Cluster() as cluster:
        config = f'storage = "postgres"\nplugins.postgres.url = "{cluster.url}"'
        outcome = mishaps.restarted_postgres(next(folders), config, cluster.crash, 5)
        print(f"| PostgreSQL | {outcome} |")


def print_limits(folders: Iterator[Path]) -> None:
    for limit, (seconds, words) in limits.refusals(next(folders)).items():
        print(f"| {limit} | {seconds:.2f} s | {words} |", flush=True)

    for work, (time, memory) in limits.growth(next(folders)).items():
        print(f"| {work} | {time:.1f} | {memory:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["kills", "mishaps", "limits"])
    parser.add_argument("--kills", type=int, default=40, help="in each of the five scenarios")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as top:
        folders = (Path(tempfile.mkdtemp(dir=top)) for _ in count())

        if arguments.part == "kills":
            print_kills(folders, arguments.kills, arguments.seed)
        elif arguments.part == "mishaps":
            print_mishaps(folders, arguments.seed)
        else:
            print_limits(folders)


main()
