import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

from tests.helpers.repositories import make_repository


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """Gives the folder of an agent's npm package, which it installs on first use."""
    top, prefix = tmp_path_factory.mktemp("npm"), os.environ.get("AGENTS_NPM_PREFIX")

    @cache
    def installed(kind):
        subprocess.run(["npm", "install", "--prefix", top / kind.name, kind.package], check=True)
        return top / kind.name

    yield (lambda kind: Path(prefix)) if prefix else installed
    shutil.rmtree(top)


@pytest.fixture
def client(installed, program, user):
    make_repository(program.project)
    return lambda kind: kind(installed(kind), program, user)
