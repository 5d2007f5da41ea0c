"""Float32 clips in a temporary file, for runs of frames that are too long to keep in memory."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

import numpy as np
import torch
from torch import Tensor

from upreel.imaging.devices import HostCopy, upload
from upreel.settings import home


class Spooled(NamedTuple):
    offset: int
    shape: torch.Size


class Spool:
    """Reads and writes rather than maps its file: a full disk is then an error, not a crash."""

    def __init__(self, file: IO[bytes], device: torch.device) -> None:
        self._file, self._device = file, device

    def write(self, clip: Tensor) -> Spooled:
        offset = self._file.seek(0, os.SEEK_END)
        (values,) = HostCopy([clip.contiguous()]).result()
        self._file.write(values.data)
        return Spooled(offset, clip.shape)

    def read(self, spooled: Spooled) -> Tensor:
        values = np.empty(spooled.shape, np.float32)
        self._file.seek(spooled.offset)
        self._file.readinto(values.data)  # type: ignore[attr-defined]
        return upload(values, self._device)


@contextmanager
def open_spool(device: torch.device) -> Iterator[Spool]:
    # In the home, because the system's temporary folder is often held in memory.
    home().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=home()) as file:
        yield Spool(file, device)
