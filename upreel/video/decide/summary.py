"""A plan in plain words: what was found, what will be done, and what the user should know beforehand."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from upreel.frames import FrameFormat
from upreel.options import Options
from upreel.plan.picture import HLG, PQ, Colorimetry, Geometry, Orientation
from upreel.plan.streams import Track
from upreel.plan.timeline import TICKS_PER_SECOND, FieldSource, Timing
from upreel.plan.video import VideoPlan
from upreel.video.pixels import CHROMA_NAMES
from upreel.video.probe.frame_index import FrameIndex
from upreel.video.probe.packet_index import PacketIndex

_CADENCES = {
    "progressive": "progressive",
    "interlaced": "interlaced; each field will become a frame",
    "telecined": "film with pulldown; its own frames will be recovered",
    "shifted": "whole pictures split across frames; their fields will be put back together",
    "mixed": "a mixture of cadences; every distinct picture will be kept",
}
_MATRICES = {"bt601": "BT.601", "bt709": "BT.709", "bt2020": "BT.2020", "smpte240m": "SMPTE 240M"}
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
    yield "Shots", f"{len(plan.cuts) + 1:,}"
    if changes := list(_reshaping(pictures.geometry)):
        yield "Shape", f"will be {', '.join(changes)}"
    for track in plan.tracks:
        if track.kind in ("audio", "subtitle"):
            yield track.kind.capitalize(), _track(track)
    counts = Counter(track.kind for track in plan.tracks)
    others = {"chapter": plan.chapter_count, "cover": counts["cover"], "attachment": counts["attachment"]}
    if kept := [_count(count, noun) for noun, count in others.items() if count]:
        yield "Also kept", ", ".join(kept)
    tone_mapped = ", tone-mapped" if pictures.tone_mapped else ""
    output = f"{plan.container.upper()}, {pictures.encoding.codec}, {plan.output_size}"
    yield "Output", f"{output}, {_color(pictures.format, pictures.colorimetry)}{tone_mapped}"


def warnings_about(
    plan: VideoPlan, options: Options, packet_index: PacketIndex, frame_index: FrameIndex
) -> list[str]:
    return [
        *_flaws(packet_index, frame_index),
        *_irregularities(plan, frame_index),
        *_compromises(plan, options),
    ]


def _flaws(packet_index: PacketIndex, frame_index: FrameIndex) -> Iterator[str]:
    if packet_index.missing_seconds:
        seconds = packet_index.missing_seconds
        yield f"the file is cut short by about {seconds:.1f} s; what is there will be restored"
    elif packet_index.damaged or frame_index.faults:
        yield "the file is damaged or incomplete; the frames that decode will be restored, flaws and all"
    if packet_index.clock_jumps:
        jumps = _count(packet_index.clock_jumps, "time")
        yield f"its clock jumps {jumps}; the parts will be joined end to end"


def _irregularities(plan: VideoPlan, frame_index: FrameIndex) -> Iterator[str]:
    geometry = plan.pictures.geometry
    if plan.timing.cadence == "mixed":
        rate = "" if _is_steady(plan.timing) else ", so the frame rate will vary"
        yield f"its cadence is mixed; every distinct picture will be kept{rate}"
    combed = int(np.count_nonzero(plan.timing.field_sources.values))
    if plan.timing.cadence == "progressive" and combed:
        yield f"it is progressive but for {_count(combed, 'interlaced frame')}, which will be deinterlaced"
    if geometry.placements:
        yield f"its pictures change size; all will be brought to the usual {geometry.stored}"
    if len({aspect for size, aspect in frame_index.shapes if size == geometry.stored}) > 1:
        yield "its aspect ratio changes; all will get the usual one, so restore other parts with --start"


def _compromises(plan: VideoPlan, options: Options) -> Iterator[str]:
    pictures, geometry = plan.pictures, plan.pictures.geometry
    wanted_depth = options.bit_depth or (8 if pictures.tone_mapped else pictures.stored_format.bit_depth)
    if pictures.format.bit_depth < min(wanted_depth, 10):
        yield f"{pictures.encoding.encoder} cannot carry 10 bits, so the output will have 8"
    if plan.hdr and pictures.format.bit_depth < 10:
        yield "HDR in 8 bits shows bands; use 10 bits, or tone-map with --sdr"
    reframed = any(geometry.crop) or geometry.picture != geometry.output
    if reframed and any(track.is_bitmap for track in plan.tracks):
        yield "picture subtitles keep their own frame, so after a crop or bars some players will stretch them"
    if plan.container == "png" and not _is_steady(plan.timing):
        yield "its frame rate varies, and a folder of stills keeps no times"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _shape(geometry: Geometry) -> str:
    if geometry.pixel_aspect == 1:
        return str(geometry.stored)
    shown = (Fraction(*geometry.stored) * geometry.pixel_aspect).limit_denominator(20)
    return f"{geometry.stored}, shown at {shown.numerator}:{shown.denominator}"


def _color(format: FrameFormat, colorimetry: Colorimetry) -> str:
    parts = [f"{format.bit_depth}-bit"]
    if format.matrix == "rgb":
        parts.append("RGB")
    else:
        parts += [":".join(CHROMA_NAMES[format.chroma_step]), _MATRICES[format.matrix]]
        parts += ["full range"] if format.full_range else []
    return " ".join(parts) + {PQ: ", HDR (PQ)", HLG: ", HDR (HLG)"}.get(colorimetry.transfer, "")


def _fields(timing: Timing, options: Options, frame_index: FrameIndex) -> str:
    if options.deinterlace == "off":
        return "left as they are"
    text = _CADENCES[timing.cadence]
    if options.deinterlace == "frame":
        text = "interlaced; each pair of fields will become a frame"
    if timing.cadence == "interlaced":
        top_first = timing.field_sources[0] in (FieldSource.TOP_FIELD_FIRST, FieldSource.BOTTOM_FIELD_SECOND)
        text += f", {'top' if top_first else 'bottom'} first"
    if options.deinterlace == "auto" and frame_index.flagged_interlaced == (timing.cadence == "progressive"):
        text += f" (though flagged {'interlaced' if frame_index.flagged_interlaced else 'progressive'})"
    return text


def _is_steady(timing: Timing) -> bool:
    durations = np.diff(timing.ticks.values[:-1])
    return not durations.size or bool(np.ptp(durations) <= TICKS_PER_SECOND / 500)


def _frames(plan: VideoPlan) -> str:
    timing = plan.timing
    rate = f"{float(timing.rate):.5g} a second"
    rate = rate if _is_steady(timing) else f"a varying rate, usually {rate}"
    start = f" from {clock(timing.skipped_seconds)}" if timing.skipped_seconds else ""
    length = plan.time_seconds(plan.frame_count) - plan.time_seconds(0)
    return f"{plan.frame_count:,} at {rate}, lasting {clock(length)}{start}"


def clock(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes // 60}:{minutes % 60:02}:{hundredths / 100:05.2f}"


def _reshaping(geometry: Geometry) -> Iterator[str]:
    if any(geometry.orientation):
        yield _ORIENTATIONS.get(geometry.orientation, "turned and mirrored")
    if any(geometry.crop):
        yield f"cropped by {':'.join(map(str, geometry.crop))} to {geometry.cropped}"
    if geometry.pixel_aspect != 1:
        yield "given square pixels"
    if geometry.picture != geometry.output:
        yield f"set at {geometry.picture} between bars"


def _track(track: Track) -> str:
    facts = [track.codec, track.language, _count(track.channels, "channel") if track.channels else ""]
    fate = f"converted to {_ENCODED_AS.get(track.encoder, track.encoder)}" if track.encoder else "copied"
    return f"{', '.join(filter(None, facts))}; will be {fate}"
