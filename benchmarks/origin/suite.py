"""The suite's clips. Each depends only on its part and its number."""

import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
import torch

from benchmarks.bench import FFMPEG
from benchmarks.origin.scenes import Stage
from benchmarks.origin.traps import TRAPS
from training.chance import seeded
from training.damage import Footage, Link, camera, capture, film, noise, simulate, tape
from training.damage.composite import composite
from upreel.frames import FrameFormat, Size
from upreel.imaging.convert import converted, rgb_clip
from upreel.repairs.registry import Origin

_WEB, _TELEVISION = Size(480, 360), Size(720, 480)
_FIELDS = "interlace=lowpass=0,scale=interl=1"
_DISC = "-pix_fmt yuv420p -flags +ildct+ilme -c:v mpeg2video -g 12 -bf 2 -q:v"


@dataclass(frozen=True)
class Clip:
    scene: str
    origin: Origin
    trap: str = ""
    is_worn: bool = False
    """Whether it has dust or flicker, or both."""

    def wear(self, number: int) -> set[str]:
        return (
            [{"dust", "flicker"}, {"dust"}, {"dust", "flicker"}, {"flicker"}][number % 4]
            if self.is_worn
            else set()
        )


def clips() -> Iterator[Clip]:
    for trap in TRAPS:
        for scene, origin in (("photo", "digital"), ("footage", "digital"), ("photo", "film")):
            yield Clip(scene, origin, trap.__name__)  # type: ignore[arg-type]
    for scene in ("photo", "footage") * 12:
        yield Clip(scene, "film", is_worn=True)
    counts: dict[Origin, int] = {"tape": 8, "dv": 2, "composite": 2, "digital": 5}
    for origin, count in counts.items():
        yield from (Clip(scene, origin) for scene in ("photo", "footage") * count)
    yield from [Clip("cel", "digital")] * 10 + [Clip("cel", "film", is_worn=True)] * 2
    yield from [Clip("cel", "tape"), Clip("cel", "composite")] * 2 + [Clip("screen", "screen")] * 6


def write(clip: Clip, number: int, part: int, material: Path, path: Path) -> None:
    rng = seeded(f"origin {part} {number}")
    is_plain = clip.origin == "digital" and clip.scene != "cel" and not clip.trap
    has_fields = clip.origin in ("tape", "dv", "composite") or is_plain
    is_telecined = clip.origin == "film" and rng.random() < (0.25 if clip.is_worn else 0.6)
    size = _TELEVISION if has_fields or is_telecined else Size(800, 600) if clip.scene == "screen" else _WEB
    weave = rng.choice([0, 0.3, 0.6, 1.2]) if clip.origin == "film" else 0
    frames = getattr(Stage(rng, material, part, size, weave), clip.scene)()
    for trap in TRAPS:
        if trap.__name__ == clip.trap:
            trap(np.random.default_rng(rng.getrandbits(32)), frames)
    if clip.scene != "cel" and rng.random() < {"film": 0.55, "digital": 0.2}.get(clip.origin, 0):
        frames[:] = frames.mean(3, keepdims=True)
    rgb = rgb_clip(torch.from_numpy(frames.clip(0, 255) / 255).permute(0, 3, 1, 2), 0)
    footage = Footage(
        converted(rgb, FrameFormat(size, "bt601", chroma_step=(1, 1))), first_field=0 if has_fields else None
    )
    is_on_tape = clip.origin == "tape" or (is_telecined and clip.is_worn and rng.random() < 0.5)
    footage = simulate(rng, footage, _history(rng, clip, clip.wear(number), is_on_tape))
    rate, stored = _storage(rng, clip, has_fields, is_telecined)
    raw = f"-f rawvideo -pix_fmt yuv444p -s {size} -r {rate} -i - -threads 1 {stored}".split()
    data = torch.stack(footage.clip.planes, 1).round().clamp(1, 254).byte().numpy().tobytes()
    subprocess.run([*map(str, FFMPEG), *raw, path], input=data, check=True)


