"""Embeddings from any OpenAI-compatible endpoint, such as Ollama, llama.cpp or OpenAI."""

from collections.abc import Iterator

from bethink import ConfigError, Embedder, Host, Service, Settings, hookimpl
from bethink_plugins.embedders.openai.settings import OpenAiSettings


@hookimpl
def bethink_settings() -> type[Settings]:
    return OpenAiSettings


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    settings = host.settings(OpenAiSettings)

    if not (settings.url and settings.model):
        raise ConfigError(
            f'{host.home.config_file}: embedder = "openai" needs plugins.openai.url and'
            ' plugins.openai.model, such as "http://localhost:11434/v1" and "nomic-embed-text"'
        )
    if not (settings.api_key.isascii() and settings.api_key.isprintable()):
        raise ConfigError(
            f"{host.home.config_file}: plugins.openai.api_key holds a character that no key has,"
            " such as a line break; remove it"
        )

    def build() -> Embedder:
        from bethink_plugins.embedders.openai.embedder import OpenAiEmbedder

        return OpenAiEmbedder(settings, host.clock)

    yield Service(Embedder, build)
