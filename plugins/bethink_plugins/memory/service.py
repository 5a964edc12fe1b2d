"""The `Memories` contract: this plugin's operations as typed methods."""

from typing import cast

from bethink import Caller, Page, Result
from bethink.contracts import memory
from bethink.contracts.host import Dispatch


class MemoryService:
    def __init__(self, dispatch: Dispatch) -> None:
        self._call = dispatch.call

    def capture(self, request: memory.Capture, caller: Caller) -> memory.Captured:
        return cast(memory.Captured, self._call("memory.capture", request, caller))

    def capture_batch(self, request: memory.CaptureBatch, caller: Caller) -> Page[memory.Captured]:
        return cast(Page[memory.Captured], self._call("memory.captureBatch", request, caller))

    def update(self, request: memory.Update, caller: Caller) -> memory.Memory:
        return cast(memory.Memory, self._call("memory.update", request, caller))

    def forget(self, request: memory.Target, caller: Caller) -> Result:
        return cast(Result, self._call("memory.forget", request, caller))

    def get(self, request: memory.Get, caller: Caller) -> memory.Memory:
        return cast(memory.Memory, self._call("memory.get", request, caller))

    def search(self, request: memory.Search, caller: Caller) -> Page[memory.Hit]:
        return cast(Page[memory.Hit], self._call("memory.search", request, caller))

    def list(self, request: memory.Listing, caller: Caller) -> Page[memory.Memory]:
        return cast(Page[memory.Memory], self._call("memory.list", request, caller))

    def stats(self, request: memory.InProject, caller: Caller) -> memory.Stats:
        return cast(memory.Stats, self._call("memory.stats", request, caller))

    def link(self, request: memory.NewLink, caller: Caller) -> memory.Link:
        return cast(memory.Link, self._call("memory.link", request, caller))

    def unlink(self, request: memory.LinkEnds, caller: Caller) -> Result:
        return cast(Result, self._call("memory.unlink", request, caller))

    def traverse(self, request: memory.Traversal, caller: Caller) -> Page[memory.Reached]:
        return cast(Page[memory.Reached], self._call("memory.traverse", request, caller))
