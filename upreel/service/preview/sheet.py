"""A preview as one picture: a row for each moment, and an enlarged crop for each model."""

from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from upreel.imaging.images import encode
from upreel.service.preview.preview import Preview

_CELL = (400, 300)
_GAP, _CAPTION = 8, 30
_ZOOM = 2
_INK, _PAPER, _MARK = "#f0f0f0", "#16181c", "#ffc53d"


def write_sheet(preview: Preview, path: Path) -> None:
    labels = ["Frame", "Plain enlargement", *(name for name, _ in preview.versions)]
    step_x, step_y = (side + _GAP for side in _CELL)
    sheet = Image.new("RGB", (_GAP + len(labels) * step_x, _CAPTION + len(preview.moments) * step_y), _PAPER)
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(16)
    for column, label in enumerate(labels):
        draw.text((_GAP + column * step_x, _CAPTION // 2), " ".join(label.split())[:44], _INK, font, "lm")
    for row, moment in enumerate(preview.moments):
        before = max((result.before[row][0] for result in preview.results), key=lambda image: image.size)
        box = _box_around(moment.focus, before.size)
        pictures = [before, *(loops[row][0].resize(before.size) for _, loops in preview.versions)]
        crops = [ImageOps.pad(each.crop(box), _CELL, Image.Resampling.NEAREST, _PAPER) for each in pictures]
        marked = before.copy()
        ImageDraw.Draw(marked).rectangle(box, outline=_MARK, width=max(1, before.width // 200))
        for column, cell in enumerate([ImageOps.pad(marked, _CELL, color=_PAPER), *crops]):
            sheet.paste(cell, (_GAP + column * step_x, _CAPTION + row * step_y))
    path.write_bytes(encode(sheet, ".png"))


def _box_around(focus: tuple[float, float], size: tuple[int, int]) -> tuple[int, int, int, int]:
    width, height = (min(cell // _ZOOM, side) for cell, side in zip(_CELL, size, strict=True))
    left = min(max(0, round(focus[0] * size[0]) - width // 2), size[0] - width)
    top = min(max(0, round(focus[1] * size[1]) - height // 2), size[1] - height)
    return left, top, left + width, top + height
