"""`embedder = "none"`: no model, and search by keyword alone."""

from collections.abc import Iterator

from bethink import Embedder, EmbedderStatus, EmbeddingModel, Service, UnavailableError, hookimpl


class NoEmbedder:
    def status(self) -> EmbedderStatus:
        return EmbedderStatus(state="off")

    def model(self) -> EmbeddingModel:
        raise UnavailableError('The config says embedder = "none"')


@hookimpl
def bethink_services() -> Iterator[Service]:
    yield Service(Embedder, NoEmbedder)
