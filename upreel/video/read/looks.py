"""Colour conversions that an output gets after the model, each as lookup tables.

They come from a `.cube` file, from the source's ICC profile, or from tone mapping.
"""

import io
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

from upreel.errors import OptionError
from upreel.frames import FrameFormat, Size
from upreel.plan.picture import Colorimetry, Look, LookupTable
from upreel.video.filters import FilterGraph
from upreel.video.pixels import blank_frame, planes_of
from upreel.video.read.tone_map import tone_map_filters

_MOST_POINTS = {1: 65536, 3: 129}
_MOST_CUBE_BYTES = 100 * 10**6
_POINTS = 52
"""Along each side of a table that is computed here. They are exactly five 8-bit levels apart."""
_SAME_LEVELS = 2


def cube_look(file: Path) -> Look:
    """Reads Adobe's format, and Resolve's, in which a 1D shaper may come before the 3D table."""
    try:
        if file.stat().st_size > _MOST_CUBE_BYTES:
            raise ValueError("it is too large")
        return Look(
            name=file.name, tables=_parse_cube(file.read_bytes().decode("utf-8-sig", errors="replace"))
        )
    except OSError as error:
        raise OptionError(f"{file}: {error.strerror}; check the path given to --lut") from None
    except ValueError as error:
        raise OptionError(
            f"{file}: this is not a .cube LUT that can be used ({error}); export it again"
        ) from None


def _parse_cube(text: str) -> tuple[LookupTable, ...]:
    lines = [words for line in text.splitlines() if (words := line.partition("#")[0].split())]
    keywords = {words[0].upper(): words[1:] for words in lines if words[0][0].isalpha()}
    rows = [words for words in lines if not words[0][0].isalpha()]
    sizes = {n: _numbers(keywords[f"LUT_{n}D_SIZE"], 1)[0] for n in (1, 3) if f"LUT_{n}D_SIZE" in keywords}
    if not sizes:
        raise ValueError("it has no LUT_3D_SIZE or LUT_1D_SIZE")
    if any(not 2 <= size <= _MOST_POINTS[n] for n, size in sizes.items()):
        raise ValueError(f"a 3D table may have from 2 to {_MOST_POINTS[3]} points a side")
    counts = {n: int(size) ** n for n, size in sizes.items()}
    if len(rows) != sum(counts.values()):
        raise ValueError(f"it has {len(rows)} rows of numbers, and should have {sum(counts.values())}")
    tables = []
    for n, count in counts.items():
        least, most = _numbers(keywords.get(f"LUT_{n}D_INPUT_RANGE", ["0", "1"]), 2)
        low = _numbers(keywords.get("DOMAIN_MIN", [str(least)] * 3), 3)
        high = _numbers(keywords.get("DOMAIN_MAX", [str(most)] * 3), 3)
        if any(np.less_equal(high, low)):
            raise ValueError("its domain is empty")
        values, rows = np.array([_numbers(row, 3) for row in rows[:count]]), rows[count:]
        tables.append(LookupTable.of(values, dimensions=n).model_copy(update={"low": low, "high": high}))
    return tuple(tables)


def _numbers(words: list[str], count: int) -> tuple[float, ...]:
    try:
        numbers = tuple(map(float, words))
    except ValueError:
        numbers = ()
    if len(numbers) != count or not all(abs(number) < 1e6 for number in numbers):
        raise ValueError(f"{' '.join(words)[:40]!r} should be {count} numbers")
    return numbers


def icc_look(profile: bytes) -> Look | None:
    """From an ICC profile's colours to sRGB. None if they are the same, and ValueError if it is unusable."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        is_grey = source.profile.xcolor_space.strip() == "GRAY"
        codes = (
            np.arange(256, dtype=np.uint8)[None] if is_grey else (_lattice() * 255).round().astype(np.uint8)
        )
        converted = ImageCms.profileToProfile(
            Image.fromarray(codes),
            source,
            ImageCms.createProfile("sRGB"),
            ImageCms.Intent.RELATIVE_COLORIMETRIC,
            outputMode="RGB",
            flags=ImageCms.Flags.BLACKPOINTCOMPENSATION,
        )
    except (OSError, ImageCms.PyCMSError):
        raise ValueError from None
    values = np.asarray(converted, float)
    if abs(values - np.atleast_3d(codes)).max() <= _SAME_LEVELS:
        return None
    return Look(
        name="its ICC profile", tables=(LookupTable.of(values / 255, dimensions=1 if is_grey else 3),)
    )


def tone_map_look(colorimetry: Colorimetry) -> Look:
    """The same mapping as `--sdr` makes before the model, for when another output keeps the HDR."""
    lattice = _lattice()
    frame = blank_frame(FrameFormat(Size(lattice.shape[1], len(lattice)), "rgb", True, 16, (1, 1)))
    for channel, plane in enumerate(planes_of(frame)):
        plane[:] = (lattice[..., channel] * 65535).round()
    mapped = FilterGraph(frame, [*tone_map_filters(colorimetry), "format=gbrp16le"]).apply(frame)
    values = np.stack(planes_of(mapped), axis=-1) / 65535
    return Look(name="tone mapping", tables=(LookupTable.of(values, dimensions=3),))


def _lattice() -> NDArray[np.float64]:
    """A picture of every point of a table, from 0 to 1, with red changing fastest."""
    points = np.indices((_POINTS,) * 3)[::-1] / (_POINTS - 1)
    return np.moveaxis(points, 0, -1).reshape(_POINTS, -1, 3)
