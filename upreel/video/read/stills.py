"""A folder of pictures, read as the frames of a video."""

import re
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import IO

import av
from PIL import Image

from upreel.errors import SourceError
from upreel.file_kinds import STILL_SUFFIXES
from upreel.video import limits
from upreel.video.filters import FilterGraph
from upreel.video.orientation import orientation_of, upright_filters
from upreel.video.read.container import open_container
from upreel.video.read.source import size_of

ASSUMED_RATE = Fraction(25)
_OPEN_OPTIONS = {"format_whitelist": "apng,bmp_pipe,dpx_pipe,jpeg_pipe,png_pipe,ppm_pipe,tiff_pipe,webp_pipe"}


def list_stills(folder: Path, suffix: str | None = None) -> list[Path]:
    """The stills in natural order: frame2 before frame10."""
    suffixes = {suffix} if suffix else STILL_SUFFIXES
    stills = [p for p in folder.iterdir() if p.suffix.lower() in suffixes and not p.name.startswith(".")]
    return sorted(stills, key=lambda still: (_words_and_numbers(still.stem), still.name))


def _words_and_numbers(name: str) -> list[str | int]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", name.lower()))]


def read_stills(folder: Path, first: int, suffix: str | None = None) -> Iterator[av.VideoFrame]:
    """Upright frames, each with its number as its `pts`."""
    rotators: dict[tuple[object, ...], FilterGraph] = {}
    for number, still in enumerate(list_stills(folder, suffix)[first:], first):
        frame = _read_still(still)
        if any(orientation := orientation_of(frame)):
            kind = (orientation, frame.width, frame.height, frame.format.name)
            if kind not in rotators:
                rotators = {kind: FilterGraph(frame, [*upright_filters(orientation), "sidedata=delete"])}
            frame = rotators[kind].apply(frame)
        frame.pts = number
        yield frame


def _read_still(still: Path) -> av.VideoFrame:
    # A file object with no name, so that FFmpeg goes by the content and sees no pattern in a "%d".
    with still.open("rb") as named, open(named.fileno(), "rb", closefd=False) as file:
        try:
            if still.suffix.lower() == ".tga":  # Targa has no signature to probe for.
                return av.CodecContext.create("targa", "r").decode(av.Packet(file.read()))[0]
            with open_container(file, _OPEN_OPTIONS) as picture:
                video = picture.streams.video[0]
                limits.check_size(still, size_of(video))
                return next(picture.decode(video))
        except (av.FFmpegError, IndexError, StopIteration):
            raise SourceError(f"{still}: this picture cannot be read; replace it or take it out") from None


def icc_profile(still: Path | IO[bytes]) -> bytes | None:
    try:
        with Image.open(still, formats=["PNG", "JPEG", "TIFF", "WEBP"]) as image:
            return image.info.get("icc_profile") or None
    except (OSError, ValueError, Image.DecompressionBombError):  # Decoding it will say what is wrong.
        return None
