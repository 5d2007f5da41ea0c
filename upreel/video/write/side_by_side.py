"""A source and its result as one MP4, which a browser plays while it is being made."""

import io
from collections.abc import Generator, Iterator
from contextlib import closing
from fractions import Fraction

import av
import numpy as np

from upreel.frames import Frame, FrameFormat, Size
from upreel.plan.timeline import TICKS_PER_SECOND
from upreel.plan.video import VideoPlan
from upreel.video.filters import FilterGraph
from upreel.video.pixels import blank_frame, planes_of

_LONGEST_SIDE = 1280
_IN_FRAGMENTS = {"movflags": "empty_moov+default_base_moof", "frag_duration": "250000"}
_QUICKLY = {"preset": "ultrafast", "tune": "zerolatency", "crf": "17", "colorspace": "bt709"}


def side_by_side(
    before: Generator[Frame], after: Generator[av.VideoFrame | av.AudioFrame], video: VideoPlan, first: int
) -> Iterator[bytes]:
    """Both start at the frame `first`, and the sound's times count from there."""
    shrink = min(1, _LONGEST_SIDE / max(video.output_size))
    across = float(video.pictures.geometry.output_pixel_aspect) * shrink
    half, picture = (
        Size(2 * max(1, round(size.width * across / 2)), 2 * max(1, round(size.height * shrink / 2)))
        for size in (video.output_size, video.picture_format.size)
    )
    format, file = FrameFormat(Size(2 * half.width, half.height), matrix="bt709"), io.BytesIO()
    graphs: list[FilterGraph] = []
    with closing(before), closing(after), av.open(file, "w", "mp4", _IN_FRAGMENTS) as container:
        pictures = container.add_stream("libx264", video.timing.rate, _QUICKLY)
        pictures.codec_context.width, pictures.codec_context.height = format.size
        pictures.codec_context.time_base = Fraction(1, TICKS_PER_SECOND)
        sound = container.add_stream("aac", 48000, layout="stereo") if video.sound_tracks else None
        times = iter(video.timing.ticks.values[first:-1] - video.timing.ticks[first])
        for frame in after:
            if isinstance(frame, av.AudioFrame):
                container.mux(sound.encode(frame) if sound else [])
                continue
            pair = _filled(video.input_format, next(before)), frame
            graphs = graphs or [_fitting(pair[0], picture, half), _fitting(frame, half, half)]
            halves = (planes_of(graph.apply(each)) for graph, each in zip(graphs, pair, strict=True))
            both = _filled(format, tuple(map(np.hstack, zip(*halves, strict=True))))
            both.pts, both.time_base = int(next(times)), Fraction(1, TICKS_PER_SECOND)
            container.mux(pictures.encode(both))
            if made := _taken(file):
                yield made
        container.mux([*pictures.encode(None), *(sound.encode(None) if sound else [])])
    yield _taken(file)


def _fitting(like: av.VideoFrame, picture: Size, half: Size) -> FilterGraph:
    scale = f"scale={picture.width}:{picture.height}:flags=lanczos:out_color_matrix=bt709:out_range=tv"
    return FilterGraph(like, [scale, "format=yuv420p", f"pad={half.width}:{half.height}:-1:-1"])


def _filled(format: FrameFormat, planes: Frame) -> av.VideoFrame:
    frame = blank_frame(format)
    for target, plane in zip(planes_of(frame), planes, strict=True):
        target[:] = plane
    return frame


def _taken(file: io.BytesIO) -> bytes:
    made = file.getvalue()
    file.seek(0)
    file.truncate()
    return made
