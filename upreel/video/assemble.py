"""Segments into the finished file: joined without re-encoding, each frame stamped from the plan."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from fractions import Fraction
from pathlib import Path
from typing import IO

import av
from av.container import InputContainer
from av.stream import Stream

from upreel.errors import VerificationError
from upreel.frames import OnFrames
from upreel.video import nut
from upreel.video.ffmpeg import run_ffmpeg
from upreel.video.mux import Cover, Extras, mux_arguments
from upreel.video.plan import TICKS_PER_SECOND, VideoPlan
from upreel.video.source import Packet, open_file, read_packets, url
from upreel.video.tags import FreeformTags, is_kept, is_private, later_timecode
from upreel.video.tracks import COVER_TYPES

_TICK = Fraction(1, TICKS_PER_SECOND)
_FRAMES_PER_REPORT = 32


def assemble(
    source: Path,
    plan: VideoPlan,
    segments: Sequence[Path],
    destination: Path,
    tags: Mapping[str, str],
    on_frames: OnFrames,
) -> None:
    """Write the output, with upreel's own `tags` beside the source's. For stills it is a new folder."""
    with closing(_numbered_packets(plan, segments, on_frames)) as packets, ExitStack() as stack:
        if plan.container == "png":
            _write_stills(packets, plan, destination)
            return
        extras, all_tags = _extras(source, plan, tags, stack)
        freeform = FreeformTags(all_tags if plan.container == "mp4" else {})
        if freeform.placeholder:
            extras.tags[freeform.key] = freeform.placeholder
        arguments = mux_arguments(source, plan, extras, destination)
        with run_ffmpeg(arguments, destination, lambda: on_frames(plan.frame_count)) as pipe:
            _write_video(packets, plan, pipe)
        freeform.write_into(destination)


def _numbered_packets(
    plan: VideoPlan, segments: Sequence[Path], on_frames: OnFrames
) -> Iterator[tuple[int, Packet]]:
    """Every packet with its frame's number. Each segment must take up just where the last one stopped."""
    count, headers = 0, None
    for place, segment in enumerate(segments, 1):
        with _open_segment(segment, place) as container:
            stream, start = container.streams.video[0], count
            frame_time = 1 / nut.nominal_rate(plan.timing.rate)
            new_headers, headers = _changed_headers(plan, headers, stream), stream.codec_context.extradata
            numbers = set()
            for packet in read_packets(container, stream):
                number = round((packet.pts or 0) * packet.time_base / frame_time) - nut.LEAD
                if not start <= number < plan.frame_count or number in numbers:
                    raise _misplaced(place, start, number)
                numbers.add(number)
                yield number, _with_headers(packet, new_headers) if count == start else packet
                count += 1
                if count % _FRAMES_PER_REPORT == 0:
                    on_frames(count)
            if numbers and max(numbers) >= count:
                raise _misplaced(place, start, min(numbers - set(range(start, count))))
    if count != plan.frame_count:
        raise VerificationError(f"expected {plan.frame_count} frames, but the segments hold {count}")


def _open_segment(segment: Path, place: int) -> InputContainer:
    try:
        return av.open(url(segment), "r", nut.FORMAT)
    except (av.InvalidDataError, av.EOFError):
        raise VerificationError(f"expected frames in segment {place}, but it cannot be read") from None


def _misplaced(place: int, start: int, number: int) -> VerificationError:
    return VerificationError(
        f"expected segment {place} to run on from frame {start} without a gap, but it holds frame {number}"
    )


def _changed_headers(plan: VideoPlan, before: bytes | None, stream: av.VideoStream) -> bytes:
    """Another machine's encoder may write other headers, which H.264 and HEVC can take in mid-stream."""
    headers = stream.codec_context.extradata or b""
    return (
        headers if before not in (None, headers) and plan.pictures.encoding.codec in ("h264", "hevc") else b""
    )


def _with_headers(packet: Packet, headers: bytes) -> Packet:
    if not headers:
        return packet
    whole: Packet = av.Packet(len(headers) + packet.size)
    whole.update(headers + bytes(packet))
    whole.stream, whole.is_keyframe = packet.stream, packet.is_keyframe
    return whole


def _write_stills(packets: Iterator[tuple[int, Packet]], plan: VideoPlan, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    digits = max(6, len(str(plan.frame_count)))
    for number, packet in packets:
        (folder / f"frame{number + 1:0{digits}}.png").write_bytes(packet)


def _write_video(packets: Iterator[tuple[int, Packet]], plan: VideoPlan, pipe: IO[bytes]) -> None:
    with av.open(f"pipe:{pipe.fileno()}", "w", nut.FORMAT) as container:
        writer = nut.Writer(container)
        for number, packet in packets:
            if not writer.count:
                stream = container.add_stream_from_template(packet.stream, opaque=True)
                stream.time_base, stream.codec_context.framerate = _TICK, plan.timing.rate
            packet.time_base = _TICK
            writer.write(packet, plan.timing.ticks[number])


def _extras(
    source: Path, plan: VideoPlan, own_tags: Mapping[str, str], stack: ExitStack
) -> tuple[Extras, dict[str, str]]:
    """What FFmpeg must be told, and every tag that the output as a whole should have."""
    if plan.reading.demuxer is None:
        return Extras(tags=dict(own_tags)), dict(own_tags)
    with open_file(source) as container:
        video = container.streams[plan.reading.stream]
        kept = _kept(container.metadata, plan)
        extras = Extras(
            tags=dict.fromkeys(container.metadata.keys() - kept.keys(), "") | dict(own_tags),
            video_tags=_kept(video.metadata, plan),
            track_tags={
                t.stream: _removals(container.streams[t.stream], plan, t.encoder) for t in plan.tracks
            },
        )
        timecodes = (tagged.metadata.get("timecode") for tagged in (container, *container.streams))
        if timecode := next(filter(None, timecodes), None):
            extras.video_tags.pop("timecode", None)
            extras.tags["timecode"] = later_timecode(
                timecode, plan.timing.skipped_seconds, plan.timing.source_rate, plan.timing.rate
            )
        if plan.container == "mkv":
            extras.covers = _covers(container, plan, stack)
    return extras, kept | dict(own_tags)


def _kept(tags: Mapping[str, str], plan: VideoPlan) -> dict[str, str]:
    return {key: value for key, value in tags.items() if is_kept(key, strip=plan.strip_metadata)}


def _removals(stream: Stream, plan: VideoPlan, encoder: str | None) -> dict[str, str]:
    """A track that is copied whole keeps even its statistics."""
    if encoder or plan.timing.excerpt:
        return dict.fromkeys(stream.metadata.keys() - _kept(stream.metadata, plan).keys(), "")
    return {key: "" for key in stream.metadata if plan.strip_metadata and is_private(key)}


def _covers(container: InputContainer, plan: VideoPlan, stack: ExitStack) -> list[Cover]:
    covers = []
    for track in (track for track in plan.tracks if track.kind == "cover"):
        stream, kind = container.streams[track.stream], COVER_TYPES[track.codec]
        file = stack.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
        file.write(next(read_packets(container, stream)))
        file.flush()
        name = stream.metadata.get("filename", f"cover{len(covers) or ''}.{kind.replace('jpeg', 'jpg')}")
        covers.append(Cover(Path(file.name), name, f"image/{kind}"))
    return covers
