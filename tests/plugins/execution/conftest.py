import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def tmp_path(request, tmp_path):
    """A sandbox has a /dev of its own, so its tests cannot keep their files in /dev/shm."""
    if "sandbox" in request.node.name and tmp_path.is_relative_to("/dev"):
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder).resolve()
    else:
        yield tmp_path
