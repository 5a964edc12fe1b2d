"""The default distiller, which reads a conversation by its grammar and needs no model."""

from collections.abc import Iterator

from bethink import Service, hookimpl
from bethink.contracts.distilling import Distiller


@hookimpl
def bethink_services() -> Iterator[Service]:
    yield Service(Distiller, _distiller)


def _distiller() -> Distiller:
    from bethink_plugins.agents.grammar.distiller import GrammarDistiller  # compiles many patterns

    return GrammarDistiller()
