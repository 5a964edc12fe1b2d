from collections.abc import Callable, Mapping

import pytest

from bethink.contracts.host import Host
from bethink.testing.instance import Instance

Opener = Callable[[], Instance]


class Suite:
    @pytest.fixture
    def config(self) -> str:
        """Override this with config that selects the backend, on a store that is new and empty."""
        return ""

    @pytest.fixture
    def plugins(self) -> Mapping[str, object]:
        """Override this if the config names plugins that are not installed."""
        return {}

    @pytest.fixture
    def open_again(
        self, open_bethink: Callable[..., Instance], config: str, plugins: Mapping[str, object]
    ) -> Opener:
        """Opens the same store as another process would."""
        return lambda: open_bethink(config, plugins=plugins)

    @pytest.fixture
    def instance(self, open_again: Opener) -> Instance:
        return open_again()

    @pytest.fixture
    def host(self, instance: Instance) -> Host:
        return instance.host