def _history(rng: Random, clip: Clip, wear: set[str], is_on_tape: bool) -> Iterator[Link]:
    chances: dict[Link, float] = {camera.lens_blur: 0.4 * (clip.scene != "screen")}
    if clip.origin == "film":
        chances |= {film.grain: 0.9, _flicker: "flicker" in wear, _dirt: "dust" in wear}
    elif clip.scene in ("photo", "footage"):
        chances |= {camera.contours: 0.6 * (not clip.trap), noise.noise: 0.5}
    if is_on_tape:
        chances |= {tape.narrow_luma: 1, tape.smeared_color: 1, tape.tape_noise: 0.8, tape.dropouts: 0.15}
        chances |= {tape.time_base_errors: 0.8, _late_color: 0.6, _head_switching: 0.6}
        chances |= {capture.temporal_denoiser: 0.5}
    chances |= {
        composite: clip.origin == "composite",
        _blanking: 0.6 if is_on_tape else 0.3 * (not clip.trap),
    }
    return (link for link, chance in chances.items() if rng.random() < chance and clip.scene != "screen")


def _storage(rng: Random, clip: Clip, has_fields: bool, is_telecined: bool) -> tuple[str, str]:
    """The rate of its pictures, and FFmpeg's options."""
    web = f"-pix_fmt yuv420p -c:v libx264 -preset veryfast -crf {rng.randint(16, 28)}"
    if is_telecined:
        return "24000/1001", f"-vf telecine,scale=interl=1 {_DISC} {rng.randint(2, 6)}"
    if clip.origin == "film":
        return rng.choice(["16", "18", "24", "24", "25"]), rng.choice(["", "", "-vf fps=30 "]) + web
    if not has_fields:
        return rng.choice(["24", "25"] if clip.scene == "cel" else ["24", "25", "30", "60"]), web
    ways = [f"-vf {_FIELDS} {_DISC} {rng.randint(2, 4 if clip.origin == 'composite' else 12)}"] * 3
    ways += [f"-vf {_FIELDS} -pix_fmt yuv422p -c:v ffv1"]
    if clip.origin == "tape":
        ways += [f"-vf {_FIELDS}:w=352:h=480 {_DISC} 5", f"-vf {_FIELDS},yadif=1,scale=640:480 {web}"]
    if clip.origin == "dv":
        ways = ["-vf interlace=lowpass=0:scan=bff -pix_fmt yuv411p -c:v dvvideo"]
    return "60000/1001", rng.choice(ways)


def _flicker(rng: Random, footage: Footage) -> Footage:
    """Quick or surging, and uneven across the frame."""
    count, height, width = footage.luma.shape
    terms = torch.randn(3, count + 1, 1, 1) * rng.uniform(0.015, 0.06)
    whole, across, down = terms[:, 1:] + terms[:, :-1] * rng.choice([0, 0, 0.7])
    tilt = across * torch.linspace(-1, 1, width) + down * torch.linspace(-1, 1, height)[:, None]
    return footage.with_planes(16 + (footage.luma - 16) * (1 + whole + tilt * rng.uniform(0, 0.6)))


def _dirt(rng: Random, footage: Footage) -> Footage:
    """Dirt hides the colour under it."""
    dirty = film.dirt(rng, footage)
    cover = ((dirty.luma - footage.luma).abs() / 60).clamp(max=1)
    return footage.with_planes(dirty.luma, *footage.chroma.lerp(torch.tensor(128.0), cover))


def _late_color(rng: Random, footage: Footage) -> Footage:
    return footage.with_planes(
        footage.luma, *footage.chroma.roll((rng.choice([0, 2]), rng.randint(1, 4)), (2, 3))
    )


def _head_switching(rng: Random, footage: Footage) -> Footage:
    planes, rows = torch.stack(footage.clip.planes), rng.randint(4, 12)
    planes[..., -rows:, :] = planes[..., -rows:, :].roll(rng.choice([-1, 1]) * rng.randint(5, 30), 3)
    return footage.with_planes(*planes)


def _blanking(rng: Random, footage: Footage) -> Footage:
    luma = footage.luma.clone()
    luma[..., : rng.randint(4, 14)] = luma[..., -rng.randint(2, 12) :] = 16
    return footage.with_planes(luma)
