"""Draws what photographs lack: flat colour, inked outlines and lettering, as in cartoons and captions."""

import colorsys
import math
import string
from collections.abc import Sequence
from pathlib import Path
from random import Random

from PIL import Image, ImageDraw, ImageFont
from torch import Tensor

from training.material import tensor_of

Color = tuple[int, int, int]
Point = tuple[float, float]

_OVERSAMPLING = 2  # Pillow draws hard edges; shrinking smooths them
_LETTERS = string.ascii_lowercase * 2 + string.ascii_uppercase + string.digits * 2 + " " * 12 + ".,:-"


def cel(rng: Random, side: int, fonts: Sequence[Path], *, shapes: int, words: int, opaque: bool) -> Tensor:
    """A square drawing, 1 x 4 x side x side uint8 RGBA."""
    span = side * _OVERSAMPLING
    palette = [_paint(rng) for _ in range(rng.randint(3, 8))]
    ink = rng.choice([(0, 0, 0), (0, 0, 0), _paint(rng, brightest=0.25), _paint(rng)])
    line_width = rng.choice([0, *(round(4 * 6 ** rng.random()) for _ in range(4))])
    canvas = Image.new("RGBA", (span, span), (*_paint(rng), 255 * opaque))
    pen = ImageDraw.Draw(canvas)
    for radius in sorted((span * 0.03 * 10 ** rng.random() for _ in range(shapes)), reverse=True):
        points = _outline(rng, (rng.uniform(0, span), rng.uniform(0, span)), radius)
        if rng.random() < 0.8:
            pen.polygon(points, rng.choice(palette))
            points += points[:2]
        else:
            points = points[: len(points) // 2 + 1]
        if line_width:
            pen.line(points, ink, round(line_width * rng.uniform(0.7, 1.3)), joint="curve")
    for _ in range(words):
        size = round(40 * 6 ** rng.random())
        font = ImageFont.truetype(rng.choice(fonts), size) if fonts else ImageFont.load_default(size)
        place = rng.uniform(0, span), rng.uniform(0, span)
        text = "".join(rng.choices(_LETTERS, k=rng.randint(2, 14)))
        fill = rng.choice([ink, (255, 255, 255), rng.choice(palette)])
        border = rng.choice([0, 0, size // 14])
        pen.text(place, text, fill, font, anchor="mm", stroke_width=border, stroke_fill=ink)
    return tensor_of(canvas.reduce(_OVERSAMPLING))


def _paint(rng: Random, brightest: float = 1.0) -> Color:
    saturation = rng.choice([0, 1, rng.random(), rng.random(), rng.random()])
    value = brightest * rng.choice([1, rng.random() ** 0.5, rng.random() ** 0.5])
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb(rng.random(), saturation, value))
    return red, green, blue


def _outline(rng: Random, centre: Point, radius: float) -> list[Point]:
    """A box, polygon, ellipse or blob."""
    corners = rng.choice([4, 4, rng.randint(3, 7), 60, 60, 60])
    upright = corners == 4 and rng.random() < 0.5
    turn = 0 if upright else rng.uniform(0, math.tau)
    squash = rng.choice([1, rng.uniform(0.15, 1)])
    lobes = 0 if upright else rng.choice([0, 3])
    ripples = [(rng.randint(2, 7), rng.uniform(0, 0.2), rng.uniform(0, math.tau)) for _ in range(lobes)]
    points = []
    for corner in range(corners):
        angle = math.tau * (corner + 0.5) / corners
        length = radius * (
            1 + sum(depth * math.sin(count * angle + phase) for count, depth, phase in ripples)
        )
        point = complex(math.cos(angle), squash * math.sin(angle)) * length * math.e ** (1j * turn)
        points.append((centre[0] + point.real, centre[1] + point.imag))
    return points
