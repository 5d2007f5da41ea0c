"""Verification: before an output is published, all of it is decoded and compared with the plan."""

import math
from collections import Counter
from collections.abc import Callable, Container, Iterator
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer

from upreel.callbacks import OnFrames
from upreel.errors import SourceError, VerificationError
from upreel.frames import Frame, Size
from upreel.plan.timeline import TICKS_PER_SECOND
from upreel.plan.video import VideoPlan
from upreel.video.color import format_of
from upreel.video.machine_faults import decode_pictures, raise_if_machine_fault
from upreel.video.orientation import pixel_aspect_of
from upreel.video.pixels import copy_planes
from upreel.video.read.container import Packet, is_cover, open_container, url
from upreel.video.read.stills import list_stills, read_still, read_stills
from upreel.video.sources.source import TrackFiles
from upreel.video.write.stills import wav_files
from upreel.video.write.verify_sound import verify_sound
from upreel.video.write.verify_subtitles import verify_subtitles

# Matroska rounds to the millisecond.
_FRAME_TIME_SLACK_SECONDS = 0.0015
# Matroska has no negative timestamps, so audio pre-roll delays every stream.
_MOST_DELAY_SECONDS = 0.5
_SOUND_END_SLACK_SECONDS = 1.0
_SHAPE_SLACK = 0.01
_FRAMES_PER_REPORT = 8


def verify(
    output: Path,
    plan: VideoPlan,
    files: TrackFiles,
    on_frames: OnFrames,
    wanted: Container[int] = (),
    look: Callable[[int, Frame], None] = lambda number, frame: None,
) -> list[str]:
    """Raise `VerificationError`, or return what was checked. `look` is shown the `wanted` frames."""
    count, delay = 0, -plan.zero_ticks / TICKS_PER_SECOND
    try:
        frames = read_stills(output, 0) if plan.writes_stills else _checked_video(output, plan)
        for count, frame in enumerate(frames, 1):
            if count == 1:
                _check_depth(frame, plan)
                delay = _delay(frame, plan) if plan.has_clock else delay
            _check_frame(frame, count - 1, plan, delay)
            if count - 1 in wanted:
                look(count - 1, copy_planes(frame, plan.pictures.output_format))
            if count % _FRAMES_PER_REPORT == 0:
                on_frames(count)
    except (av.FFmpegError, SourceError) as error:
        raise_if_machine_fault(error, None if plan.writes_stills else output)
        raise VerificationError(f"expected {plan.frame_count} frames, but only {count} decode") from None
    _expect("the number of frames", plan.frame_count, count)
    _check_shape(output, plan)
    on_frames(count)
    checks = [f"all {count:,} frames decode, at {plan.output_size} and {plan.picture_format.bit_depth} bits"]
    if not plan.writes_stills:
        checks += ["each frame is at its planned time", "every planned stream and chapter is there"]
    if plan.sound_tracks:
        outputs = wav_files(output, plan) if plan.writes_stills else [output]
        verify_sound(outputs, plan, files, delay, lambda: on_frames(count))
        checks.append("the sound decodes, is in step with the source's, and is heard wherever that is")
    if any(track.kind == "subtitle" for track in plan.tracks):
        verify_subtitles(output, plan, files, delay, lambda: on_frames(count))
        checks.append("the subtitles are shown at the source's times")
    return checks


def _check_depth(frame: av.VideoFrame, plan: VideoPlan) -> None:
    # FFmpeg encodes ProRes 4444 from 10 bits, and decodes it to 12.
    deepest = 10 if plan.pictures.encoding.codec == "prores" else 16
    _expect("the bit depth", plan.picture_format.bit_depth, min(format_of(frame).bit_depth, deepest))


def _check_shape(output: Path, plan: VideoPlan) -> None:
    if plan.writes_stills:
        pixel_aspect = read_still(list_stills(output)[0], widest_pixel=math.inf).pixel_aspect
    else:
        with open_container(url(output)) as container:
            pixel_aspect = pixel_aspect_of(container.streams.video[0])
    expected, actual = float(plan.display_aspect), float(Fraction(*plan.output_size) * (pixel_aspect or 1))
    # WebM gives the displayed width in whole pixels.
    if not math.isclose(expected, actual, rel_tol=_SHAPE_SLACK, abs_tol=1 / plan.output_size.height):
        raise VerificationError(f"expected a picture shown at {expected:.3f}:1, but it is {actual:.3f}:1")


def _delay(first: av.VideoFrame, plan: VideoPlan) -> float:
    late = (first.time or 0) - plan.time_seconds(0)
    return late if 0 < late < _MOST_DELAY_SECONDS else 0


def _check_frame(frame: av.VideoFrame, number: int, plan: VideoPlan, delay: float) -> None:
    _expect(f"frame {number}'s size", plan.output_size, Size(frame.width, frame.height))
    if frame.is_corrupt:
        raise VerificationError(f"expected frame {number} to decode, but it is damaged")
    if not plan.writes_stills and number < plan.frame_count:
        expected, actual = plan.time_seconds(number), (frame.time or 0) - delay
        if abs(actual - expected) > _FRAME_TIME_SLACK_SECONDS:
            raise VerificationError(
                f"expected frame {number} at {expected:.3f} s, but it is at {actual:.3f} s"
            )


def _expect(what: str, expected: object, actual: object) -> None:
    if actual != expected:
        raise VerificationError(f"expected {what} to be {expected}, but it is {actual}")


def _checked_video(output: Path, plan: VideoPlan) -> Iterator[av.VideoFrame]:
    """The video's frames. The other streams are checked on the way."""
    with open_container(url(output)) as container:
        _check_contents(container, plan)
        video = container.streams.video[0]
        video.codec_context.thread_type = "AUTO"
        # Skip the deblocking filter: it is slow, and the check of content needs no fine detail.
        video.codec_context.options = {"skip_loop_filter": "all"}
        last_packets = {}
        for packet in container.demux():
            if packet.stream is video:
                yield from decode_pictures(video.codec_context, packet)
            elif packet.pts is not None:
                last_packets[packet.stream_index] = packet
        _check_sound(container, plan, last_packets)


def _check_contents(container: InputContainer, plan: VideoPlan) -> None:
    expected = Counter(["video", *(track.kind for track in plan.tracks)])
    actual = Counter("cover" if is_cover(stream) else stream.type for stream in container.streams)
    for kind in ("video", "audio", "subtitle", "cover", "attachment"):
        _expect(f"the number of {kind} streams", expected[kind], actual[kind])
    if len(container.chapters()) < plan.chapter_count:
        _expect("the number of chapters", plan.chapter_count, len(container.chapters()))


def _check_sound(container: InputContainer, plan: VideoPlan, last_packets: dict[int, Packet]) -> None:
    """Sound that was copied must last as long as it did. Converted sound is left to `verify_sound`."""
    for track, stream in zip(plan.sound_tracks, container.streams.audio, strict=True):
        last = last_packets.get(stream.index)
        if track.end_ticks is None or (track.encoder and last is not None):
            continue
        expected = track.end_ticks / TICKS_PER_SECOND
        actual = 0 if last is None else float(((last.pts or 0) + (last.duration or 0)) * last.time_base)
        if abs(actual - expected) > _SOUND_END_SLACK_SECONDS:
            raise VerificationError(
                f"expected stream {stream.index} to end at {expected:.3f} s, but it ends at {actual:.3f} s"
            )
