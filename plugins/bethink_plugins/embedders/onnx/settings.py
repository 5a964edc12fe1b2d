from typing import Annotated, Literal

from msgspec import Meta

from bethink import Settings

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
# A commit, so that a change upstream cannot alter what a new install downloads.
DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"


class OnnxSettings(Settings, frozen=True):
    model: Annotated[str, Meta(min_length=1)] = DEFAULT_MODEL
    file: str = ""
    pooling: Literal["mean", "cls"] = "mean"
    query_prefix: str = ""
    document_prefix: str = ""
    query_tokens: Annotated[int, Meta(ge=0)] = 16
    device: Literal["auto", "cpu"] = "auto"
    threads: Annotated[int, Meta(ge=0)] = 0
    cache_entries: Annotated[int, Meta(ge=0)] = 256
