"""The check of content: a few frames of each passage of an output are compared with the source's.

A passage is a shot, or some seconds of a long one. It is judged by its best sample, since a repair may
rightly change one frame a great deal, and a broken model spoils them all. Differences are in 8-bit levels.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import pairwise
from operator import and_, truediv
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import max_pool2d

from upreel.analysis.planes import to_levels
from upreel.frames import Frame, FrameFormat, Size
from upreel.imaging.convert import resized, to_clip, to_rgb
from upreel.imaging.resample import resize
from upreel.options import Options
from upreel.plan.damage import Damage
from upreel.plan.job import Plan
from upreel.plan.picture import LookupTable
from upreel.plan.video import VideoPlan
from upreel.repairs.registry import REPAIRS, Effect
from upreel.stages.render import Table
from upreel.video.reader import read_frames
from upreel.video.sources.source import Source

_PASSAGE_FRAMES, _SAMPLES = 150, 3
_CELLS, _LEAST_CELL_SIDE = 48, 4
"""Pictures are shrunk to this many cells a side."""
_REACH, _INTERPOLATED_REACH, _STEADIED_REACH = 1, 3, 5
"""By how many cells an edge may move: as any repair may move it, in a new frame, and further by steadying."""
_MOST_DIFFERENCE, _WEIGHT_OF_ROUGHENING, _ROUGHNESS_OF_GRAIN = 15, 2.5, 10
"""A chequer of pixels vanishes in the cells, and shows only as more roughness than sharpening would give."""
_MOST_GAIN = 4
_COMB_COLUMNS, _LEAST_TOOTH = 400, 8
_CPU = torch.device("cpu")


class Passage(NamedTuple):
    frames: range
    repairs: list[str]
    change: float
    """How far the output is from the source."""
    is_another_picture: bool
    """Even once the repairs are allowed for."""
    combed_share: float


class ContentCheck:
    """Give `look` each frame among `wanted`, in order, as verification decodes it."""

    def __init__(self, source: Source, plan: Plan, options: Options, output: VideoPlan) -> None:
        key = output.pictures.input_key
        self._plan = next(each for each in plan.inputs.values() if each.video.pictures.input_key == key)
        self._output, self._grain = output, _ROUGHNESS_OF_GRAIN if options.grain else 0
        self.wanted = {
            frames[len(frames) * (2 * sample + 1) // (2 * _SAMPLES)]: frames
            for frames in _passages(output)
            for sample in range(_SAMPLES)
        }
        runs = [range(number, number + 1) for number in self.wanted]
        sampled = output.replace(timing=output.timing.only(runs))
        self._originals = read_frames(source, sampled, 0, len(runs))
        self._measures: dict[range, list[list[float]]] = defaultdict(list)

    @torch.inference_mode()
    def look(self, number: int, frame: Frame) -> None:
        pictures, damage, original = self._output.pictures, self._damage_at(number), next(self._originals)
        source, output = pictures.input_format, pictures.format
        frame = without_bars(frame, output)
        cells = max(1, min(_CELLS, *(side // _LEAST_CELL_SIDE for side in (*source.size, *output.size))))
        before, after = _in_cells(original, source, cells, pictures.tables), _in_cells(frame, output, cells)

        is_graded = any(REPAIRS[name].effect == Effect.GRADE for name in damage)
        mended = _graded_like(before, after) if is_graded else before.clone()
        if any(finding.recolors for finding in damage.values()):
            mended[1:] = after[1:]
        reach = _INTERPOLATED_REACH if self._plan.video.retiming else _REACH
        steadied = reach + _STEADIED_REACH * any(REPAIRS[name].moves_picture for name in damage)

        noise = _roughness(original, source)
        shrinkage = max(map(truediv, source.size + source.chroma_size, output.size + output.chroma_size))
        sharpened = noise * (1 + shrinkage) * (2 if is_graded or pictures.tables else 1)
        roughening = max(0, _roughness(frame, output) - sharpened - self._grain)
        # Taking noise or dither away changes a cell's mean too, wherever they were clipped.
        change = _distance(before, after, reach) - noise / 4
        difference = _distance(mended, after, steadied) - noise / 4 + _WEIGHT_OF_ROUGHENING * roughening
        combed_share = _combed_share(frame[0], output, source.size.height)
        self._measures[self.wanted[number]].append([change, difference, combed_share])

    def passages(self) -> Iterator[Passage]:
        self._originals.close()
        for frames, samples in self._measures.items():
            change, _, combed_share = np.median(samples, axis=0).tolist()
            is_another_picture = min(difference for _, difference, _ in samples) > _MOST_DIFFERENCE
            repairs = list(self._damage_at(frames[len(frames) // 2]))
            yield Passage(frames, repairs, change, is_another_picture, combed_share)

    def _damage_at(self, number: int) -> Damage:
        """What was mended in the shot that this frame of the output shows."""
        whole, own = self._plan.video.timing.source_frames, self._output.timing.source_frames
        frame = int(whole.values.searchsorted(own[number]))
        return self._plan.damage_in(range(frame, frame + 1))


def _passages(output: VideoPlan) -> Iterator[range]:
    for shot in output.shots:
        edges = np.linspace(shot.start, shot.stop, -(-len(shot) // _PASSAGE_FRAMES) + 1, dtype=int)
        yield from (range(*each) for each in pairwise(edges.tolist()))


def without_bars(frame: Frame, picture: FrameFormat) -> Frame:
    sizes = picture.size, picture.chroma_size, picture.chroma_size
    return tuple(
        plane[(plane.shape[0] - height) // 2 :, (plane.shape[1] - width) // 2 :][:height, :width]
        for plane, (width, height) in zip(frame, sizes, strict=True)
    )


def _in_cells(frame: Frame, format: FrameFormat, cells: int, tables: Sequence[LookupTable] = ()) -> Tensor:
    """4 x cells x cells: the brightness, and how far red, green and blue are from it."""
    clip = to_clip([frame], 0, format, _CPU)
    small = to_rgb(resized(clip, Size(cells, cells), "bicubic", full_chroma=True))
    for table in tables:
        small = Table(table, _CPU).look_up(small).clamp(0, 1)
    return 255 * torch.cat([grey := small.mean(1), small[0] - grey])


def _graded_like(before: Tensor, after: Tensor) -> Tensor:
    """With the other picture's brightness and, within reason, its contrast."""
    gain = (after[0].std(correction=0) + 1) / (before[0].std(correction=0) + 1)
    graded = before * gain.clamp(1 / 2, _MOST_GAIN)
    graded[0] += after[0].mean() - graded[0].mean()
    return graded


