"""Check and time every stage, a training run and FlashVSR on one device, and profile FlashVSR and lite.

Needs torch, numpy, Numba, Pillow, einops, platformdirs, psutil, pydantic-settings and safetensors, and a copy
of the repository. Nothing is downloaded: FlashVSR gets random weights of the official size. From the root:

    UPREEL_TEST_DATA=FOLDER python benchmarks/gpu.py
    UPREEL_TEST_DATA=FOLDER python benchmarks/gpu.py --device cpu --small
"""

import argparse
import importlib.util
import itertools
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import psutil
import torch
from torch import Tensor

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from benchmarks.gpu_stages import check_stages, check_training
from tests.flashvsr_vectors import Vector
from tests.tiny_flashvsr import OFFICIAL, TINY, random_engine
from upreel.engines.flashvsr.network.compiled import compiled_kernels
from upreel.engines.flashvsr.network.dit import Kernels
from upreel.engines.loader import load_engine
from upreel.engines.protocol import Engine, Guidance
from upreel.engines.self_test import place_checked
from upreel.frames import Size
from upreel.imaging.clip import CLIP_FRAMES, Clip, in_groups, single_frames
from upreel.imaging.convert import rgb_clip, to_rgb
from upreel.imaging.devices import list_devices, precisions
from upreel.stages.upscale.chain import Chain
from upreel.stages.upscale.color_fix import fix_colors
from upreel.stages.upscale.tiled_chain import TiledChain

WARM_UP_CLIPS = 11  # past FlashVSR's first step and two of the others, so every shape has been compiled
PROFILED_CLIPS = 4


class Run(NamedTuple):
    """An engine on one untiled shot that is already on the device: the model's time, with no video's."""

    engine: Engine
    source: Size
    output: Size

    def clips(self, count: int) -> Iterator[int]:
        """Restore this many clips and flush, giving the number of frames in each clip that comes out."""
        engine, device = self.engine, self.engine.device
        clip = torch.rand(CLIP_FRAMES, 3, self.source.height, self.source.width, device=device)
        frames = single_frames(rgb_clip(clip, number * CLIP_FRAMES) for number in range(count))
        models = TiledChain(Chain([engine], [""]), self.source, self.output, 2**16, sys.maxsize)
        pictures = engine.prepare(clip, self.output)
        for ready in in_groups(models.run(frames, 0, 0, Guidance(), lambda done: None), CLIP_FRAMES):
            yield self._finish(ready, pictures)

    def _finish(self, ready: list[Clip], pictures: Tensor) -> int:
        if self.engine.traits.color_fix == "adain":
            for frame in ready:
                fix_colors(to_rgb(frame), pictures[:1], "adain")
        return len(ready)


def check_vectors(folder: Path, device: torch.device) -> bool:
    """Print how FlashVSR compares with the reference's results on this device, and say if all passed."""
    paths = sorted(folder.glob("[!.]*"))
    if not paths:
        sys.exit(f"{folder}: no vectors; set UPREEL_TEST_DATA, or go without them with --no-vectors")
    passed = True
    for path in paths:
        vector = Vector(path)
        if vector.metadata["decoder"] != "tiny" and not importlib.util.find_spec("diffusers"):
            print(f"{path.name}: not checked, since diffusers is not installed")
            continue
        # By default, convolutions on a GPU round float32 to TF32. Matrix products do not.
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            faults = {"float32": vector.float32_faults(device, Kernels())}
            if device.type == "cuda":
                faults["compiled float32"] = compiled_faults(vector.float32_faults, device)
        if device.type == "cuda" and torch.bfloat16 in precisions(device, [torch.bfloat16]):
            faults["compiled bfloat16"] = compiled_faults(vector.bfloat16_faults, device)
        for check, found in faults.items():
            print(f"{path.name}, {check}: {'; '.join(found) or 'passed'}")
        passed &= not any(faults.values())
    return passed


def compiled_faults(check: Callable[[torch.device, Kernels], list[str]], device: torch.device) -> list[str]:
    """Kernels that do not compile run uncompiled, which must not count as a pass."""
    causes: list[str] = []
    faults = check(device, compiled_kernels(causes.append))
    return [f"did not compile ({cause})" for cause in causes] + faults


