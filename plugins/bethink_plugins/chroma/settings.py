from typing import Annotated

from msgspec import Meta

from bethink import Secret, Settings


class ChromaSettings(Settings, frozen=True):
    url: Annotated[str, Meta(pattern=r"^(https?://[^\s/].*)?$")] = ""
    token: Secret = ""
    timeout_seconds: Annotated[float, Meta(gt=0, le=3600)] = 10
