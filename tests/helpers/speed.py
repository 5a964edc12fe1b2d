"""Takes from every test the costs that say nothing about Bethink."""

import gc
import os
import sys
import tempfile
from contextlib import suppress
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from weakref import WeakKeyDictionary

import pytest

from bethink import loading
from bethink_plugins.embedders.onnx.model import OnnxModel
from bethink_plugins.memory.indexing import model_guard
from bethink_plugins.memory.indexing.calibration import calibrate


def folder_in_memory(gigabytes):
    """None if there is none with that much room."""
    with suppress(OSError, AttributeError):  # Linux only
        memory = os.statvfs("/dev/shm")
        has_room = memory.f_bavail * memory.f_frsize > gigabytes * 2**30
        if has_room and not memory.f_flag & os.ST_NOEXEC:
            return "/dev/shm"

    return None


def pytest_configure():
    """Temporary folders go to memory where there is room, since on a disk fsync is slow."""
    if folder := folder_in_memory(gigabytes=2):
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", folder)


@pytest.fixture
def tmp_path(request, tmp_path):
    """A sandbox has a /dev of its own, so its tests cannot keep their files in /dev/shm."""
    if request.node.get_closest_marker("bubblewrap"):
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder).resolve()
    else:
        yield tmp_path


def pytest_collection_finish():
    """The garbage collector would walk through all the imported libraries again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


_calibrations = WeakKeyDictionary()


@pytest.fixture(autouse=True)
def calibrated_once(monkeypatch):
    """For each real model, where Bethink would embed forty texts for each store."""

    def calibrate_once(model):
        if type(model) is not OnnxModel:
            return calibrate(model)
        if model not in _calibrations:
            _calibrations[model] = calibrate(model)

        return _calibrations[model]

    monkeypatch.setattr(model_guard, "calibrate", calibrate_once)


@cache
def _entry_points_on(path, group):
    return entry_points(group=group)


@pytest.fixture(autouse=True)
def entry_points_scanned_once(monkeypatch):
    """For each import path, where Bethink would read every package's metadata for each store."""
    monkeypatch.setattr(
        loading, "entry_points", lambda group: _entry_points_on(tuple(sys.path), group)
    )
