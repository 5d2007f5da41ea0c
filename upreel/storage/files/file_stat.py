"""Telling, without reading it all, that a file or a folder of stills has changed."""

import os
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True, eq=False)
class FileStat:
    """For a folder, the sum of its files' sizes and the latest of their times."""

    size: int
    mtime_ms: int
    listing: str | None = None
    """A hash that changes when a folder's files are renumbered. Release 0.1 recorded none."""

    @classmethod
    def of_local(cls, status: os.stat_result) -> Self:
        return cls(status.st_size, status.st_mtime_ns // 10**6)

    @classmethod
    def of_object(cls, info: dict[str, Any]) -> Self:
        changed = info.get("LastModified") or info.get("mtime") or 0
        # S3 gives whole seconds for one object, but milliseconds in a listing.
        seconds = int(changed.timestamp()) if hasattr(changed, "timestamp") else changed
        return cls(info["size"] or 0, int(seconds * 1000) if isinstance(seconds, int | float) else 0)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, FileStat)
            and (self.size, self.mtime_ms) == (other.size, other.mtime_ms)
            and (self.listing == other.listing or None in (self.listing, other.listing))
        )

    def __hash__(self) -> int:
        return hash((self.size, self.mtime_ms))
