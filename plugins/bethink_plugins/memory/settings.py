from typing import Annotated

from msgspec import Meta

from bethink import Settings


class MemorySettings(Settings, frozen=True):
    chunk_tokens: Annotated[int, Meta(ge=16)] = 400
    chunk_overlap: Annotated[int, Meta(ge=0)] = 80
    cache_bytes: Annotated[int, Meta(ge=0)] = 16 * 2**20
    cache_seconds: Annotated[float, Meta(gt=0, le=86_400)] = 60
