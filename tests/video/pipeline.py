"""The way of a video through upreel.video alone, with a plain resize where the model would be."""

from dataclasses import replace
from pathlib import Path

import av
import numpy as np

from upreel.options import parse_options
from upreel.pipeline.footage import plan_video
from upreel.plan.decoding import DecodePlan
from upreel.plan.video import VideoPlan
from upreel.video.pixels import blank_frame, planes_of
from upreel.video.read.conform import PlanarConverter
from upreel.video.reader import read_frames
from upreel.video.sources.kinds import source_at
from upreel.video.sources.source import TrackFiles
from upreel.video.write.assemble import assemble
from upreel.video.write.encode import encode_segment
from upreel.video.write.verify import verify

OWN_TAGS = {"UPREEL_VERSION": "1.2.3", "UPREEL_OPTIONS": '{"crop": "a=b;c"}'}


def ignore(frames):
    pass


def plan_for(source, **options):
    """A plan at the source's own size, unless told otherwise, as it comes back from storage."""
    options = parse_options({"container": "mkv"} | options)
    plan = plan_video(source_at(source), options, default_scale=1, on_frames=ignore)
    return VideoPlan.model_validate_json(plan.model_dump_json())


def frames_of(source, plan):
    return list(read_frames(source_at(source), plan, 0, plan.frame_count))


def lumas_of(source, **options):
    return [planes[0] for planes in frames_of(source, plan_for(source, **options))]


def write_segments(source, plan, folder, segment_frames=1000):
    segments = []
    resizer = PlanarConverter(DecodePlan(demuxer=None, codec=""), plan.picture_format)
    for start in range(0, plan.frame_count, segment_frames):
        frames = read_frames(source_at(source), plan, start, min(start + segment_frames, plan.frame_count))
        segments.append(folder / f"segment{start}")
        encode_segment(segments[-1], plan, start, (_resized(each, plan, resizer) for each in frames))
    return segments


def _resized(planes, plan, resizer):
    if plan.picture_format in (plan.input_format, replace(plan.input_format, siting="left")):
        return planes
    frame = blank_frame(plan.input_format)
    for target, plane in zip(planes_of(frame), planes, strict=True):
        target[:] = plane
    return resizer.read(frame)[1]


def restore(source, output, segment_frames=1000, **options):
    """Write and verify `output`, whose extension names its container, and return the plan."""
    plan = plan_for(source, **{"container": output.suffix[1:] or "png"} | options)
    sources = TrackFiles(source_at(source), tuple(map(Path, parse_options(options).sidecars)))
    segments = write_segments(source, plan, output.parent, segment_frames)
    assemble(sources, plan, segments, output, OWN_TAGS, ignore)
    verify(output, plan, sources, ignore)
    return plan


def assert_any_range_reads_alike(source, plan, step=1):
    whole = frames_of(source, plan)
    assert len(whole) == plan.frame_count
    for start in range(0, plan.frame_count, step):
        end = min(start + 3, plan.frame_count)
        for got, expected in zip(
            read_frames(source_at(source), plan, start, end), whole[start:end], strict=True
        ):
            assert all(map(np.array_equal, got, expected)), f"reading from frame {start}"


def packet_spans(path, kind, index=0):
    """When each packet of a stream starts and ends, in seconds."""
    with av.open(f"file:{path}") as container:
        stream = getattr(container.streams, kind)[index]
        return [
            (
                float(packet.pts * packet.time_base),
                float((packet.pts + (packet.duration or 0)) * packet.time_base),
            )
            for packet in container.demux(stream)
            if packet.size
        ]


def lines_of(path, track=0):
    with av.open(path) as container:
        skip = 2 if path.suffix in (".mp4", ".mov") else 0
        packets = [packet for packet in container.demux(subtitles=track) if packet.size > skip]
        return [(round(float(each.pts * each.time_base), 1), bytes(each)[skip:].decode()) for each in packets]


def warns(plan, words):
    return any(words in warning for warning in plan.warnings)
