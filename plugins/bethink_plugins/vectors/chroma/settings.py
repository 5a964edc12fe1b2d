from typing import Annotated

from msgspec import Meta

from bethink import Secret, Settings
from bethink.config import check_http_url


class ChromaSettings(Settings, frozen=True):
    url: str = ""
    token: Secret = ""
    timeout_seconds: Annotated[float, Meta(gt=0, le=3600)] = 10

    def __post_init__(self) -> None:
        check_http_url(self.url)
