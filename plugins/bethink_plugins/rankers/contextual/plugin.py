"""The default ranker: meaning, keywords, single words, context and time together."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta

from bethink import Host, Ranker, Service, Settings, hookimpl
from bethink.errors import suggest
from bethink_plugins.rankers.contextual.weights import WEIGHTS


class ContextualSettings(Settings, frozen=True):
    emphasis: dict[str, Annotated[float, Meta(ge=0, le=100)]] = {}

    def __post_init__(self) -> None:
        for name in self.emphasis.keys() - WEIGHTS["words"]:
            raise ValueError(f"emphasis has no signal {name}{suggest(name, WEIGHTS['words'])}")


@hookimpl
def bethink_settings() -> type[Settings]:
    return ContextualSettings


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(Ranker, lambda: _ranker(host.settings(ContextualSettings)))


def _ranker(settings: ContextualSettings) -> Ranker:
    from bethink_plugins.rankers.contextual.ranker import ContextualRanker  # imports numpy

    return ContextualRanker(settings.emphasis)
