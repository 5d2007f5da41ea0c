"""Every stage, and a training run, on one device: each is compared with the CPU, and then timed.

The frames are drawn here, so nothing needs a video library or a network connection.
"""

import sys
import time
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from itertools import cycle

import numpy as np
import torch

from tests.scenery import view
from training.soap import Soap
from upreel.analysis.shot import AnalysedShot
from upreel.engines.loader import load_engine
from upreel.engines.restorer.conditioning import Hints
from upreel.engines.restorer.features import CHANNELS
from upreel.engines.restorer.network import Network, Shape
from upreel.frames import Frame, FrameFormat, Size
from upreel.imaging.devices import spare_bytes
from upreel.imaging.fields import Fields
from upreel.imaging.transfer import upload_clips
from upreel.options import Options
from upreel.options.repairs import RepairChoice
from upreel.plan.condition import GRAIN_TONES, Condition
from upreel.plan.retiming import PHASES, Retiming
from upreel.plan.series import Series
from upreel.repairs.registry import PICTURE_REPAIRS
from upreel.stages.build import repair_stages, stage_batch_frames
from upreel.stages.finish.grain import Grain
from upreel.stages.finish.interpolate.built_in import BuiltIn
from upreel.stages.finish.interpolate.stage import Interpolate
from upreel.stages.render import Renderer, Rendition
from upreel.stages.stage import Cascade, Shot, Stage
from upreel.stages.upscale.chain import Chain
from upreel.stages.upscale.tiled_chain import TiledChain
from upreel.stages.upscale.upscaler import Upscaler

_CPU = torch.device("cpu")
_DRAWN_FRAMES, _CHECKED_SIZE = 12, Size(128, 96)
_MOST_LEVELS = 0.5
"""The mean difference from the CPU's frames that rounding explains."""
# So that the parts of a repair that only some faults call for run too.
_WORST = {
    "composite": {"subcarrier": 0.265},
    "tape": {"analog": True, "hue_swing": 9, "lag": (2, 1), "jitter": 0.5, "dropouts": True},
    "dust": {"found": True, "scratched": True},
}


