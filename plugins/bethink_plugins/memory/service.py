"""The `Memories` contract. Each method is one of this plugin's operations, run through dispatch."""

from functools import partial

from bethink.contracts.host import Dispatch


class MemoryService:
    def __init__(self, dispatch: Dispatch) -> None:
        self.capture = partial(dispatch.call, "memory.capture")
        self.capture_batch = partial(dispatch.call, "memory.captureBatch")
        self.update = partial(dispatch.call, "memory.update")
        self.forget = partial(dispatch.call, "memory.forget")
        self.mute = partial(dispatch.call, "memory.mute")
        self.unmute = partial(dispatch.call, "memory.unmute")
        self.get = partial(dispatch.call, "memory.get")
        self.search = partial(dispatch.call, "memory.search")
        self.list = partial(dispatch.call, "memory.list")
        self.stats = partial(dispatch.call, "memory.stats")
        self.link = partial(dispatch.call, "memory.link")
        self.unlink = partial(dispatch.call, "memory.unlink")
        self.traverse = partial(dispatch.call, "memory.traverse")
