"""Engines whose results are easy to reason about, and the means to run any engine as a job does."""

from collections import deque

import torch
from torch.nn import functional

from upreel.engines.loader import load_engine
from upreel.engines.protocol import Engine, FrameByFrame, Guidance, Memory, Traits
from upreel.frames import FrameFormat, Size
from upreel.imaging.clip import single_frames
from upreel.imaging.convert import converted, rgb_clip, to_codes, to_rgb
from upreel.imaging.rng import seeded_noise
from upreel.imaging.transfer import upload_clips
from upreel.options import Options
from upreel.plan.condition import Condition
from upreel.stages.upscale.chain import Chain
from upreel.stages.upscale.layout import Layout
from upreel.stages.upscale.tiled_chain import TiledChain
from upreel.stages.upscale.tiling import Tiler
from upreel.stages.upscale.upscaler import Upscaler

UNGUIDED = Guidance()
PLENTY = 10**12


def doubled(clip):
    return functional.interpolate(clip, scale_factor=2)


class Stateless(Engine):
    """Applies a function to each clip, and counts the frames that it was given."""

    def __init__(self, restore=doubled, **traits):
        self.traits = Traits(**{"name": "toy", "scales": (2,), "halo": 0} | traits)
        self.restore = restore
        self.frames_seen = 0

    def memory(self, tile, scale):
        return Memory(0, tile.pixels * 100)

    def open(self, context):
        def counted(clip):
            self.frames_seen += len(clip)
            return self.restore(clip)

        return FrameByFrame(counted, context)


class Smear(Engine):
    """Averages each frame with the two before and the `delay` after, and each pixel with its neighbours."""

    def __init__(self, delay=0, halo=1):
        self.traits = Traits("smear", scales=(2,), halo=halo, lead_in=2, delay=delay, overlap=8)

    def memory(self, tile, scale):
        return Memory(tile.pixels * 10_000, tile.pixels * 100)

    def open(self, context):
        return _SmearStream(self.traits.delay)


class _SmearStream:
    def __init__(self, delay):
        self.delay, self.window, self.seen = delay, deque(maxlen=3 + delay), 0

    def push(self, clip):
        ready = []
        for frame in doubled(functional.avg_pool2d(clip, 3, 1, 1, count_include_pad=False)):
            self.window.extend([frame] * (1 if self.window else 3))
            self.seen += 1
            if self.seen > self.delay:
                ready.append(torch.stack(list(self.window)).mean(0))
        self.last = clip[-1:]
        return torch.stack(ready) if ready else doubled(clip[:0])

    def flush(self):
        return self.push(self.last.repeat(self.delay, 1, 1, 1)) if self.delay else doubled(self.last[:0])


def footage(frames, size, seed=0):
    """A smooth texture that pans, with a little noise."""
    generator = torch.Generator().manual_seed(seed)
    coarse = torch.rand(1, 3, size.height // 3 + 2, (size.width + frames) // 3 + 2, generator=generator)
    scene = functional.interpolate(coarse, (size.height, size.width + frames), mode="bilinear")[0]
    pan = torch.stack([scene[..., step : step + size.width] for step in range(frames)])
    return (pan + 0.02 * torch.randn(pan.shape, generator=generator)).clamp(0, 1)


def run_tiled(engine, frames, **how):
    """The unrounded result for one shot."""
    return torch.cat(list(stream_tiled(engine, frames, **how)))


@torch.inference_mode()
def stream_tiled(
    engine, frames, *, side=10_000, in_turn=False, first_frame=0, scale=2, guidance=UNGUIDED, batch=4
):
    source = Size(frames.shape[3], frames.shape[2])
    (engine_pass,) = Chain([engine], [""]).passes(source, source.times(scale))
    layout = Layout.cut(engine_pass.picture, side, engine.traits)
    tiler = Tiler(
        engine_pass, layout, in_turn, seeded_noise(0, engine.device), lambda frames: None, 0, guidance
    )
    for each in tiler.restore(single_frames([rgb_clip(frames, first_frame)]), first_frame, batch):
        yield torch.stack(each.planes, 1) if each.format.matrix == "rgb" else to_rgb(each)


@torch.inference_mode()
def restore_frames(engines, frames, *, scale=2, wanted=None, edges=None, condition=None, **options):
    """Restore RGB frames (T x 3 x H x W, uint8), which are one shot."""
    size, shot = Size(frames.shape[3], frames.shape[2]), range(len(frames))
    source, target = (FrameFormat(each, "rgb", True, 8, (1, 1)) for each in (size, size.times(scale)))
    models = TiledChain(Chain(engines, [""] * len(engines)), source.size, target.size, 10_000, PLENTY)
    stage = Upscaler(models, Options(**options), shot, condition=condition or Condition(), edges=edges)
    needed = stage.needs(wanted or shot)
    clips = upload_clips(map(tuple, frames[needed.start :]), needed, source, models.device)
    codes = (to_codes(converted(clip, target)) for clip in stage.run(clips, wanted or shot))
    return torch.cat([torch.stack(planes, 1) for planes in codes]).numpy()


def plain_models(size):
    """A job's models, for a stage that runs beside them."""
    return TiledChain(Chain([load_engine("lanczos").engine], [""]), size, size, 10_000, PLENTY)
