"""Assembly: segments are joined by stream copy, and each frame gets its timestamp from the plan."""

import tempfile
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from fractions import Fraction
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import IO, cast

import av
from av.container import InputContainer

from upreel.callbacks import OnFrames
from upreel.errors import VerificationError
from upreel.plan.timeline import TICKS_PER_SECOND
from upreel.plan.video import VideoPlan
from upreel.video.ffmpeg import call_ffmpeg, run_ffmpeg
from upreel.video.read.container import Packet, extradata_of, open_container, read_packets, url
from upreel.video.sources.source import TrackFiles
from upreel.video.write import segment_file
from upreel.video.write.bitmap_subtitles import reframe
from upreel.video.write.metadata.mp4 import FreeformTags, write_languages
from upreel.video.write.metadata.mxf import write_aspect
from upreel.video.write.metadata.tags import gather_metadata
from upreel.video.write.mux import bitmap_arguments, mux_arguments, wav_arguments
from upreel.video.write.stills import wav_files, write_stills
from upreel.video.write.subtitles import rewrite_subtitles

_TICK = Fraction(1, TICKS_PER_SECOND)
_FRAMES_PER_REPORT = 32


def assemble(
    files: TrackFiles,
    plan: VideoPlan,
    segments: Sequence[Path],
    destination: Path,
    tags: Mapping[str, str],
    on_frames: OnFrames,
    first_frame: int = 0,
) -> None:
    """Write the output, with upreel's own `tags` beside the source's. For stills it is a new folder.

    The segments of a part number their frames from `first_frame`.
    """
    on_progress = partial(on_frames, plan.frame_count)
    headers_vary = _headers_vary(segments, plan.pictures.encoding.codec)
    with (
        closing(_numbered_packets(plan, segments, first_frame, headers_vary, on_frames)) as packets,
        tempfile.TemporaryDirectory(prefix="upreel-") as scratch,
    ):
        metadata = gather_metadata(files.source.media, plan, tags, Path(scratch))
        if plan.writes_stills:
            timecode = metadata.tags.get("timecode")
            write_stills(packets, plan, timecode, destination)
            for track, wav in zip(plan.tracks, wav_files(destination, plan), strict=True):
                call_ffmpeg(wav_arguments(files, plan, track, timecode, wav), wav, on_progress)
            return
        freeform = FreeformTags(metadata.tags if plan.container == "mp4" else {})
        metadata.tags.update(freeform.placeholder)
        subtitles = rewrite_subtitles(files, plan.tracks, Path(scratch))
        for place, track in enumerate(plan.tracks):
            if track.is_bitmap and plan.pictures.geometry.reframes:
                plain, subtitles[place] = Path(scratch, "bitmaps"), Path(scratch, f"bitmaps{place}")
                call_ffmpeg(bitmap_arguments(files.file_of(track), plan, track, plain), plain, on_progress)
                reframe(plain, plan.pictures.geometry, subtitles[place])
        arguments = mux_arguments(files, plan, metadata, subtitles, destination, headers_vary=headers_vary)
        with run_ffmpeg(arguments, destination, on_progress) as pipe:
            pipe.writelines(_video_stream(packets, plan))
    freeform.write_into(destination)
    if plan.container == "mov":
        languages = [metadata.video_tags.get("language"), *(track.language for track in plan.tracks)]
        write_languages(destination, languages)
    if plan.container == "mxf":
        write_aspect(destination, plan.display_aspect)


def _numbered_packets(
    plan: VideoPlan, segments: Sequence[Path], first_frame: int, headers_vary: bool, on_frames: OnFrames
) -> Generator[tuple[int, Packet]]:
    """Every packet with its frame's number. Each segment must start where the previous one ended."""
    count = 0
    for place, segment in enumerate(segments, 1):
        with _open_segment(segment, place, plan.pictures.encoding.codec) as container:
            stream, start = container.streams.video[0], count
            frame_time = 1 / segment_file.nominal_rate(plan.timing.rate)
            numbers = set()
            for packet in read_packets(container, stream):
                stamp = round((packet.pts or 0) * packet.time_base / frame_time)
                number = stamp - segment_file.LEAD - first_frame
                if not start <= number < plan.frame_count or number in numbers:
                    raise _misplaced(place, start, number)
                numbers.add(number)
                yield number, _with_headers(packet) if headers_vary and packet.is_keyframe else packet
                count += 1
                if count % _FRAMES_PER_REPORT == 0:
                    on_frames(count)
            if numbers and max(numbers) >= count:
                raise _misplaced(place, start, min(numbers - set(range(start, count))))
    if count != plan.frame_count:
        raise VerificationError(f"expected {plan.frame_count} frames, but the segments hold {count}")


def _open_segment(segment: Path, place: int, codec: str) -> InputContainer:
    try:
        return open_container(url(segment), {"format_whitelist": segment_file.format_for(codec)})
    except av.FFmpegError:
        raise VerificationError(f"expected frames in segment {place}, but it cannot be read") from None


def _misplaced(place: int, start: int, number: int) -> VerificationError:
    return VerificationError(
        f"expected segment {place} to run on from frame {start} without a gap, but it holds frame {number}"
    )


def _headers_vary(segments: Sequence[Path], codec: str) -> bool:
    """Another machine's encoder may write other headers, which H.264 and HEVC can take in mid-stream."""
    headers = set()
    for place, segment in enumerate(segments if codec in ("h264", "hevc") else (), 1):
        with _open_segment(segment, place, codec) as container:
            headers |= {extradata_of(stream) for stream in container.streams.video}
    return len(headers) > 1


def _with_headers(packet: Packet) -> Packet:
    """Every key frame gets its segment's, since a player may seek to any of them."""
    headers = extradata_of(packet.stream)
    whole: Packet = av.Packet(len(headers) + packet.size)
    whole.update(headers + bytes(packet))
    whole.stream, whole.is_keyframe = packet.stream, packet.is_keyframe
    return whole


def _video_stream(packets: Iterator[tuple[int, Packet]], plan: VideoPlan) -> Iterator[bytes]:
    """The bytes for FFmpeg's pipe. PyAV cannot write there itself: on Windows it has other descriptors."""
    muxed: list[bytes] = []
    sink = cast(IO[bytes], SimpleNamespace(write=muxed.append))
    with segment_file.open_output(sink, plan.pictures.encoding.codec) as container:
        writer, ticks = segment_file.Writer(container), plan.timing.ticks
        for number, packet in packets:
            if not writer.count:
                like = cast(av.VideoStream, packet.stream)
                stream = container.add_stream_from_template(like, opaque=True)
                stream.time_base, stream.codec_context.framerate = _TICK, plan.timing.rate
                if plan.pictures.encoding.codec in ("prores", "dnxhd"):  # The tag names the profile.
                    stream.codec_context.codec_tag = like.codec_context.codec_tag
            packet.time_base = _TICK
            writer.write(packet, ticks[number] - plan.zero_ticks, ticks[number + 1] - ticks[number])
            yield from muxed
            muxed.clear()
    yield from muxed
