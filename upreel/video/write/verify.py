"""Verification: before an output is published, all of it is decoded and compared with the plan."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import av
from av.container import InputContainer

from upreel.callbacks import OnFrames
from upreel.errors import SourceError, VerificationError
from upreel.frames import Size
from upreel.plan.timeline import TICKS_PER_SECOND
from upreel.plan.video import VideoPlan
from upreel.video.color import format_of
from upreel.video.read.container import open_container
from upreel.video.read.source import is_cover, url
from upreel.video.read.stills import read_stills

# Matroska rounds to the millisecond.
_FRAME_TIME_SLACK_SECONDS = 0.0015
# Matroska has no negative timestamps, so audio pre-roll delays every stream.
_MOST_DELAY_SECONDS = 0.5
_SOUND_END_SLACK_SECONDS = 1.0
_FRAMES_PER_REPORT = 8


def verify(output: Path, plan: VideoPlan, on_frames: OnFrames) -> None:
    count = 0
    try:
        frames = read_stills(output, 0) if plan.container == "png" else _checked_video(output, plan)
        for count, frame in enumerate(frames, 1):
            _expect(f"frame {count - 1}'s size", plan.output_size, Size(frame.width, frame.height))
            if frame.is_corrupt:
                raise VerificationError(f"expected frame {count - 1} to decode, but it is damaged")
            if count == 1:
                _expect("the bit depth", plan.picture_format.bit_depth, format_of(frame).bit_depth)
            if count % _FRAMES_PER_REPORT == 0:
                on_frames(count)
    except (OSError, MemoryError):
        raise
    except (av.FFmpegError, SourceError):
        raise VerificationError(f"expected {plan.frame_count} frames, but only {count} decode") from None
    _expect("the number of frames", plan.frame_count, count)
    on_frames(count)


def _expect(what: str, expected: object, actual: object) -> None:
    if actual != expected:
        raise VerificationError(f"expected {what} to be {expected}, but it is {actual}")


def _checked_video(output: Path, plan: VideoPlan) -> Iterator[av.VideoFrame]:
    """The video's frames. Their times and the other streams are checked on the way."""
    with open_container(url(output)) as container:
        _check_contents(container, plan)
        end_seconds: dict[int, float] = {}
        yield from _checked_times(_decode_noting_ends(container, end_seconds), plan)
        _check_sound(container, plan, end_seconds)


def _decode_noting_ends(container: InputContainer, end_seconds: dict[int, float]) -> Iterator[av.VideoFrame]:
    video = container.streams.video[0]
    video.codec_context.thread_type = "AUTO"
    # Skip the deblocking filter: it is slow, and verification does not look at pixels.
    video.codec_context.options = {"skip_loop_filter": "all"}
    last_packets = {}
    for packet in container.demux():
        if packet.stream is video:
            yield from video.decode(packet)
        elif packet.pts is not None:
            last_packets[packet.stream_index] = packet
    for index, last in last_packets.items():
        end_seconds[index] = float(((last.pts or 0) + (last.duration or 0)) * last.time_base)


def _checked_times(frames: Iterator[av.VideoFrame], plan: VideoPlan) -> Iterator[av.VideoFrame]:
    delay = 0.0
    for number, frame in enumerate(frames):
        expected = plan.time_seconds(min(number, plan.frame_count))
        if number == 0 and 0 < frame.time - expected < _MOST_DELAY_SECONDS:
            delay = frame.time - expected
        actual = frame.time - delay
        if abs(actual - expected) > _FRAME_TIME_SLACK_SECONDS and number < plan.frame_count:
            raise VerificationError(
                f"expected frame {number} at {expected:.3f} s, but it is at {actual:.3f} s"
            )
        yield frame


def _check_contents(container: InputContainer, plan: VideoPlan) -> None:
    expected = Counter(["video", *(track.kind for track in plan.tracks)])
    actual = Counter("cover" if is_cover(stream) else stream.type for stream in container.streams)
    for kind in ("video", "audio", "subtitle", "cover", "attachment"):
        _expect(f"the number of {kind} streams", expected[kind], actual[kind])
    if len(container.chapters()) < plan.chapter_count:
        _expect("the number of chapters", plan.chapter_count, len(container.chapters()))


def _check_sound(container: InputContainer, plan: VideoPlan, end_seconds: dict[int, float]) -> None:
    """Sound that was copied must last as long as it did. Damaged sound may be shorter once converted."""
    tracks = (track for track in plan.tracks if track.kind == "audio")
    for track, stream in zip(tracks, container.streams.audio, strict=True):
        if track.end_ticks is None or (track.encoder and stream.index in end_seconds):
            continue
        expected, actual = track.end_ticks / TICKS_PER_SECOND, end_seconds.get(stream.index, 0)
        if abs(actual - expected) > _SOUND_END_SLACK_SECONDS:
            raise VerificationError(
                f"expected stream {stream.index} to end at {expected:.3f} s, but it ends at {actual:.3f} s"
            )
