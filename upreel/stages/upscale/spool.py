"""Float32 pictures in a temporary file, for runs of frames that are too long to keep in memory."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import torch
from torch import Tensor

from upreel.frames import Size
from upreel.imaging.clip import CLIP_FRAMES
from upreel.settings import home


class Spool:
    """Reads and writes rather than maps its file: a full disk is then an error, not a crash."""

    def __init__(self, file: IO[bytes], size: Size, device: torch.device) -> None:
        self._file, self._size, self._device = file, size, device
        self._frame_bytes = size.pixels * 3 * 4
        self.frame_count = 0

    def write(self, first_frame: int, pictures: Tensor) -> None:
        self._file.seek(first_frame * self._frame_bytes)
        self._file.write(pictures.contiguous().cpu().numpy().data)
        self.frame_count = max(self.frame_count, first_frame + len(pictures))

    def read(self, first_frame: int, count: int) -> Tensor:
        """T x 3 x H x W. Frames that were never written are zeros."""
        pictures = torch.zeros(count, 3, self._size.height, self._size.width)
        self._file.seek(first_frame * self._frame_bytes)
        self._file.readinto(pictures.numpy().data)  # type: ignore[attr-defined]
        return pictures.to(self._device)

    def clips(self) -> Iterator[Tensor]:
        for first in range(0, self.frame_count, CLIP_FRAMES):
            yield self.read(first, min(CLIP_FRAMES, self.frame_count - first))


@contextmanager
def open_spool(size: Size, device: torch.device) -> Iterator[Spool]:
    # In the home, because the system's temporary folder is often held in memory.
    home().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=home()) as file:
        yield Spool(file, size, device)