class Job:
    """A worn shot of `count` frames, and the stages that can be run on it."""

    def __init__(self, size: Size, count: int, device: torch.device) -> None:
        self.format, self.shot, self.device = FrameFormat(size), range(count), device
        self.frames = [_worn(size, number) for number in range(_DRAWN_FRAMES)]
        loaded = load_engine("lite")
        chain = Chain([loaded.engine], [loaded.sha256])
        chain.place(device)
        self.models = TiledChain(chain, size, size.times(2), sys.maxsize, spare_bytes(device, None, 0))
        self.batch = stage_batch_frames(self.models, size.pixels)

    def repair(self, name: str, **faults: object) -> Stage:
        shot = AnalysedShot(self.format, len(self.shot), len(self.shot) / 30)
        analyser = shot.analyser(PICTURE_REPAIRS[name].analyser)
        for _, frame in zip(self.shot, cycle(self.frames)):
            shot.add(frame)
        damage = {name: analyser.result().model_copy(update=_WORST.get(name, {}) | faults)}
        return Cascade([*repair_stages(damage, RepairChoice.parse(name), Shot(self.shot, self.batch))])

    def lite(self, *, of_fields: bool = False) -> Stage:
        fields = Fields(0, np.array(self.shot) % 2 if of_fields else None)
        return Upscaler(self.models, Options(), self.shot, condition=Condition(noise=3), fields=fields)

    def interpolation(self) -> Stage:
        """Half of the shot at twice the rate, so that as many frames come out."""
        outputs = np.array(self.shot)
        pairs = {"befores": Series(outputs // 2), "afters": Series((outputs + 1) // 2)}
        ticks, phases = Series(range(len(outputs) + 1)), Series(outputs % 2 * PHASES // 2)
        retiming = Retiming(rate=Fraction(60), slow=Fraction(1), ticks=ticks, phases=phases, **pairs)
        return Interpolate(retiming, ticks, BuiltIn(), self.batch)

    def run(self, stage: Stage, scale: int) -> Iterator[Frame]:
        """From the host's frames to the host's, as in a segment."""
        batch, made = self.models.batch_frames, FrameFormat(self.format.size.times(scale))
        clips = upload_clips(cycle(self.frames), stage.needs(self.shot), self.format, self.device, batch)
        rendered = Renderer([Rendition(made)], self.device).frames(stage.run(clips, self.shot), batch)
        return (frame for (frame,) in rendered)


STAGES: dict[str, tuple[Callable[[Job], Stage], int]] = {
    **{name: (partial(Job.repair, name=name), 1) for name in PICTURE_REPAIRS},
    "tape with weak sync": (partial(Job.repair, name="tape", weak_sync=True), 1),
    "lite x2": (Job.lite, 2),
    "an interlaced tape": (lambda job: Cascade([job.repair("tape"), job.lite(of_fields=True)]), 2),
    "interpolation": (Job.interpolation, 1),
    "grain": (lambda job: Grain([2] * len(GRAIN_TONES), 0, job.batch), 1),
}
"""How to build each, and its scale."""


@torch.inference_mode()
def check_stages(device: torch.device, size: Size, frames: int) -> bool:
    """Print a line for each stage, and say if all passed. One that fails does not stop the others."""
    small, passed = [Job(_CHECKED_SIZE, _DRAWN_FRAMES, each) for each in (_CPU, device)], True
    full = Job(size, frames, device)
    print(f"\nStages on {frames} frames of {size}, {full.batch} at a time, with uploading and downloading")
    for name, (build, scale) in STAGES.items():
        try:
            expected, made = (np.array([y for y, *_ in job.run(build(job), scale)], float) for job in small)
            levels, stage = abs(made - expected).mean(), build(full)
            began = time.perf_counter()
            rate = sum(1 for _ in full.run(stage, scale)) / (time.perf_counter() - began)
        except RuntimeError as error:
            print(f"{name}: FAILED: {error}")
            passed = False
        else:
            verdict = "passed" if levels <= _MOST_LEVELS else "FAILED"
            print(f"{name}: {rate:.1f} frames/s; {verdict}, {levels:.2f} levels from the CPU's frames")
            passed &= levels <= _MOST_LEVELS
    return passed


def check_training(device: torch.device, side: int, steps: int) -> bool:
    """Fit `lite`'s shape to one batch, in bfloat16 on a GPU. The loss must fall."""
    torch.manual_seed(0)
    network, hints = Network(Shape()).to(device), torch.tensor([Hints()] * 8, device=device).float()
    features = torch.rand(len(hints), CHANNELS, side, side, device=device)
    optimiser, losses, began = Soap(network.parameters(), 0), [], time.perf_counter()
    for _ in range(steps):
        with torch.autocast(device.type, torch.bfloat16, device.type != "cpu"):
            [corrections] = network(features, hints, 2)
        losses.append(sum((each.float() - features[:, :1]).abs().mean() for each in corrections))
        optimiser.zero_grad()
        losses[-1].backward()
        optimiser.descend(3e-4)
    first, last = losses[0].item(), losses[-1].item()
    verdict = "passed" if last < first else "FAILED"
    rate = steps / (time.perf_counter() - began)
    print(f"training: {rate:.1f} steps/s; {verdict}, with a loss from {first:.2f} to {last:.2f}")
    return last < first


def _worn(size: Size, number: int) -> Frame:
    """A shaking, flickering, faded and noisy scene, with a speck."""
    random = np.random.default_rng(number)
    scene = view(size, *random.normal(0, 1.5, 2))[0].numpy()
    luma = (40 + 0.6 * scene) * random.uniform(0.94, 1.06)
    luma[random.integers(size.height) :, random.integers(size.width) :][:3, :3] = 235
    planes = luma, 96 + scene[::2, ::2] / 4, 160 - scene[::2, ::2] / 4
    return tuple(
        (plane + random.normal(0, 2, plane.shape)).clip(16, 235).astype(np.uint8) for plane in planes
    )
