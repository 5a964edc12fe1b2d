"""Leaves out the packages that have no wheel for musl, the C library of Alpine.

No environment marker tells musl from glibc, so the build has to.
"""

import os
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.tags import platform_tags


class Dependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        # pip does not pass its --platform on to a build.
        target = os.environ.get("BETHINK_PLATFORM")
        is_musl = any(
            tag.startswith("musllinux") for tag in ([target] if target else platform_tags())
        )

        metadata["dependencies"] = list(self.config["dependencies"])
        if not is_musl:
            metadata["dependencies"] += self.config["except-on-musl"]
