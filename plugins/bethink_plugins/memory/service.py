"""The `Memories` contract: this plugin's operations as typed methods."""

from typing import cast

from bethink import Caller, Page, Result
from bethink.contracts.host import Dispatch
from bethink.contracts.memory import (
    Capture,
    CaptureBatch,
    Captured,
    Get,
    Hit,
    InProject,
    Link,
    LinkEnds,
    Listing,
    Memory,
    NewLink,
    Reached,
    Search,
    Stats,
    Target,
    Traversal,
    Update,
)


class MemoryService:
    def __init__(self, dispatch: Dispatch) -> None:
        self._call = dispatch.call

    def capture(self, request: Capture, caller: Caller) -> Captured:
        return cast(Captured, self._call("memory.capture", request, caller))

    def capture_batch(self, request: CaptureBatch, caller: Caller) -> Page[Captured]:
        return cast(Page[Captured], self._call("memory.captureBatch", request, caller))

    def update(self, request: Update, caller: Caller) -> Memory:
        return cast(Memory, self._call("memory.update", request, caller))

    def forget(self, request: Target, caller: Caller) -> Result:
        return cast(Result, self._call("memory.forget", request, caller))

    def get(self, request: Get, caller: Caller) -> Memory:
        return cast(Memory, self._call("memory.get", request, caller))

    def search(self, request: Search, caller: Caller) -> Page[Hit]:
        return cast(Page[Hit], self._call("memory.search", request, caller))

    def list(self, request: Listing, caller: Caller) -> Page[Memory]:
        return cast(Page[Memory], self._call("memory.list", request, caller))

    def stats(self, request: InProject, caller: Caller) -> Stats:
        return cast(Stats, self._call("memory.stats", request, caller))

    def link(self, request: NewLink, caller: Caller) -> Link:
        return cast(Link, self._call("memory.link", request, caller))

    def unlink(self, request: LinkEnds, caller: Caller) -> Result:
        return cast(Result, self._call("memory.unlink", request, caller))

    def traverse(self, request: Traversal, caller: Caller) -> Page[Reached]:
        return cast(Page[Reached], self._call("memory.traverse", request, caller))
