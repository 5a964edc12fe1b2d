"""How long `bethink index` takes on 10,000 real files, and how soon the watcher sees a new one."""

import argparse
import os
import shutil
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

import releases
from bethink.client import Client
from bethink.home import Home
from bethink_plugins.code.project_index.settings import IndexSettings
from bethink_support.server.connection import connect
from sessions import Timings

# A few more, as some turn out to be binary or ignored.
_FILES = 10_100
_SUFFIXES = (".py", ".js", ".ts", ".md", ".json")
# As many patterns as a usual template has.
_IGNORED = [f"*.{kind}{n}" for kind in ("log", "tmp", "out") for n in range(40)]


def fill(project: Path, sources: list[Path]) -> None:
    for number, source in enumerate(sources):
        files = (file for file in sorted(source.rglob("*")) if _is_wanted(file, source))

        for file in islice(files, _FILES // len(sources)):
            target = project / f"part{number}" / file.relative_to(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)

    (project / ".gitignore").write_text("\n".join(_IGNORED))
    releases.run(project, "git", "init")


def _is_wanted(file: Path, source: Path) -> bool:
    skipped = IndexSettings().skip_folders
    is_skipped = any(part in skipped or part[0] == "." for part in file.relative_to(source).parts)
    return file.suffix in _SUFFIXES and not is_skipped and file.is_file()


def time_the_watcher(client: Client, project: Path) -> Timings:
    def add_and_wait(name: str) -> None:
        (project / name).write_text("import os\n")
        while not client.call("project.files", {"project": "project", "path": name})["items"]:
            time.sleep(0.1)

    timings = Timings()
    for number in range(10):
        time.sleep(3.1)
        timings.take(add_and_wait, f"new{number}.py")

    return timings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, nargs="+", help="folders of code to take files from")
    sources = parser.parse_args().sources
    bethink = Path(sys.executable).with_name("bethink")

    with tempfile.TemporaryDirectory() as top:
        project, os.environ["BETHINK_HOME"] = Path(top, "project"), f"{top}/home"
        fill(project, sources)
        os.chdir(top)  # away from the project, where a read cannot start a scan itself

        try:
            with Client(connect(Home.find())) as client:
                runs = Timings()
                for _ in range(4):
                    runs.take(releases.run, project, bethink, "index")
                    time.sleep(5)

                summary = client.call("project.summary", {"project": "project"})
                watched = time_the_watcher(client, project)
        finally:
            releases.run(Path(top), bethink, "stop")

    first, again = runs[0] / 1000, max(runs[1:]) / 1000
    print(f"{summary['totalFiles']:,} files, {summary['totalSize'] / 1e6:.0f} MB")
    print(f"First scan {first:.1f} s; slowest of three rescans {again:.2f} s ({again / first:.3f})")
    print(f"A new file is listed after {watched.p50:.0f} ms, at worst {max(watched):.0f} ms")


if __name__ == "__main__":
    main()
