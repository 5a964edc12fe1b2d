import subprocess
import sys

PROGRAM = """
import sys
from pathlib import Path

from bethink import VectorIndex
from bethink.home import Home
from bethink.loading import Plugins
from bethink.runtime import Runtime

def note(event, arguments):
    if event == "import" and arguments[0] in ("numpy", "sqlite_vec"):
        print(arguments[0])

sys.addaudithook(note)
(home := Home(Path(sys.argv[1]), Path(sys.argv[1], "config.toml"))).create()
Runtime(Plugins(home, {})).start(background=False).use(VectorIndex)
"""


def test_numpy_is_imported_whole_before_the_extension_asks_for_a_part_of_it(tmp_path):
    """Or a cold start breaks the import that the model's thread is in the middle of."""
    command = [sys.executable, "-c", PROGRAM, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=True)

    assert done.stdout.split() == ["numpy", "sqlite_vec"]
