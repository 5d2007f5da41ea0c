"""Interlaced HEVC, which codes each field as a picture of half the height. FFmpeg leaves them apart."""

from collections.abc import Iterator

from av import VideoFrame

from upreel.plan.picture import Parity
from upreel.video.filters import FilterGraph


def parity_of(frame: VideoFrame, codec: str) -> Parity | None:
    """Which field a decoded picture is, or None if it is a whole frame."""
    if codec != "hevc" or not frame.interlaced_frame:
        return None
    # PyAV does not show the flag for a top field, but a filter can test it.
    return "top" if FilterGraph(frame, ["select='eq(interlace_type,TOPFIRST)'"]).push(frame) else "bottom"


def woven(
    pictures: Iterator[VideoFrame | None], codec: str, first_field: Parity
) -> Iterator[VideoFrame | None]:
    """Frames of two fields each, with the first one's `pts`. A field whose partner is lost is doubled."""
    first: VideoFrame | None = None
    for picture in pictures:
        parity = picture and parity_of(picture, codec)
        if first and parity in (None, first_field):
            yield _weave(first, first, first_field)
            first = None
        if picture is None or parity is None:
            yield picture
        elif parity == first_field:
            first = picture
        else:
            yield _weave(first or picture, picture, first_field)
            first = None
    if first:
        yield _weave(first, first, first_field)


def _weave(first: VideoFrame, second: VideoFrame, first_field: Parity) -> VideoFrame:
    graph = FilterGraph(first, [f"weave=first_field={first_field}"])
    graph.push(first)
    frame = graph.apply(second)
    frame.pts = first.pts
    return frame
