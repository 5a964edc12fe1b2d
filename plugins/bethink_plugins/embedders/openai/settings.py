from typing import Annotated

from msgspec import Meta

from bethink import Secret, Settings
from bethink.config import check_http_url


class OpenAiSettings(Settings, frozen=True):
    # No default, so that no text leaves the machine for a place that the config does not name.
    url: str = ""
    model: str = ""
    api_key: Secret = ""
    dimensions: Annotated[int, Meta(ge=0)] = 0
    max_tokens: Annotated[int, Meta(ge=16)] = 256
    query_prefix: str = ""
    document_prefix: str = ""
    batch_size: Annotated[int, Meta(ge=1, le=2048)] = 32
    timeout_seconds: Annotated[float, Meta(gt=0, le=3600)] = 30
    retries: Annotated[int, Meta(ge=0, le=10)] = 3

    def __post_init__(self) -> None:
        check_http_url(self.url)
