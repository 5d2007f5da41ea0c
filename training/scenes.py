"""Synthetic scenes: a camera that moves over a background, with foreground layers that move separately."""

import cmath
import math
from dataclasses import dataclass, replace
from random import Random

import torch
from torch import Tensor
from torch.nn import functional

from training.chance import log_uniform, weighted_choice
from training.drawings import cel
from training.material import SCENE_FRAMES, Material
from training.optics import filtered, gaussian, low_pass
from upreel.frames import Size
from upreel.imaging.resample import resize
from upreel.imaging.sampling import sample

LIVE = {"photo": 11, "footage": 6, "drawing": 2}
DRAWN = {"photo": 1, "drawing": 19}
"""The shares of each kind of scene."""

_MARGIN = 12  # pixels around the view, for zoom, roll and sway to read from


def pixel_grid(side: int) -> Tensor:
    """Each pixel's place as x + iy, from the middle of the view."""
    axis = (torch.arange(side) - side // 2).float()
    return torch.complex(*torch.meshgrid(axis, axis, indexing="xy"))


@dataclass(frozen=True)
class Studio:
    """Shoots square scenes. Frames are T x 3 x side x side RGB in [0, 1]."""

    rng: Random
    material: Material
    side: int
    scale: int
    """Motion and lettering are this many times as large as usual, for frames that will be shrunk so much."""
    frames: int = SCENE_FRAMES

    def shoot(self, shares: dict[str, int] = LIVE) -> tuple[str, Tensor]:
        """A scene's kind, and its frames."""
        rng, sources = self.rng, {"photo": self.material.stills, "footage": self.material.takes}
        kind = weighted_choice(
            rng, {kind: share for kind, share in shares.items() if sources.get(kind, True)}
        )
        frames = {"photo": self._photo, "footage": self._footage, "drawing": self._cartoon}[kind]()
        if rng.random() < 0.1:
            frames = _over(frames, self._captions())
        return kind, self._graded(frames, is_live=kind != "drawing")

    def _photo(self) -> Tensor:
        frames = self._photographed(self.rng.choice(self.material.stills))
        for _ in range(self.rng.choice([0, 0, 1, 1, 2])):
            frames.lerp_(self._photographed(self.rng.choice(self.material.stills)), self._foreground_mask())
        return frames

    def _footage(self) -> Tensor:
        take = self.rng.choice(self.rng.choice(self.material.takes))[: self.frames]
        take = take.flip(0) if self.rng.random() < 0.5 else take
        step = self.rng.choice([1, self.rng.uniform(1, max(1, min(1.6, min(take.shape[2:]) / self.side)))])
        return self._filmed(self._window(take, step), still_share=0.8)

    def _cartoon(self) -> Tensor:
        rng, painted = self.rng, self.material.paintings or self.material.stills
        if painted and rng.random() < 0.55:
            frames = self._photographed(rng.choice(painted), softness=rng.choice([0, 0, rng.random()]))
        else:
            frames = self._animated(self._cel(shapes=rng.randint(1, 24), opaque=True))[:, :3]
        for _ in range(rng.choice([0, 1, 1, 1, 2])):
            if self.material.figures and rng.random() < 0.75:
                drawing = self._window(
                    rng.choice(self.material.figures), log_uniform(rng, 1.5, 8) / self.scale, 2
                )
            else:
                drawing = self._cel(shapes=rng.randint(2, 10), opaque=False)
            held = rng.choice([1, 1, 2, 2, 3])  # Figures are drawn on ones, twos or threes.
            drawings = (torch.arange(self.frames) + rng.randrange(held)) // held * held
            frames = _over(frames, self._animated(drawing)[drawings.clamp(max=self.frames - 1)])
        return frames

    def _captions(self) -> Tensor:
        """Subtitles and date stamps stand still, and tickers and credits slide evenly."""
        letters = self._shrunk_layer(self._cel(shapes=0, opaque=False, words=8))
        way = self.rng.choice([0, 0, 1, -1, 1j])
        return self._along(letters, way * self.scale * self.rng.uniform(0.5, 5) * self._time, 0)

    def _cel(self, shapes: int, *, opaque: bool, words: int | None = None) -> Tensor:
        words = self.rng.choice([0, 0, 2, 6]) if words is None else words
        return (
            cel(self.rng, 3 * self.side, self.material.fonts, shapes=shapes, words=words, opaque=opaque) / 255
        )

    def _shrunk_layer(self, drawing: Tensor) -> Tensor:
        """From RGBA at twice the size, to RGBA whose colours are multiplied by its opacity."""
        drawing[:, :3] *= drawing[:, 3:]
        size = Size(drawing.shape[3] // 2, drawing.shape[2] // 2)
        return resize(drawing, size, self.rng.choice(["bicubic", "lanczos"]))

    def _animated(self, drawing: Tensor) -> Tensor:
        if self.rng.random() < 0.55:
            return self._filmed(self._shrunk_layer(drawing), still_share=0.35)
        # Vector animation is rendered anew for each frame, so moving it costs its lines no sharpness.
        drawing[:, :3] *= drawing[:, 3:]
        large = replace(self, side=2 * self.side, scale=2 * self.scale)
        return functional.avg_pool2d(large._filmed(drawing, still_share=0.35), 2)

    def _photographed(self, still: Tensor, softness: float = 0) -> Tensor:
        """A `step` over 1 shrinks the picture, which sharpens it."""
        step = self.rng.choice([1, log_uniform(self.rng, 0.45, 1), *[log_uniform(self.rng, 1, 2.2)] * 2])
        window = self._window(still, step)
        if softness:
            window = gaussian(window, softness * self.scale, softness * self.scale)
        return self._filmed(window, still_share=0.15)

    def _window(self, source: Tensor, step: float, oversampling: int = 1) -> Tensor:
        """The more detailed of two random parts, half as wide again as the view, shrunk by `step`."""
        rng, side = self.rng, round(1.5 * self.side * oversampling * step)
        corners = ([rng.randint(0, max(0, length - side)) for length in source.shape[2:]] for _ in range(2))
        parts = (source[..., top : top + side, left : left + side] for top, left in corners)
        part = max(parts, key=lambda part: part[0, 1, ::4].float().diff().abs().mean().item())
        part = (part.flip(3) if rng.random() < 0.5 else part) / 255
        part = part.mT.contiguous() if rng.random() < 0.15 else part
        return resize(part, Size(*(max(2, round(length / step)) for length in part.shape[:1:-1])))

    def _foreground_mask(self) -> Tensor:
        """The moving outline of something in front: T x 1 x side x side, 1 inside."""
        cells = self.rng.randint(3, 7)
        hills = resize(torch.randn(1, 1, cells, cells), Size(self.side, self.side), "bicubic")
        heights = self._filmed(hills, still_share=0)
        return ((heights - 0.4) * (self.side / cells * self.rng.uniform(0.15, 0.6))).clamp_(0, 1)

    @property
    def _time(self) -> Tensor:
        return torch.arange(self.frames) - self.frames // 2 + 0j

    def _filmed(self, source: Tensor, still_share: float) -> Tensor:
        """Move a camera over one picture or over a take."""
        rng, time = self.rng, self._time
        if rng.random() < still_share:
            return self._along(source, 0 * time, 0)
        speed = self.scale * 0.1 * 80 ** (rng.random() ** 1.4)  # pixels a frame, mostly slow
        shake = torch.randn(self.frames, dtype=torch.cfloat).cumsum(0) * rng.choice([0.05, 0.2, 0.6])
        pan = speed * (time * cmath.rect(rng.random() ** 0.5, rng.uniform(0, math.tau)) + shake)
        if len(source) == 1 and speed > self.scale and rng.random() < 0.5:  # The shutter is open as it moves.
            way = complex(pan[-1] - pan[0]) / self.frames * rng.uniform(0.1, 0.29)
            source = filtered(source, lambda x, y: low_pass(1, way.real * x + way.imag * y))
        zoom_and_roll = complex(rng.gauss(0, 0.005), rng.gauss(0, 0.004)) * rng.choice([0, 0.3, 1])
        side = self.side + 2 * _MARGIN
        bend = pixel_grid(side) * zoom_and_roll * time[:, None, None]
        if rng.random() < 0.4:  # Non-rigid motion, as of cloth, leaves and faces.
            cells = rng.randint(3, 10)
            sway = torch.complex(*resize(torch.randn(2, cells, cells), Size(side, side), "bicubic"))
            swing = (time * rng.uniform(0.15, 0.5) + rng.uniform(0, math.tau)).sin()
            bend += sway * swing[:, None, None] * (self.scale * rng.uniform(0.2, 1.5))
        return self._along(source, pan + complex(rng.random(), rng.random()), bend)

    def _along(self, source: Tensor, pan: Tensor, bend: Tensor | float) -> Tensor:
        """`pan` is each frame's middle from the source's, and `bend` moves each pixel further, as x + iy."""
        side, whole = self.side + 2 * _MARGIN, torch.view_as_real(pan).round()
        reach = side + 2 * int(whole.abs().max())
        while min(source.shape[2:]) < reach:
            down, across = (min(length - 1, max(0, reach - length + 1) // 2) for length in source.shape[2:])
            source = functional.pad(source, (across, across, down, down), "reflect")
        corners = whole.long() + (torch.tensor(source.shape[:1:-1]) - side) // 2
        pictures = zip(source.expand(self.frames, -1, -1, -1), corners.tolist(), strict=True)
        parts = torch.stack([each[:, top : top + side, left : left + side] for each, (left, top) in pictures])
        flow = torch.view_as_real((pan - torch.view_as_complex(whole))[:, None, None] + bend).movedim(3, 1)
        moved = sample(parts, flow.expand(-1, -1, side, side), "bicubic") if flow.any() else parts
        return moved[..., _MARGIN:-_MARGIN, _MARGIN:-_MARGIN]

    def _graded(self, frames: Tensor, is_live: bool) -> Tensor:
        """Vary colour, contrast and light, and add the faint grain that even good footage has."""
        rng = self.rng
        if rng.random() < 0.25:
            frames = frames[:, rng.sample(range(3), 3)]
        if rng.random() < 0.05:
            frames = frames.mean(1, keepdim=True).expand_as(frames)
        exposure = rng.uniform(0.7, 1.25) if rng.random() < 0.8 else log_uniform(rng, 0.3, 2.2)
        light = 1 + torch.randn(self.frames, 1, 1, 1).cumsum(0) * rng.choice([0, 0, 0, 0.002, 0.008])
        if rng.random() < 0.12:  # Party lights and flashes, which no temporal filter may smear.
            switches = (torch.rand(self.frames) < rng.uniform(0.1, 0.6)).cumsum(0)
            lamps = torch.randn(self.frames + 1, 3, 1, 1) * log_uniform(rng, 0.03, 0.3)
            light = light * (lamps - lamps.mean(1, keepdim=True) * rng.choice([0, 1]))[switches].exp()
        frames = (frames * (light * exposure)).add_(rng.uniform(-0.05, 0.08))
        if is_live and rng.random() < 0.3:
            frames += torch.randn_like(frames[:, :1]) * (rng.uniform(0, 1.5) / 255)
        return frames.clamp_(0, 1)


def _over(frames: Tensor, layer: Tensor) -> Tensor:
    return layer[:, :3].addcmul(frames, 1 - layer[:, 3:])
