"""The FFmpeg commands that mux the restored video, from a pipe, with the other streams."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from upreel.frames import Size
from upreel.plan.streams import Track
from upreel.plan.timeline import TICKS_PER_SECOND, Span
from upreel.plan.video import VideoPlan
from upreel.video.color import mastering_text
from upreel.video.pixels import range_code
from upreel.video.read.container import MediaFile, extradata_of, url
from upreel.video.sources.source import TrackFiles
from upreel.video.write import segment_file
from upreel.video.write.audio_filters import audio_filters
from upreel.video.write.metadata.broadcast_wav import bext_tags
from upreel.video.write.metadata.tags import Metadata
from upreel.video.write.packet_filters import seconds, splice_filter, track_filters, video_filter

_MUXERS = {"mkv": "matroska", "mp4": "mp4", "mov": "mov", "webm": "webm", "mxf": "mxf"}
_KILOBITS_PER_CHANNEL = {"aac": 96, "libopus": 80}
_FLAC_BLOCK_SAMPLES = 4096
# A pause between lines must fit in 31 bits. That is 59 hours in this unit, and 36 minutes in FFmpeg's own.
_MP4_SUBTITLE_TIME_BASE = "1/10000"
_FIELD_ORDERS = {None: "progressive", "top": "tb", "bottom": "bt"}
# Keep FFmpeg from shifting timestamps by itself.
_KEEP_TIMES = "-copyts"


def mux_arguments(
    files: TrackFiles,
    plan: VideoPlan,
    metadata: Metadata,
    rewritten: Mapping[int, Path],
    destination: Path,
    *,
    headers_vary: bool,
) -> list[str]:
    """`rewritten` has the subtitle files that stand in for some of the plan's tracks, by their places."""
    own = files.source.media
    # FFmpeg reads on in an input until its slowest stream catches up, so an hour without a subtitle would
    # put an hour of sound into the file ahead of its pictures. So subtitles are inputs of their own.
    inputs: dict[tuple[MediaFile, bool], list[Track]] = {(own, False): []} if own else {}
    outputs = [*_video_output(plan, headers_vary), *_tags("s:0", metadata.video_tags)]
    count = 1
    for place, track in enumerate(plan.tracks):
        if track.kind == "cover" and metadata.covers:
            continue
        if place in rewritten:
            done = {"splices": (), "encoder": None} if track.is_bitmap else {}
            file, track = MediaFile(rewritten[place]), track.replace(stream=0, **done)
        else:
            file, track = files.played(track)
        key = (file, track.kind == "subtitle")
        inputs.setdefault(key, []).append(track)
        outputs += _track_output(track, 1 + list(inputs).index(key), count, plan)
        if track.encoder == "dvdsub" and file.palette:
            outputs += _options(count, palette=file.palette)
        outputs += _tags(f"s:{count}", metadata.track_tags[place])
        count += 1
    for index, cover in enumerate(metadata.covers, count):
        outputs += ["-attach", url(cover.file)]
        outputs += _tags(f"s:{index}", {"filename": cover.name, "mimetype": cover.mime_type})
    return [
        _KEEP_TIMES,
        *_video_input(plan),
        *(word for (file, _), tracks in inputs.items() for word in _input(file, plan, tracks)),
        *_metadata_inputs(metadata, source=1 if own else -1, next_input=1 + len(inputs)),
        *outputs,
        *_tags("g", metadata.tags),
        *_container_output(plan),
        url(destination),
    ]


def wav_arguments(
    files: TrackFiles, plan: VideoPlan, track: Track, timecode: str | None, destination: Path
) -> list[str]:
    """One track as a WAV file that starts with the first still, whose `timecode` this is."""
    bext = bext_tags(files.file_of(track), track, plan, timecode)
    file, track = files.played(track)
    return [
        _KEEP_TIMES,
        *_input(file, plan, [track]),
        *_track_output(track, 0, 0, plan),
        *_length(plan),
        *_tags("g", bext),
        *_options(None, write_bext=int(bool(bext))),
        *_options(None, map_metadata=-1, map_chapters=-1, max_error_rate=1, rf64="auto", f="wav"),
        url(destination),
    ]


