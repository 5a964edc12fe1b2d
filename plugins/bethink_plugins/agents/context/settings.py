from typing import Annotated

from msgspec import Meta

from bethink import Settings

# Agents cut or divert a hook's text at 10,000 bytes, and a notice may have to fit beside it.
LARGEST_BLOCK = 9000

_HookSize = Annotated[int, Meta(ge=0, le=LARGEST_BLOCK)]


class ContextSettings(Settings, frozen=True):
    brief_size: _HookSize = 4000
    max_size: _HookSize = 2000
    threshold: Annotated[float, Meta(ge=0, le=1)] = 0.6
    max_memories: Annotated[int, Meta(ge=1, le=50)] = 5

    @property
    def size_with_a_thread(self) -> int:
        return min(self.max_size * 3 // 2, LARGEST_BLOCK)
