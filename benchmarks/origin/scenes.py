"""Clean scenes, as T x H x W x 3 RGB from 0 to 255."""

import zlib
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from random import Random

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from upreel.frames import Size
from upreel.plan.series import Floats

FRAMES = 24
_WORDS = ("the", "of", "window", "report", "total", "select", "value", "figure", "File", "Edit", "2048")


@dataclass
class Stage:
    """Shoots one scene, from the half of the test data's training material that belongs to its `part`."""

    rng: Random
    material: Path
    part: int
    size: Size
    weave: float = 0
    """The deviation of each frame's place in the gate, in pixels."""

    def photo(self) -> Floats:
        return self._filmed([self._picture("ready/unsplash", "clic")] * FRAMES)

    def footage(self) -> Floats:
        takes = [each for each in self._files("ready/footage") if "panel" not in each.name]
        with av.open(self.rng.choice(takes)) as container:
            frames = [frame.to_image() for frame in islice(container.decode(video=0), FRAMES)]
        return self._filmed((frames + frames[-2::-1])[:FRAMES], moves=False)

    def cel(self) -> Floats:
        """A figure on ones, twos or threes, over a painted or a flat background."""
        rng, sheet = self.rng, self._picture("ready/clipart")
        ground = self._picture("ready/bookdash", "ready/peppercarrot", "ready/renpy").resize(
            self.size.times(2)
        )
        corner = [rng.randrange(2) * side // 2 for side in sheet.size]
        figure = sheet.crop((*corner, corner[0] + sheet.width // 2, corner[1] + sheet.height // 2))
        figure = figure.resize((self.size.height * 3 // 2,) * 2, Image.Resampling.LANCZOS)
        pixels = np.array(figure).astype(int)
        mask = Image.fromarray(abs(pixels - pixels[0, 0]).max(2) > 12).convert("L")
        held, frames = rng.choice([1, 2, 2, 3]), []
        for number in range(FRAMES):
            frames.append(ground.copy())
            step = number // held * held
            frames[-1].paste(figure.rotate(step), (40 + 9 * step, 90), mask.rotate(step))
        return self._filmed(frames, moves=rng.random() < 0.3)

    def screen(self) -> Floats:
        """Text in a window, which may scroll, with a picture in it and a pointer."""
        rng, (width, height) = self.rng, self.size
        paper, ink = rng.choice([("white", "black"), ("#f3f1ea", "#333"), ("#1e1f26", "#cdd")])
        page, points = Image.new("RGB", (width, 2 * height), paper), rng.randint(11, 18)
        for top in range(0, page.height, points * 3 // 2):
            line = " ".join(rng.choices(_WORDS, k=rng.randint(0, 20)))
            ImageDraw.Draw(page).text((width // 4, top), line, ink, ImageFont.load_default(points))
        page.paste(
            self._picture("clic").resize((width // 3, height // 3)), (width // 2, rng.randrange(height))
        )
        speed, bar, frames = rng.choice([0, 3, 11]), tuple(rng.choices(range(60, 230), k=3)), []
        for number in range(FRAMES):
            frames.append(page.crop((0, speed * number, width, speed * number + height)))
            pen, x = ImageDraw.Draw(frames[-1]), 100 + 9 * number
            pen.rectangle((0, 0, width, height // 12), bar, "grey")
            pen.rectangle((0, height // 12, width // 5, height), outline="grey")
            pen.polygon([(x, 200), (x, 216), (x + 11, 211)], "white", "black")
        return np.array(frames, np.float32)

    def _filmed(self, pictures: list[Image.Image], moves: bool = True) -> Floats:
        """On a tripod, in a pan, or by hand."""
        rng, (width, height) = self.rng, self.size
        noise = np.random.default_rng(rng.getrandbits(32)).normal(size=(3, FRAMES, 2))
        pan = np.arange(FRAMES)[:, None] * noise[0, 0] * rng.choice([0, 0.5, 1.5])
        hand = (noise[1].cumsum(0) - noise[1].cumsum(0).mean(0)).cumsum(0) * rng.choice([0, 0.1, 0.4])
        path = (pan + hand - (pan + hand).mean(0)) * moves + noise[2] * self.weave * (0.6, 1)
        margin = abs(path).max() + 1
        step = min(np.divide(pictures[0].size, (width + 2 * margin, height + 2 * margin)))
        corners = (np.array(pictures[0].size) - np.array(self.size) * step) / 2 + path * step
        views = (
            each.resize(self.size, Image.Resampling.BICUBIC, (x, y, x + width * step, y + height * step))
            for each, (x, y) in zip(pictures, corners.tolist(), strict=True)
        )
        return np.array([*views], np.float32)

    def _picture(self, *folders: str) -> Image.Image:
        with Image.open(self.rng.choice(self._files(*folders))) as picture:
            return picture.convert("RGB")

    def _files(self, *folders: str) -> list[Path]:
        files = sorted(file for folder in folders for file in (self.material / folder).iterdir())
        return [file for file in files if part_of(file) == self.part]


def part_of(file: Path) -> int:
    """0 for tuning, or 1 if it is held out. The takes of one scene stay together."""
    is_take = file.suffix == ".mp4"
    return zlib.crc32((file.stem.split("-")[0] if is_take else file.stem).encode()) % 2