def timed(work: Iterator[int], device: torch.device) -> tuple[int, float]:
    """The frames that `work` gives, and its seconds."""
    wait_for(device)
    started = time.perf_counter()
    frames = sum(work)
    wait_for(device)
    return frames, time.perf_counter() - started


def wait_for(device: torch.device) -> None:
    if device.type != "cpu":
        torch.accelerator.synchronize(device)


def measure(run: Run, frames: int) -> None:
    device = run.engine.device
    print(f"\n{run.engine.traits.name}, {run.source} to {run.output}")
    print(f"warm-up, with any compilation: {timed(run.clips(WARM_UP_CLIPS), device)[1]:.1f} s")
    if device.type == "cuda":
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats(device)

    frames, seconds = timed(run.clips(-(-frames // CLIP_FRAMES)), device)
    print(f"rate: {frames / seconds:.1f} frames/s over {frames} frames, in {run.engine.mode}")
    print(f"peak memory: {peak_memory(device)}")
    print(profile(run))


def peak_memory(device: torch.device) -> str:
    if device.type == "cuda":
        in_use, reserved = torch.cuda.max_memory_allocated(device), torch.cuda.max_memory_reserved(device)
        return f"{in_use / 1e9:.2f} GB in use, {reserved / 1e9:.2f} GB reserved, with the weights"
    return f"{psutil.Process().memory_info().rss / 1e9:.2f} GB held by this process"


def profile(run: Run) -> str:
    """The operations that take longest in the middle of a shot."""
    device = run.engine.device
    work = run.clips(WARM_UP_CLIPS + PROFILED_CLIPS)
    timed(itertools.islice(work, WARM_UP_CLIPS), device)
    with torch.profiler.profile() as profiler:
        frames, _ = timed(itertools.islice(work, PROFILED_CLIPS), device)
    order = "self_device_time_total" if device.type == "cuda" else "self_cpu_time_total"
    return f"profile of {frames} frames:\n{profiler.key_averages().table(sort_by=order, row_limit=20)}"


def flashvsr_run(device: torch.device, small: bool) -> Run:
    source = Size(64, 32) if small else Size(352, 192)
    return Run(random_engine(TINY if small else OFFICIAL, device), source, source.times(4))


def lite_run(device: torch.device, small: bool) -> Run:
    engine = load_engine("lite").engine
    place_checked(engine, device)
    source = Size(320, 180) if small else Size(1920, 1080)
    return Run(engine, source, source.times(2))


RUNS = {"flashvsr": flashvsr_run, "lite": lite_run}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--device", type=torch.device, default=list_devices()[0])
    parser.add_argument("--model", choices=RUNS, help="profile only this one, and check no stage")
    parser.add_argument("--frames", type=int, default=200, help="the length of the timed shot")
    parser.add_argument("--small", action="store_true", help="tiny weights and pictures, to try the script")
    parser.add_argument("--no-vectors", action="store_true", help="do not check FlashVSR's results first")
    arguments = parser.parse_args()

    device = arguments.device
    if device.type == "cpu" and not arguments.small:
        parser.error("a CPU would take days; add --small")
    hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else device
    print(f"{hardware}, torch {torch.__version__}")
    size, frames, side, steps = (
        (Size(128, 96), 12, 8, 10) if arguments.small else (Size(720, 480), 1024, 48, 100)
    )
    checks = (
        [] if arguments.model else [check_stages(device, size, frames), check_training(device, side, steps)]
    )
    vectors = Path(os.environ.get("UPREEL_TEST_DATA", ""), "flashvsr", "vectors")
    if not (arguments.no_vectors or check_vectors(vectors, device)):
        sys.exit("FlashVSR failed a check on this device; measure its speed all the same with --no-vectors")
    for name in [arguments.model] if arguments.model else RUNS:
        run = RUNS[name](device, arguments.small)
        with torch.inference_mode():
            measure(run, arguments.frames)
        del run  # or its weights would count against the next
    if not all(checks):
        sys.exit("a stage or the training run failed its check on this device")


if __name__ == "__main__":
    main()
