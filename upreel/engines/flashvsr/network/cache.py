"""The keys and values that the DiT's blocks keep from one step to the next."""

import torch
from torch import Tensor


class SlabCache:
    """The latest slabs of every block, in one ring that is allocated once.

    A block attends to the `kept` slabs that it has cached and to its new one. Giving each block room for that
    extra slab would take a third more memory, and joining them for every attention would copy the whole
    cache in every step. So the ring has a single spare slot, which moves: slab `s` of block `b` lives in
    slot `s - b * kept`. A block's slabs then lie side by side, oldest first, and the oldest, which it has
    just used for the last time, lies where the next block writes its new one.
    """

    def __init__(self, blocks: int, kept: int) -> None:
        self._kept = kept
        self._slots = blocks * kept + 1
        self._ring: Tensor | None = None

    def extend(self, block: int, slabs: range, windows: Tensor) -> Tensor:
        """Add the `windows` of the slabs with these numbers, and return all that the block can see.

        Blocks must call this in order. The result is valid until the next call.
        """
        new = windows.unflatten(0, (len(slabs), -1))
        if self._ring is None:
            self._ring = new.new_empty(self._slots, *new.shape[1:])
        for slab, values in zip(slabs, new, strict=True):
            self._ring[self._slot(block, slab)] = values

        first = self._slot(block, max(slabs[-1] - self._kept, 0))
        last = self._slot(block, slabs[-1])
        if first <= last:
            return self._ring[first : last + 1].flatten(0, 1)
        return torch.cat([self._ring[first:], self._ring[: last + 1]]).flatten(0, 1)

    def _slot(self, block: int, slab: int) -> int:
        return (slab - block * self._kept) % self._slots
