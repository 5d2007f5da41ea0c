"""Cheap reads of a video, for estimates and previews that need no plan."""

from collections.abc import Generator
from pathlib import Path

import av

from upreel.frames import Frame, FrameFormat
from upreel.video.pixels import pixel_format, planes_of
from upreel.video.read.source import open_source, refuse_disc, url
from upreel.video.read.stills import ASSUMED_RATE, list_stills


def claimed_seconds(source: Path) -> float | None:
    """The length that the header gives. Good enough for an estimate, never for a job."""
    refuse_disc(source)
    if source.is_dir():
        return float(len(list_stills(source)) / ASSUMED_RATE)
    with open_source(source) as container:
        return container.duration / av.time_base if container.duration else None


def claimed_frames(source: Path) -> float:
    """Likewise the number of source frames, or 0."""
    if source.is_dir():
        return len(list_stills(source))
    with open_source(source) as container:
        rate = container.streams.video[0].average_rate if container.streams.video else None
        return float((container.duration or 0) / av.time_base * (rate or 0))


def read_tag(source: Path, name: str) -> str | None:
    if source.is_dir():
        return None
    with open_source(source) as container:
        return container.metadata.get(name)


def read_segment(segment: Path, format: FrameFormat) -> list[Frame]:
    """Every frame of a short segment, as the output will show it."""
    return list(segment_frames(segment, format))


def segment_frames(segment: Path, format: FrameFormat) -> Generator[Frame]:
    with av.open(url(segment)) as container:
        # A decoder may give another layout than its encoder took: FFV1 gives packed pixels for planar RGB.
        for frame in container.decode(video=0):
            yield tuple(plane.copy() for plane in planes_of(frame.reformat(format=pixel_format(format))))