def _distance(before: Tensor, after: Tensor, reach: int) -> float:
    """The root mean square by which cells lie outside the range of the source's within `reach` of them."""
    highest, lowest = (sign * max_pool2d(sign * before, 2 * reach + 1, 1, reach) for sign in (1, -1))
    return float((after - after.clamp(lowest, highest)).square().sum(0).mean().sqrt())


def _roughness(frame: Frame, format: FrameFormat) -> float:
    """The mean step between neighbouring samples, in the plane and the direction where it is greatest."""
    lines = (to_levels(each[:: len(each) // 32 + 1], format) for plane in frame for each in (plane, plane.T))
    return max(float(abs(np.diff(each, append=each[:, -1:])).mean()) for each in lines)


def _combed_share(luma: NDArray[Any], format: FrameFormat, source_rows: int) -> float:
    """Where lines of the source's height are light and dark in turn, six in a row and some columns wide."""
    columns = torch.from_numpy(to_levels(luma[:, :: luma.shape[1] // _COMB_COLUMNS + 1], format))
    if min(size := Size(columns.shape[1], source_rows)) < 8:
        return 0
    steps = resize(columns, size).diff(dim=0)
    steps[::2] *= -1
    teeth = torch.stack([steps, -steps]).numpy() > _LEAST_TOOTH
    for axis, length in ((1, 5), (2, 3)):
        teeth = reduce(and_, np.moveaxis(sliding_window_view(teeth, length, axis), -1, 0))
    return float(teeth.any(0).mean())
