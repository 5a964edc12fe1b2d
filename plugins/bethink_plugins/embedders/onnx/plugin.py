"""Embeddings from an ONNX model on this machine."""

from collections.abc import Iterator

from bethink import Embedder, Host, Service, Settings, hookimpl
from bethink_plugins.embedders.onnx.embedder import OnnxEmbedder
from bethink_plugins.embedders.onnx.settings import OnnxSettings


@hookimpl
def bethink_settings() -> type[Settings]:
    return OnnxSettings


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    settings = host.settings(OnnxSettings)
    yield Service(Embedder, lambda: OnnxEmbedder(settings, host.home.config_file.parent))
