"""A plan in plain words: what was found, and what will be done."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from pathlib import PurePath

import numpy as np

from upreel.frames import FrameFormat
from upreel.options import Options
from upreel.plan.picture import HLG, LINEAR, PQ, Colorimetry, Geometry, Orientation
from upreel.plan.retiming import Retiming
from upreel.plan.streams import Track
from upreel.plan.timeline import FieldSource, Timing
from upreel.plan.video import VideoPlan
from upreel.video.frame_index import FrameIndex
from upreel.video.orientation import tape_pixel_aspect
from upreel.video.pixels import CHROMA_NAMES

_CADENCES = {
    "progressive": "progressive",
    "interlaced": "interlaced; each field will become a frame",
    "telecined": "film with pulldown; its own frames will be recovered",
    "shifted": "whole pictures split across frames; their fields will be put back together",
    "blended": "pictures blended into fields; they will be recovered at their own rate",
    "mixed": "a mixture of cadences; every distinct picture will be kept",
}
_MATRICES = {"bt601": "BT.601", "bt709": "BT.709", "bt2020": "BT.2020", "smpte240m": "SMPTE 240M"}
_TRANSFERS = {PQ: "HDR (PQ)", HLG: "HDR (HLG)", LINEAR: "linear"}
_ORIENTATIONS = {
    Orientation(transpose=True, mirror=True): "turned 90° clockwise",
    Orientation(transpose=True, flip=True): "turned 90° anticlockwise",
    Orientation(mirror=True, flip=True): "turned 180°",
    Orientation(mirror=True): "mirrored",
    Orientation(flip=True): "flipped",
}
_ENCODED_AS = {"libopus": "opus", "dvdsub": "dvd_subtitle", "srt": "subrip"}


def summarize(plan: VideoPlan, options: Options, frame_index: FrameIndex) -> Iterator[tuple[str, str]]:
    timing, pictures = plan.timing, plan.pictures
    yield "Video", f"{plan.decode_plan.codec}, {_shape(pictures.geometry)}"
    yield "Colour", _color(pictures.stored_format, pictures.source_colorimetry)
    yield "Fields", _fields(timing, options, frame_index)
    if timing.padding_cycle:
        fate = "they will be dropped" if timing.padding_dropped else "--drop-repeats would drop them"
        yield "Repeats", f"one frame in {timing.padding_cycle:g} repeats the one before; {fate}"
    yield "Frames", _frames(plan)
    if plan.retiming:
        yield "Output frames", f"{_frames(plan.as_written)}; {_retiming(plan.retiming, options)}"
    yield "Shots", f"{len(plan.cuts) + 1:,}"
    for shot in options.shot:
        own = ", ".join(f"{name} {value}" for name, value in shot.changes.items())
        yield "Own settings", f"{clock(shot.start)} to {clock(shot.end)}: {own or 'none'}"
    for kind, start, end in (each for each in plan.stretches if each.is_blank):
        fate = "left out" if options.blanks == "drop" else "kept, and only resized"
        yield "Blank", f"{kind} from {clock(start)} to {clock(end)}; will be {fate}"
    for number, (frame, date, title) in enumerate(plan.parts, 1):
        facts = [f"from {clock(timing.source_seconds(frame))}", date and date.replace("T", " "), title]
        yield f"Part {number}", ", ".join(filter(None, facts))
    if changes := list(_reshaping(pictures.geometry)):
        yield "Shape", f"will be {', '.join(changes)}"
    for track in plan.tracks:
        if track.kind in ("audio", "subtitle"):
            yield track.kind.capitalize(), describe_track(track, options)
    counts = Counter(track.kind for track in plan.tracks)
    others = {"chapter": plan.chapter_count, "cover": counts["cover"], "attachment": counts["attachment"]}
    if kept := [counted(count, noun) for noun, count in others.items() if count]:
        yield "Also kept", ", ".join(kept)
    if "date" in plan.tags:
        yield "Recorded", plan.tags["date"].replace("T", " ")
    if "timecode" in plan.tags:
        yield "Timecode", plan.tags["timecode"]
    yield "Output", _output(plan)
    for preset, output in zip(plan.also, plan.outputs[1:], strict=True):
        yield "Also", f"{preset}: {_output(output)}"


def _output(output: VideoPlan) -> str:
    pictures = output.pictures
    facts = [
        output.container.upper(),
        pictures.encoding.codec,
        str(pictures.geometry.output),
        _color(pictures.format, pictures.colorimetry),
        "tone-mapped" if pictures.tone_mapped else "",
        f"converted by {pictures.look.name}" if pictures.look else "",
    ]
    return ", ".join(filter(None, facts))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _shape(geometry: Geometry) -> str:
    if geometry.pixel_aspect == 1:
        advice = ", with square pixels; if it is from a tape or disc, give --aspect 4:3 or 16:9"
        return f"{geometry.stored}{advice if tape_pixel_aspect(geometry.stored) else ''}"
    if geometry.aspect_is_assumed:
        return f"{geometry.stored}, which states no shape and is taken to be 4:3; --aspect gives another"
    shown = (Fraction(*geometry.stored) * geometry.pixel_aspect).limit_denominator(20)
    return f"{geometry.stored}, shown at {shown.numerator}:{shown.denominator}"


def _color(format: FrameFormat, colorimetry: Colorimetry) -> str:
    parts = [f"{format.bit_depth}-bit"]
    if format.matrix == "rgb":
        parts.append("RGB")
    else:
        parts += [":".join(CHROMA_NAMES[format.chroma_step]), _MATRICES[format.matrix]]
        parts += ["full range"] if format.full_range else []
    parts += ["with video levels"] if colorimetry.has_video_levels else []
    curve = "log" if colorimetry.is_log else _TRANSFERS.get(colorimetry.transfer)
    return " ".join(parts) + (f", {curve}" if curve else "")


def _fields(timing: Timing, options: Options, frame_index: FrameIndex) -> str:
    if options.deinterlace == "off":
        return "left as they are"
    text = _CADENCES[timing.cadence]
    if options.deinterlace == "frame":
        text = "interlaced; each pair of fields will become a frame"
    if timing.cadence == "interlaced":
        top_first = timing.read_from[0] in (FieldSource.TOP_FIELD_FIRST, FieldSource.BOTTOM_FIELD_SECOND)
        text += f", {'top' if top_first else 'bottom'} first"
    if options.deinterlace == "auto" and frame_index.flagged_interlaced == (timing.cadence == "progressive"):
        text += f" (though flagged {'interlaced' if frame_index.flagged_interlaced else 'progressive'})"
    rebuilding = timing.rebuilding
    if rebuilding.stale:
        text += f"; {counted(len(rebuilding.stale), 'frame')} that the capture repeated will be passed over"
    if rebuilding.overlays:
        text += "; video that moves over its pictures will be deinterlaced by itself"
    if rebuilding.resize and rebuilding.resize.kernel:
        text += f"; it was enlarged from {rebuilding.resize.rows:.0f} rows, which will be undone first"
    return text


def _frames(plan: VideoPlan) -> str:
    timing = plan.timing
    rate = f"{float(timing.rate):.5g} a second"
    rate = rate if timing.is_steady else f"a varying rate, usually {rate}"
    start = f" from {clock(timing.skipped_seconds)}" if timing.skipped_seconds else ""
    length = plan.time_seconds(plan.frame_count) - plan.time_seconds(0)
    return f"{plan.frame_count:,} at {rate}, lasting {clock(length)}{start}"


def _retiming(retiming: Retiming, options: Options) -> str:
    new = int(np.count_nonzero(retiming.phases.values))
    return f"{new:,} interpolated ({PurePath(options.interpolator).name})" if new else "none interpolated"


def clock(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes // 60}:{minutes % 60:02}:{hundredths / 100:05.2f}"


def _reshaping(geometry: Geometry) -> Iterator[str]:
    if any(geometry.orientation):
        yield _ORIENTATIONS.get(geometry.orientation, "turned and mirrored")
    if any(geometry.crop):
        yield f"cropped by {':'.join(map(str, geometry.crop))} to {geometry.cropped}"
    if geometry.pixel_aspect != 1 == geometry.output_pixel_aspect:
        yield "given square pixels"
    if geometry.picture != geometry.output:
        yield f"set at {geometry.picture} between bars"


def describe_track(track: Track, options: Options) -> str:
    file = "" if track.sidecar is None else PurePath(options.sidecars[track.sidecar]).name
    facts = [file, track.codec, track.language, counted(track.channels, "channel") if track.channels else ""]
    fate = f"converted to {_ENCODED_AS.get(track.encoder, track.encoder)}" if track.encoder else "copied"
    if track.mended:
        fate = f"mended and {fate}" + ", and also kept as it is" * options.archival
    return f"{', '.join(filter(None, facts))}; will be {fate}"
