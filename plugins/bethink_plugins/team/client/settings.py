from typing import Annotated

from msgspec import Meta

from bethink import Secret, Settings


class TeamSettings(Settings, frozen=True):
    url: Annotated[str, Meta(pattern=r"^https?://[^\s/]\S*$")]
    token: Secret
    ca_file: str | None = None
    timeout_seconds: Annotated[float, Meta(gt=0, le=3600)] = 30
    # Third-party plugins' areas that also belong on the server.
    areas: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not (self.token and self.token.isascii() and self.token.isprintable()):
            raise ValueError("token must be one that `bethink token create` printed")
