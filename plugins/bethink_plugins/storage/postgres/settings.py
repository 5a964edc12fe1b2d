from typing import Annotated

from msgspec import Meta

from bethink import Settings


class PostgresSettings(Settings, frozen=True):
    url: str = ""
    schema: Annotated[str, Meta(pattern=r"^[a-z_][a-z0-9_]{0,62}$")] = "bethink"
    pool_size: Annotated[int, Meta(ge=2, le=200)] = 8