def decoding_arguments(file: MediaFile, plan: VideoPlan, track: Track, span: Span) -> list[str]:
    """A span of one track as floating-point samples in a pipe, placed in time just as they would be muxed."""
    assert track.conversion
    resampling = track.conversion.resampling.replace(sample_rate=track.sample_rate, relabel=False)
    track = track.replace(encoder="pcm_f32le", resampling=resampling)
    uncut = plan.timing.replace(origin_ticks=span.start_ticks, slow=1, gaps=(), excerpt=False)
    plan = plan.replace(timing=uncut, container="mkv")
    filters = ",".join(audio_filters(track, plan))
    length = {} if span.end_ticks == math.inf else {"t": seconds(round(span.end_ticks) - span.start_ticks)}
    return [
        _KEEP_TIMES,
        *_input(file, plan, [track]),
        *_options(None, map=f"0:{track.stream}", c=track.encoder, filter=filters, **length),
        *_options(None, map_metadata=-1, map_chapters=-1, max_error_rate=1, f="nut"),
        "pipe:1",
    ]


def bitmap_arguments(file: MediaFile, plan: VideoPlan, track: Track, destination: Path) -> list[str]:
    """One track of subtitles that are pictures, as `reframe` takes it, on the source's mended timeline."""
    is_copied = track.codec == "hdmv_pgs_subtitle" and not track.encoder
    with file.open() as container:
        header = extradata_of(container.streams[track.stream])
    stated = re.search(rb"palette: ([0-9a-f, ]+)", header)
    palette = stated[1].decode() if stated else file.palette
    return [
        _KEEP_TIMES,
        # Other kinds end a line with an empty one, which a DVD's cannot hold.
        *([] if is_copied or track.codec in ("dvd_subtitle", "xsub") else ["-fix_sub_duration"]),
        *([] if b"size:" in header else _disc_subtitles(file, track, plan)),
        *_options(track.stream, bsf=splice_filter(track)),
        *_options(None, **file.input_options, map=f"0:{track.stream}", c="copy" if is_copied else "dvdsub"),
        *(_options(0, palette=palette) if palette else ()),
        *_options(None, map_chapters=-1, max_error_rate=1, f="matroska"),
        url(destination),
    ]


def _options(stream: int | None, **values: object) -> Iterator[str]:
    for name, value in values.items():
        yield from (f"-{name}" if stream is None else f"-{name}:{stream}", str(value))


def _tags(target: str, tags: Mapping[str, str]) -> Iterator[str]:
    for key, value in tags.items():
        yield from (f"-metadata:{target}", f"{key}={value}")


def _video_input(plan: VideoPlan) -> Iterator[str]:
    colorimetry, format = plan.pictures.colorimetry, segment_file.format_for(plan.pictures.encoding.codec)
    if colorimetry.mastering_display:
        yield from _options(0, mastering_display=mastering_text(colorimetry.mastering_display))
    if colorimetry.content_light:
        yield from _options(0, content_light="{},{}".format(*colorimetry.content_light))
    yield from _options(None, itsoffset=seconds(-segment_file.LEAD), f=format, i="pipe:0")


def _input(file: MediaFile, plan: VideoPlan, tracks: Sequence[Track]) -> Iterator[str]:
    for track in tracks:
        if track.kind in ("audio", "subtitle"):
            yield from _options(track.stream, bsf=track_filters(track, plan.timing))
        if track.encoder:
            yield from _disc_subtitles(file, track, plan)
    # Cues are on the output's timeline already.
    origin_ticks = 0 if any(track.cues for track in tracks) else plan.timing.origin_ticks
    yield from _options(None, itsoffset=seconds(-origin_ticks), **file.input_options)


