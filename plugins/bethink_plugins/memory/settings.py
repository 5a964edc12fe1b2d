from typing import Annotated

from msgspec import Meta

from bethink import Settings


class MemorySettings(Settings, frozen=True):
    chunk_tokens: Annotated[int, Meta(ge=16)] = 400
    chunk_overlap: Annotated[int, Meta(ge=0)] = 80
