"""Checking that a device computes what the CPU does, and finding the fastest mode in which it does so."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import nullcontext

import torch
from torch import Tensor

from upreel.engines.loader import load_engine
from upreel.engines.protocol import Engine, Guidance, Mode, Run, TileContext
from upreel.errors import ModelError
from upreel.frames import Size
from upreel.imaging.clip import Box, single_frames
from upreel.imaging.convert import rgb_clip, to_rgb
from upreel.imaging.devices import is_out_of_memory
from upreel.imaging.loops.compiling import without_loops
from upreel.imaging.resample import resize
from upreel.imaging.rng import seeded_noise
from upreel.plan.condition import Condition

log = logging.getLogger(__name__)

_CPU = torch.device("cpu")
_SIZE = Size(64, 48)
_FRAMES = 2
# Mean differences from the CPU's picture, in 8-bit levels. Generative networks amplify rounding.
_TOLERANCE, _LOOSE_TOLERANCE = 2, 6
# A restoring network changes a picture by only a few levels, so its error is also held to a share of that.
_SHARE_OF_CORRECTION, _ROUNDING_LEVELS = 0.25, 0.1
_NOISE_LEVELS = 6
_MOST_ERROR_LEFT = 0.8


def check_device(device: torch.device) -> None:
    """Raise unless the built-in model takes noise out of a picture here, which plain enlarging does not."""
    engine = load_engine("lite").engine
    with nullcontext() if device.type == "cpu" else without_loops():
        result, _ = _trial(engine, device, working_mode(engine, device))
        error, plain_error = (_levels_from(each, _test_clip(0)) for each in (result, _test_clip()))
    if not error <= _MOST_ERROR_LEFT * plain_error:
        raise ModelError(
            f"{device} got a test picture wrong by {error:.1f} levels, where its noise was "
            f"{plain_error:.1f}; reinstall upreel and torch"
        )


def describe_mode(model: str, device: torch.device) -> str:
    """How a job would really run this model here, such as `lite in float16`."""
    return f"{model} in {working_mode(load_engine(model).engine, device)}"


def place_checked(engine: Engine, device: torch.device) -> None:
    """Place an engine. On a GPU, a small clip first decides which of its modes can be trusted."""
    engine.place(device, None if device.type in ("cpu", "meta") else working_mode(engine, device))


@without_loops()
def working_mode(engine: Engine, device: torch.device) -> Mode:
    """The fastest mode that agrees with the CPU. One warning says why if that is not the engine's first."""
    name, modes, faults = engine.traits.name, engine.modes(device), []
    expected, _ = _trial(engine, _CPU, Mode())
    if not expected.isfinite().all():
        raise ModelError(f"{name} gives NaN instead of a picture; its weights or LoRA may be damaged")
    relative_tolerance = _SHARE_OF_CORRECTION * _levels_from(expected, _test_clip()) + _ROUNDING_LEVELS
    for mode in modes:
        try:
            result, ran = _trial(engine, device, mode)
        except Exception as error:  # Drivers, compilers and kernel libraries share no narrower class.
            if is_out_of_memory(error):
                raise
            faults.append("fails ({})".format(str(error).strip().partition("\n")[0]))
            continue
        levels = _levels_from(result, expected)
        is_sensitive = engine.traits.invents_detail or ran.dtype == torch.bfloat16
        if levels <= min(_LOOSE_TOLERANCE if is_sensitive else _TOLERANCE, relative_tolerance):
            if faults:
                log.warning("%s in %s %s on %s; going on in %s", name, modes[0], faults[0], device, ran)
            return ran
        faults.append(f"differs from the CPU by {levels:.1f} levels")
    raise ModelError(f"{name} {faults[-1]} on {device}; check the device and its driver, or use --device cpu")


def _trial(engine: Engine, device: torch.device, mode: Mode) -> tuple[Tensor, Mode]:
    """Restore the test clip with a copy of the engine. Also returns the mode that the copy ended in."""
    trial = engine.trial_copy()
    trial.place(device, mode)
    guidance = Guidance(Condition(noise=_NOISE_LEVELS))
    scale = min(trial.traits.scales, key=lambda each: abs(each - 2), default=1)

    def through_one_stream(clips: Iterable[Tensor]) -> Iterator[Tensor]:
        clip = trial.prepare(torch.cat(list(clips)), _SIZE.times(2))
        size = Size(clip.shape[3], clip.shape[2])
        noise = seeded_noise(0, device)
        stream = trial.open(TileContext(0, Box(0, 0, *size), size, scale, noise, 0, guidance))
        yield from (stream.push(clip), stream.flush())

    with torch.inference_mode():
        frames = single_frames([rgb_clip(_test_clip().to(device), 0)])
        results = trial.restore_shot(frames, Run(scale, guidance, _FRAMES, through_one_stream))
        return to_rgb(*results).cpu(), trial.mode


def _test_clip(noise_levels: float = _NOISE_LEVELS) -> Tensor:
    """A smooth texture that pans, under colourless noise."""
    noise = seeded_noise(0, _CPU)
    texture = resize(noise(0, 3, Box(0, 0, _SIZE.width // 8, _SIZE.height // 8)) * 0.15 + 0.5, _SIZE)
    frames = [
        texture.roll(frame, -1) + noise(1 + frame, 1, Box(0, 0, *_SIZE)) * (noise_levels / 255)
        for frame in range(_FRAMES)
    ]
    return torch.stack(frames).clamp(0, 1)


def _levels_from(pictures: Tensor, others: Tensor) -> float:
    """The mean difference in 8-bit levels, once the others have been resized to match."""
    return 255 * float((pictures - resize(others, Size(pictures.shape[3], pictures.shape[2]))).abs().mean())
