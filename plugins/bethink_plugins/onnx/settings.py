from typing import Annotated, Literal

from msgspec import Meta

from bethink import Settings


class OnnxSettings(Settings, frozen=True):
    model: Annotated[str, Meta(min_length=1)] = "Xenova/all-MiniLM-L6-v2"
    file: str = ""
    pooling: Literal["mean", "cls"] = "mean"
    query_prefix: str = ""
    document_prefix: str = ""
    device: Literal["auto", "cpu"] = "auto"
    threads: Annotated[int, Meta(ge=0)] = 0
    cache_entries: Annotated[int, Meta(ge=0)] = 256
