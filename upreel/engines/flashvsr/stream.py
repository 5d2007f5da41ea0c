"""FlashVSR's stream: the schedule of its steps, and the state that is kept between them.

The model's own clips lag a frame behind the ones that are pushed. Its clip 0 is frame 0 four times, and its
clip j is frames 4j - 3 to 4j. Latent j is decoded beside clip j, but takes its tokens from clip j + 1:

    step   latents   projector reads   decoder reads   needs frames to   gives frames
    0      0..5      clips 1..6        clips 0..5      24                0..20
    1      6, 7      clips 7, 8        clips 6, 7      32                21..28
"""

from typing import NamedTuple, cast

import torch
from torch import Tensor
from torch.nn import functional

from upreel.engines.flashvsr.network.decoder import Decoder, DecoderPast
from upreel.engines.flashvsr.network.dit import LATENT_CHANNELS, Dit, Kernels
from upreel.engines.flashvsr.network.projector import Projector, ProjectorPast
from upreel.engines.flashvsr.network.windows import (
    FIRST_STEP_SLABS,
    LATENT_PIXELS,
    SLAB_LATENTS,
    WindowGrid,
    padded_size,
)
from upreel.engines.protocol import TileContext
from upreel.imaging.clip import CLIP_FRAMES, Box
from upreel.models.flashvsr_options import FlashVsrOptions

STEP_FRAMES = SLAB_LATENTS * CLIP_FRAMES
FIRST_STEP_FRAMES = FIRST_STEP_SLABS * STEP_FRAMES


class Networks(NamedTuple):
    dit: Dit
    prompt: Tensor
    projector: Projector
    decoder: Decoder


class FlashVsrStream:
    def __init__(
        self, networks: Networks, kernels: Kernels, options: FlashVsrOptions, context: TileContext
    ) -> None:
        self._networks, self._kernels, self._context = networks, kernels, context
        self._projector_remembers = options.version != "v1"
        self._padded = padded_size(context.tile.size)
        weight = networks.dit.patch_embedding.weight
        self._device, self._dtype = weight.device, weight.dtype

        self._waiting: list[Tensor] = []  # padded frames in [-1, 1], from the next latent's clip on
        self._frames_owed = 0
        self._latents_done = 0
        self._projector_past: ProjectorPast | None = None
        grid = WindowGrid(self._padded, options, self._device)
        self._dit_past = networks.dit.start(grid, options.cached_slabs)
        self._decoder_past: DecoderPast | None = None

    @torch.no_grad()
    def push(self, clip: Tensor) -> Tensor:
        tile = self._context.tile
        padding = [0, self._padded.width - tile.width, 0, self._padded.height - tile.height]
        frames = functional.pad(clip * 2 - 1, padding, mode="replicate").to(self._dtype).unbind()
        if not self._waiting:
            self._waiting += frames[:1] * (CLIP_FRAMES - 1)
        self._waiting += frames
        self._frames_owed += len(frames)
        return self._join(self._step() if self._frames_lacking() <= 0 else [])

    @torch.no_grad()
    def flush(self) -> Tensor:
        restored = []
        while self._frames_owed:
            self._waiting += self._waiting[-1:] * self._frames_lacking()
            restored += self._step()
        return self._join(restored)

    def _next_latents(self) -> range:
        slabs = 1 if self._latents_done else FIRST_STEP_SLABS
        return range(self._latents_done, self._latents_done + slabs * SLAB_LATENTS)

    def _frames_lacking(self) -> int:
        return (len(self._next_latents()) + 1) * CLIP_FRAMES - len(self._waiting)

    def _waiting_clip(self, number: int) -> Tensor:
        return torch.stack(self._waiting[number * CLIP_FRAMES : (number + 1) * CLIP_FRAMES])

    def _step(self) -> list[Tensor]:
        numbers = self._next_latents()
        if self._projector_remembers and not self._latents_done:
            self._project(self._waiting_clip(0))  # Only fills the projector's past.
        tokens = torch.stack([self._project(self._waiting_clip(ahead + 1)) for ahead in range(len(numbers))])
        noise = torch.stack([self._noise(number) for number in numbers])
        latents = self._networks.dit(noise, tokens, self._dit_past, self._kernels)

        restored = []
        for place, latent in enumerate(latents):
            if self._frames_owed:  # Otherwise the latent holds only the padding after the last frame.
                restored.append(self._decode(latent, self._waiting_clip(place)))
        del self._waiting[: len(numbers) * CLIP_FRAMES]
        self._latents_done = numbers.stop
        return restored

    def _project(self, clip: Tensor) -> Tensor:
        tokens, past = self._networks.projector(clip, self._projector_past)
        # v1 was released with each clip serving as its own past, and its weights must be run so.
        self._projector_past = past if self._projector_remembers else None
        return cast(Tensor, tokens)

    def _noise(self, latent: int) -> Tensor:
        """A latent draws the noise of the last frame of its clip, at the tile's place in the picture."""
        context, tile = self._context, self._context.tile
        box = Box(*(pixels // LATENT_PIXELS for pixels in (tile.left, tile.top, *self._padded)))
        noise = context.noise(context.first_frame + latent * CLIP_FRAMES, LATENT_CHANNELS, box)
        return noise.to(self._device, self._dtype)

    def _decode(self, latent: Tensor, clip: Tensor) -> Tensor:
        decoded, self._decoder_past = self._networks.decoder(latent, clip, self._decoder_past)
        frames: Tensor = decoded[: self._frames_owed]
        self._frames_owed -= len(frames)
        return frames

    def _join(self, restored: list[Tensor]) -> Tensor:
        """One float32 tensor of the frames, without their padding."""
        width, height = self._context.tile.size
        lengths = [len(frames) for frames in restored]
        joined = torch.empty(sum(lengths), 3, height, width, device=self._device)
        for into, frames in zip(joined.split_with_sizes(lengths), restored, strict=True):
            into.copy_(frames[..., :height, :width])
        return joined
