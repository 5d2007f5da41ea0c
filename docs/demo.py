"""Gives a second of real footage the faults of a worn tape, restores it, and shows before and after.

python docs/demo.py FOLDER

The damage is simulated. The footage is from the MDN learning area (CC0), and was held out of all training.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

import upreel

FOOTAGE = Path(__file__).with_name("images") / "rabbit.mp4"
SHOWN_FRAME = 20


def smeared(planes: np.ndarray, pixels: float) -> np.ndarray:
    """Blurred along each line, as by a tape's narrow band."""
    response = np.exp(-2 * (np.pi * pixels * np.fft.rfftfreq(2 * planes.shape[-1])) ** 2)
    mirrored = np.concatenate([planes, planes[..., ::-1]], -1)
    return np.fft.irfft(np.fft.rfft(mirrored) * response)[..., : planes.shape[-1]]


def worn(frames: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """Soft and noisy, with late and streaky colour, and a dropout in most frames."""
    chance = np.random.default_rng(1994)
    for frame in frames:
        planes = frame.to_ndarray(format="yuv444p").astype(float)
        noise = chance.normal(size=planes.shape)
        planes[0] = smeared(planes[0], 1.0) + 7 * smeared(noise[0], 0.7)
        planes[1:] = np.roll(smeared(planes[1:], 3), 3, -1) + 22 * smeared(noise[1:], 6)
        for _ in range(chance.poisson(1.5)):
            row, left = chance.integers(frame.height), chance.integers(frame.width)
            planes[0, row, left : left + chance.integers(15, 70)] = 225
        yield av.VideoFrame.from_ndarray(planes.clip(16, 235).astype(np.uint8), "yuv444p")


def write_sample(path: Path) -> None:
    with av.open(FOOTAGE) as footage, av.open(path, "w") as sample:
        stream = sample.add_stream("mpeg2video", 30, {"qmin": "2", "qmax": "2"})
        stream.width, stream.height = footage.streams.video[0].width, footage.streams.video[0].height
        for frame in [*worn(footage.decode(video=0)), None]:
            sample.mux(stream.encode(frame))


def shown_frame(path: str | Path) -> Image.Image:
    with av.open(path) as container:
        image: Image.Image = list(container.decode(video=0))[SHOWN_FRAME].to_image()
    return image


def side_by_side(before: Image.Image, after: Image.Image) -> Image.Image:
    picture = Image.new("RGB", (2 * after.width + 8, after.height + 32), "white")
    panels = {
        "Before (simulated tape damage, enlarged by Lanczos)": before.resize(
            after.size, Image.Resampling.LANCZOS
        ),
        "After (upreel, with no options)": after,
    }
    for index, (label, panel) in enumerate(panels.items()):
        picture.paste(panel, (index * (after.width + 8), 32))
        ImageDraw.Draw(picture).text(
            (index * (after.width + 8) + 4, 5), label, "black", ImageFont.load_default(18)
        )
    return picture


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    write_sample(folder / "sample.mkv")
    restored = upreel.restore(folder / "sample.mkv", overwrite=True)
    side_by_side(shown_frame(folder / "sample.mkv"), shown_frame(restored)).save(folder / "before-after.png")
    print(f"Restored {folder / 'sample.mkv'} as {restored}\nLook at {folder / 'before-after.png'}")
