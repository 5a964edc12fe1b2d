from typing import Annotated

from msgspec import Meta

from bethink import Settings


class ChatSettings(Settings, frozen=True):
    window: Annotated[int, Meta(ge=2, le=100_000)] = 50
    ttl_days: Annotated[float, Meta(gt=0, le=36_500)] = 7
    long_term: bool = False