def _metadata_inputs(metadata: Metadata, source: int, next_input: int) -> Iterator[str]:
    """Tags and chapters come from the input numbered `source`, or -1 for none, and never from a sidecar."""
    if metadata.chapters:
        yield from _options(None, f="ffmetadata", i=url(metadata.chapters))
    # Input 0, the pipe, has no tags. Asking for none at all would drop those of the streams too.
    chapters = next_input if metadata.chapters else source if metadata.copies_chapters else -1
    yield from _options(None, map_metadata=max(source, 0), map_chapters=chapters)


def _disc_subtitles(file: MediaFile, track: Track, plan: VideoPlan) -> Iterator[str]:
    """For their decoder. They are drawn for a disc's full frame, even where the video is smaller."""
    if track.codec in ("dvd_subtitle", "xsub"):
        width, height = plan.pictures.geometry.stored
        canvas = Size(max(width, 720), max(height, 576 if height == 288 else 480))
        yield from _options(track.stream, canvas_size=canvas)
        yield from _options(track.stream, palette=file.palette) if file.palette else ()


def _video_output(plan: VideoPlan, headers_vary: bool) -> Iterator[str]:
    format, colorimetry = plan.picture_format, plan.pictures.colorimetry
    yield from ("-map", "0:0")
    yield from _options(0, c="copy", disposition="default", bsf=video_filter(plan.timing))
    # The pipe carries no colour tags, and not every codec has its own.
    yield from _options(0, colorspace=plan.pictures.matrix_code, color_range=range_code(format))
    yield from _options(0, color_primaries=colorimetry.primaries, color_trc=colorimetry.transfer)
    yield from _options(0, chroma_sample_location=format.siting)
    yield from _options(0, field_order=_FIELD_ORDERS[plan.pictures.first_field])
    # Square pixels are stated too, since a tape's frame with no stated shape is taken to be 4:3.
    yield from _options(0, aspect=plan.display_aspect)
    if plan.pictures.encoding.codec == "hevc" and plan.container in ("mp4", "mov"):
        # Apple's players take only hvc1, but that allows no headers in mid-stream.
        yield from _options(0, tag="hev1" if headers_vary else "hvc1")


def _track_output(track: Track, input: int, index: int, plan: VideoPlan) -> Iterator[str]:
    yield from ("-map", f"{input}:{track.stream}")
    yield from _options(index, c=track.encoder or "copy", disposition="+".join(track.dispositions) or "0")
    if track.kind == "subtitle" and plan.container in ("mp4", "mov"):
        yield from _options(index, time_base=_MP4_SUBTITLE_TIME_BASE)
    if track.kind == "audio" and track.encoder:
        yield from _options(index, filter=",".join(audio_filters(track, plan)))
        if track.encoder == "flac":  # Else its blocks are as short as the first frame, which may be cut.
            yield from _options(index, frame_size=_FLAC_BLOCK_SAMPLES)
        if track.encoder in _KILOBITS_PER_CHANNEL:
            yield from _options(index, b=f"{_KILOBITS_PER_CHANNEL[track.encoder] * track.channels}k")


def _length(plan: VideoPlan) -> Iterator[str]:
    """Filters cut each track. This stops the reading, and for a copy it goes by the times before them."""
    if plan.cuts_tracks:
        leaps = (-ticks for track in plan.tracks for packet, ticks in track.splices if packet)
        ahead_ticks = plan.timing.gap_ticks + max([0, *leaps])
        yield from _options(None, t=seconds(plan.timing.ticks[-1] - plan.zero_ticks + ahead_ticks))


def _container_output(plan: VideoPlan) -> Iterator[str]:
    yield from _length(plan)
    if plan.container in ("mp4", "mov"):
        flags = "+faststart+use_metadata_tags" if plan.container == "mov" else "+faststart"
        yield from _options(None, movflags=flags, video_track_timescale=TICKS_PER_SECOND)
    if plan.container == "mxf":
        yield from _options(0, r=plan.timing.rate)
    yield from _options(None, max_error_rate=1, f=_MUXERS[plan.container])
