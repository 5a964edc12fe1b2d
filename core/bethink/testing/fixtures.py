from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

from bethink.testing.clock import FakeClock
from bethink.testing.instance import Instance


@pytest.fixture
def fake_clock() -> FakeClock:
    return FakeClock()


@pytest.fixture
def open_bethink(tmp_path: Path, fake_clock: FakeClock) -> Iterator[Callable[..., Instance]]:
    """Opens an `Instance` from config text. A second call opens the same store again."""
    with ExitStack() as opened:

        def open_instance(config: str = "", **options: Any) -> Instance:
            options.setdefault("clock", fake_clock)
            return opened.enter_context(Instance(tmp_path, config, **options))

        yield open_instance


@pytest.fixture
def bethink_instance(open_bethink: Callable[..., Instance]) -> Instance:
    """An `Instance` with the default config."""
    return open_bethink()
