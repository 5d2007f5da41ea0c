"""The last work on the device: giving a frame each output's own size, colours and rounding."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from upreel.frames import Frame, FrameFormat
from upreel.imaging.clip import CLIP_FRAMES, Clip, rebatched
from upreel.imaging.convert import converted, resized, rgb_clip, to_codes, to_rgb
from upreel.imaging.resample import Filter, resize
from upreel.imaging.transfer import on_host
from upreel.plan.picture import LookupTable


class Rendition(NamedTuple):
    format: FrameFormat
    tables: Sequence[LookupTable] = ()


class Renderer:
    """Makes each output's frames from the one restored clip."""

    def __init__(
        self, outputs: Sequence[Rendition], device: torch.device, filter: Filter = "lanczos"
    ) -> None:
        self._formats, self._filter = [output.format for output in outputs], filter
        self._tables = [[Table(table, device) for table in output.tables] for output in outputs]

    def frames(self, clips: Iterable[Clip], batch: int = CLIP_FRAMES) -> Iterator[list[Frame]]:
        """For each restored frame, a frame for each output, on the host."""
        rendered = ((None, list(self._planes(clip))) for clip in rebatched(clips, batch))
        for _, planes in on_host(rendered, 1):
            for frame in zip(*planes, strict=True):
                yield [frame[at : at + 3] for at in range(0, len(frame), 3)]

    def _planes(self, restored: Clip) -> Iterator[Tensor]:
        for format, tables in zip(self._formats, self._tables, strict=True):
            clip = restored
            if tables:
                pictures = resize(to_rgb(clip), format.size, self._filter)
                for table in tables:
                    pictures = table.look_up(pictures)
                clip = rgb_clip(pictures, clip.frames.start)
            elif clip.format.size != format.size:  # Plane by plane, since RGB would clip levels above white.
                if clip.format.chroma_step != format.chroma_step:
                    clip = converted(clip, replace(clip.format, chroma_step=(1, 1)))
                clip = resized(clip, format.size, self._filter)
            yield from to_codes(converted(clip, format))


class Table:
    def __init__(self, table: LookupTable, device: torch.device) -> None:
        self._values = torch.tensor(table.colors, dtype=torch.float32, device=device).movedim(-1, 0)
        self._low, self._high = (torch.tensor(end, device=device) for end in (table.low, table.high))

    def look_up(self, pictures: Tensor) -> Tensor:
        """RGB pictures (T x 3 x H x W), interpolated linearly between the table's points."""
        sample = partial(grid_sample, padding_mode="border", align_corners=True)
        places = (pictures.movedim(1, -1) - self._low) * (2 / (self._high - self._low)) - 1
        if self._values.dim() == 4:
            return sample(self._values[None], places[None])[0].movedim(0, 1)
        # Three curves, each sampled as a picture of one row.
        across = places.movedim(-1, 0).flatten(1, 2)
        looked_up = sample(self._values[:, None, None], torch.stack([across, torch.zeros_like(across)], -1))
        return looked_up.view(3, len(pictures), *pictures.shape[2:]).movedim(0, 1)
