"""Draws a small, noisy, badly compressed video, restores it, and shows before and after.

python docs/demo.py FOLDER
"""

import sys
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

import upreel

SIZE = (320, 180)
FRAMES = 48
DRAWN_LARGER = 4


def draw_scene(frame: int) -> Image.Image:
    """A town that slides past, under a title."""
    width, height = (side * DRAWN_LARGER for side in SIZE)
    scene = Image.new("RGB", (width, height), "#9cc7e8")
    draw, chance = ImageDraw.Draw(scene), np.random.default_rng(1)
    draw.ellipse((930 - frame, 50, 1110 - frame, 230), "#ffe08a", "#7a5a10", 5)
    left = -5 * frame
    while left < width:
        right, top = left + int(chance.integers(150, 230)), int(chance.integers(380, 500))
        wall = tuple(int(level) for level in chance.integers(110, 235, 3))
        draw.rectangle((left, top, right, height), wall, "#22242a", 5)
        draw.polygon([(left, top), ((left + right) // 2, top - 90), (right, top)], "#a4483a", "#22242a", 5)
        for x in range(left + 24, right - 40, 48):
            for y in range(top + 30, height, 70):
                draw.rectangle((x, y, x + 26, y + 42), "#f4f1e4", "#22242a", 4)
        left = right + 14
    draw.text((90 + 1.5 * frame, 60), "Summer 1994", "#1c2230", ImageFont.load_default(110))
    draw.text((96 + 1.5 * frame, 190), "Tape 7: the road to the coast", "#1c2230", ImageFont.load_default(48))
    return scene.resize(SIZE, Image.Resampling.LANCZOS)


def write_sample(path: Path) -> None:
    chance = np.random.default_rng(2)
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg2video", 24, {"qmin": "6", "qmax": "6"})
        stream.width, stream.height = SIZE
        for frame in range(FRAMES):
            noisy = np.asarray(draw_scene(frame)) + chance.normal(0, 4, (*SIZE[::-1], 1))
            container.mux(stream.encode(av.VideoFrame.from_ndarray(noisy.clip(0, 255).astype(np.uint8))))
        container.mux(stream.encode(None))


def middle_frame(path: str | Path) -> Image.Image:
    with av.open(path) as container:
        image: Image.Image = list(container.decode(video=0))[FRAMES // 2].to_image()
    return image


def side_by_side(before: Image.Image, after: Image.Image) -> Image.Image:
    picture = Image.new("RGB", (2 * after.width + 8, after.height + 32), "white")
    panels = {
        "Before (Lanczos)": before.resize(after.size, Image.Resampling.LANCZOS),
        "After (upreel)": after,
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
    side_by_side(middle_frame(folder / "sample.mkv"), middle_frame(restored)).save(
        folder / "before-after.png"
    )
    print(f"Restored {folder / 'sample.mkv'} as {restored}\nLook at {folder / 'before-after.png'}")
