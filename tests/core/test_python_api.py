import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

import bethink


@pytest.mark.usefixtures("embedder")
def test_remember_close_and_recall_by_meaning(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    moment = datetime(2025, 3, 1, tzinfo=UTC)

    with bethink.open() as memory:
        memory.remember("The standup is at nine")
        memory.remember("Prices are integer cents", files=[Path("src/cart.py")], timestamp=moment)

    with bethink.open() as memory:
        assert memory.stats().pending_embeddings == 0
        best = memory.recall("how do we store money?")[0]
        assert len(memory.recall("money", filters={"until": moment, "min_importance": 50})) == 1

    assert (best.content, best.files) == ("Prices are integer cents", ["src/cart.py"])
    assert not (tmp_path / "home" / "server.lock").exists()
    with pytest.raises(bethink.BethinkError, match="closed"):
        memory.stats()


def test_every_public_name_resolves_and_no_other():
    assert all(getattr(bethink, name) for name in dir(bethink))
    assert "open" in bethink.__all__
    assert not hasattr(bethink, "Runtime")


def test_the_relay_imports_only_the_standard_library():
    script = """
import sys
before = set(sys.modules)
import bethink_adapters.main, bethink_adapters.mcp.relay
print(*sorted({name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    assert done.stdout.split() == ["bethink", "bethink_adapters", "bethink_support"]
