"""A folder of pictures, read as the frames of a video."""

import re
from collections.abc import Generator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av

from upreel.errors import SourceError
from upreel.file_kinds import STILL_SUFFIXES
from upreel.video import dpx, limits
from upreel.video.filters import FilterGraph
from upreel.video.machine_faults import raise_if_machine_fault
from upreel.video.orientation import orientation_of, pixel_aspect_of, upright_filters
from upreel.video.read.container import open_container, size_of

ASSUMED_RATE = Fraction(25)
_WIDEST_PIXEL = 3
"""No lens or tape squeezes a picture further, and scanners leave stray numbers in the field."""
_OPEN_OPTIONS = {"format_whitelist": "apng,bmp_pipe,dpx_pipe,jpeg_pipe,png_pipe,ppm_pipe,tiff_pipe,webp_pipe"}


class Still(NamedTuple):
    frame: av.VideoFrame
    pixel_aspect: Fraction | None
    """None if the file states none."""


def list_stills(folder: Path, suffix: str | None = None) -> list[Path]:
    """The stills in natural order: frame2 before frame10."""
    suffixes = {suffix} if suffix else STILL_SUFFIXES
    stills = [p for p in folder.iterdir() if p.suffix.lower() in suffixes and not p.name.startswith(".")]
    return sorted(stills, key=lambda still: (_words_and_numbers(still.stem), still.name))


def _words_and_numbers(name: str) -> list[str | int]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", name.lower()))]


def read_stills(folder: Path, first: int, suffix: str | None = None) -> Generator[av.VideoFrame]:
    """Upright frames, each with its number as its `pts`."""
    for number, still in enumerate(list_stills(folder, suffix)[first:], first):
        frame = read_still(still).frame
        frame.pts = number
        yield frame


def read_still(still: Path, widest_pixel: float = _WIDEST_PIXEL) -> Still:
    """Turned upright."""
    frame, stated = _decode(still)
    pixel_aspect = stated if stated and max(stated, 1 / stated) <= widest_pixel else None
    # A DPX has its orientation in its header, and other formats have theirs in Exif.
    orientation = max(dpx.read_header(still).orientation, orientation_of(frame), key=any)
    if any(orientation):
        frame = FilterGraph(frame, [*upright_filters(orientation), "sidedata=delete"]).apply(frame)
    return Still(frame, 1 / pixel_aspect if pixel_aspect and orientation.transpose else pixel_aspect)


def _decode(still: Path) -> Still:
    # A file object with no name, so that FFmpeg goes by the content and sees no pattern in a "%d".
    with still.open("rb") as named, open(named.fileno(), "rb", closefd=False) as file:
        try:
            if still.suffix.lower() == ".tga":  # Targa has no signature to probe for.
                return Still(av.CodecContext.create("targa", "r").decode(av.Packet(file.read()))[0], None)
            with open_container(file, _OPEN_OPTIONS) as picture:
                video = picture.streams.video[0]
                limits.check_size(still, size_of(video))
                return Still(next(picture.decode(video)), pixel_aspect_of(video))
        except (av.FFmpegError, IndexError, StopIteration) as error:
            raise_if_machine_fault(error, still)
            raise SourceError(f"{still}: this picture cannot be read; replace it or take it out") from None
