"""Facts about streams that PyAV has no attributes for, read from the text of `av_dump_format`."""

import re
from typing import NamedTuple, cast

import av.logging
from av.container import InputContainer

from upreel.frames import Siting
from upreel.plan.picture import Edges
from upreel.video.av_log import logging_at
from upreel.video.read.container import is_broadcast

_STREAM = re.compile(r"^  Stream #0:(\d+)(.*\n(?:    .*\n)*)", re.MULTILINE)
_PROGRAMME = re.compile(r"^  (?:Program \d+|No Program)", re.MULTILINE)
_SITING = re.compile(r"Video: .*\(.*\b(left|center|topleft|top|bottomleft|bottom)\), \d+x\d+")
_CROP = re.compile(r"^      Frame cropping: (\d+)/(\d+)/(\d+)/(\d+)$", re.MULTILINE | re.IGNORECASE)


class VideoInfo(NamedTuple):
    siting: Siting | None = None
    crop: Edges = Edges()
    """What the container tells players to cut: Matroska's pixel crop, or a MOV's clean aperture."""


def video_info(container: InputContainer, video: int) -> VideoInfo:
    text = dict(_STREAM.findall(_dump(container))).get(str(video), "")
    siting, crop = _SITING.search(text), _CROP.search(text)
    left, right, top, bottom = map(int, crop.groups()) if crop else Edges()
    return VideoInfo(cast(Siting, siting[1]) if siting else None, Edges(left, top, right, bottom))


def other_programmes(container: InputContainer, video: int) -> set[int]:
    """In a recording of several channels, the streams that belong only to channels other than the video's."""
    dump = _dump(container)
    programmes = [
        {int(index) for index, _ in _STREAM.findall(text)}
        for heading, text in zip(_PROGRAMME.findall(dump), _PROGRAMME.split(dump)[1:], strict=True)
        if heading != "  No Program"
    ]
    own = set[int]().union(*(streams for streams in programmes if video in streams))
    return set[int]().union(*programmes) - own if own else set()


def has_unlisted_streams(container: InputContainer) -> bool:
    """Whether streams appeared after the file was opened."""
    return is_broadcast(container) and len(dict(_STREAM.findall(_dump(container)))) > len(container.streams)


def _dump(container: InputContainer) -> str:
    """The dump goes through FFmpeg's log, and names the chroma siting only at the verbose level."""
    with logging_at(av.logging.VERBOSE):
        return container.dumps_format()
