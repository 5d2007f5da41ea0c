"""Pictures that are read without a plan: posters, and frames of outputs. For show, never for a job."""

from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, cast

import av
import imageio.v3 as imageio

from upreel.frames import Frame, FrameFormat, Size
from upreel.video.filters import FilterGraph
from upreel.video.orientation import orientation_of, tape_pixel_aspect, upright_filters
from upreel.video.pixels import copy_planes
from upreel.video.read.container import main_video, url
from upreel.video.read.stills import read_stills
from upreel.video.sources.file import VideoFile
from upreel.video.sources.source import Source

_POSTER_SIDE = 400
_ROUNDING_SECONDS = 0.002


class Poster(NamedTuple):
    jpeg: bytes
    seconds: float | None
    """The length that the header gives."""
    width: int
    height: int


def read_poster(source: Source) -> Poster:
    """A small picture from a third of the way in, upright and in its right shape."""
    (frame, stated_aspect), seconds = source.poster()
    pixel_aspect = stated_aspect or tape_pixel_aspect(Size(frame.width, frame.height)) or 1
    shrink = _POSTER_SIDE / max(frame.width * pixel_aspect, frame.height)
    width, height = max(1, round(frame.width * pixel_aspect * shrink)), max(1, round(frame.height * shrink))
    orientation = orientation_of(frame)
    filters = [f"scale={width}:{height}", "format=rgb24", *upright_filters(orientation)]
    pixels = FilterGraph(frame, filters).apply(frame).to_ndarray()
    size = (frame.height, frame.width) if orientation.transpose else (frame.width, frame.height)
    return Poster(imageio.imwrite("<bytes>", pixels, extension=".jpg"), seconds or None, *size)


def read_output(output: Path, format: FrameFormat, first: int, seconds: float, count: int) -> list[Frame]:
    """Some frames of an output of upreel's. `first` is the number of the first, and `seconds` is its time."""
    with closing(output_frames(output, first, seconds)) as frames:
        pictures = (frame for frame in frames if isinstance(frame, av.VideoFrame))
        return [copy_planes(frame, format) for frame in islice(pictures, count)]


def output_frames(output: Path, first: int, seconds: float) -> Generator[av.VideoFrame | av.AudioFrame]:
    """Its pictures and its first sound track from there on, with their times counted from there."""
    if output.is_dir():
        yield from read_stills(output, first)
        return
    with VideoFile(output).open() as container:
        streams = [main_video(output, container), *container.streams.audio[:1]]
        container.seek(round(seconds * av.time_base))
        for frame in cast(Iterator[Any], container.decode(*streams)):
            if frame.time >= seconds - _ROUNDING_SECONDS:
                frame.pts = max(0, round((frame.time - seconds) / frame.time_base))
                yield frame


def segment_frames(segment: Path, format: FrameFormat) -> Generator[Frame]:
    """As the output will show them."""
    with av.open(url(segment)) as container:
        yield from (copy_planes(frame, format) for frame in container.decode(video=0))


def packet_sizes(segment: Path) -> list[int]:
    with av.open(url(segment)) as container:
        return [packet.size for packet in container.demux(video=0) if packet.size]
