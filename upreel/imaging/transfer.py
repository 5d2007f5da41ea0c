"""Moving streams of frames to a device and back, without making the device wait."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

import torch
from numpy.typing import NDArray
from torch import Tensor

from upreel.frames import Frame, FrameFormat
from upreel.imaging.clip import CLIP_FRAMES, Clip, batch_length
from upreel.imaging.convert import to_clip
from upreel.imaging.devices import HostCopy
from upreel.machine.capacity import CARDS

Label = TypeVar("Label")


def upload_clips(
    frames: Iterator[Frame],
    numbers: range,
    format: FrameFormat,
    device: torch.device,
    batch: int = CLIP_FRAMES,
) -> Iterator[Clip]:
    """The next frames, which have these numbers, as clips."""
    length = batch_length(device, batch)
    for first in numbers[::length]:
        yield to_clip(list(islice(frames, min(length, numbers.stop - first))), first, format, device)


def on_host(
    items: Iterable[tuple[Label, Sequence[Tensor]]], batch: int = CLIP_FRAMES
) -> Iterator[tuple[Label, list[NDArray[Any]]]]:
    """Copy each item's tensors to the host. A GPU's arrive a batch late, so it always has work queued."""
    pending: deque[tuple[Label, HostCopy]] = deque()
    for label, tensors in items:
        pending.append((label, HostCopy(tensors)))
        if len(pending) > (batch if tensors[0].device.type in CARDS else 0):
            label, copy = pending.popleft()
            yield label, copy.result()
    for label, copy in pending:
        yield label, copy.result()
