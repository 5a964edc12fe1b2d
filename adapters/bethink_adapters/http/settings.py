from typing import Annotated

from msgspec import Meta

from bethink import Settings


class HttpSettings(Settings, frozen=True):
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=1, le=65_535)] = 7411
    # Names that it answers to, besides `host`, localhost and bare addresses.
    allowed_hosts: tuple[str, ...] = ()
    # Of pages that may call it, besides its own.
    allowed_origins: tuple[str, ...] = ()
    tls_cert: str | None = None
    tls_key: str | None = None
    max_body_bytes: Annotated[int, Meta(ge=1)] = 16 * 2**20
    requests_per_second: Annotated[float, Meta(gt=0)] = 500

    def __post_init__(self) -> None:
        if bool(self.tls_cert) != bool(self.tls_key):
            raise ValueError("tls_cert and tls_key go together")
