"""What the user should know before any work is done: faults in the source, and what an output gives up."""

import math
import re
from collections.abc import Iterator

import numpy as np

from upreel.options import BUILT_IN_INTERPOLATOR, Options
from upreel.plan.video import VideoPlan
from upreel.video.decide.summary import clock, counted
from upreel.video.frame_index import FrameIndex
from upreel.video.probe.header import Header
from upreel.video.probe.packet_index import PacketIndex
from upreel.video.write.metadata.timecode import later_timecode

_MASTER_CODECS = ("dnxhd", "ffv1", "prores")


def source_warnings(plan: VideoPlan, packet_index: PacketIndex, frame_index: FrameIndex) -> Iterator[str]:
    if packet_index.missing_seconds:
        seconds = packet_index.missing_seconds
        yield f"the file is cut short by about {seconds:.1f} s; what is there will be restored"
    elif packet_index.damaged or frame_index.decode_plan.faults:
        yield "the file is damaged or incomplete; the frames that decode will be restored, flaws and all"
    if jumps := packet_index.clock_jumps:
        yield f"its clock jumps {counted(jumps, 'time')}; the parts will be joined end to end"
    if frame_index.has_unread_captions:
        yield "closed captions that are only in CEA-708 will be dropped; extract them first to keep them"

    geometry = plan.pictures.geometry
    if plan.timing.cadence == "mixed":
        rate = "" if plan.as_written.timing.is_steady else ", so the frame rate will vary"
        yield f"its cadence is mixed; every distinct picture will be kept{rate}"
    combed = int(np.count_nonzero(plan.timing.field_sources.values))
    if plan.timing.cadence == "progressive" and combed:
        yield f"it is progressive but for {counted(combed, 'interlaced frame')}, which will be deinterlaced"
    rebuilding = plan.timing.rebuilding
    if rebuilding.blended_from and plan.timing.cadence != "blended":
        yield (
            f"its fields were blended from {float(rebuilding.blended_from):.5g} pictures a second, which "
            "cannot be recovered; it will be deinterlaced, and some double images will stay"
        )
    if rebuilding.resize and not rebuilding.resize.kernel:
        yield (
            "it was resized while interlaced, and its fields cannot be recovered; its combing will be "
            "softened, but a capture at the tape's own size would be better"
        )
    if geometry.placements:
        yield f"its pictures change size; all will be brought to the usual {geometry.stored}"
    if len({aspect for size, aspect in frame_index.shapes if size == geometry.stored}) > 1:
        yield "its aspect ratio changes; all will get the usual one, so restore other parts with --start"


def output_warnings(plan: VideoPlan, options: Options, header: Header, main: VideoPlan) -> Iterator[str]:
    pictures, geometry = plan.pictures, plan.pictures.geometry
    if main.pictures.first_field and not pictures.first_field:
        yield "the fields stay woven as in the main output, and will look combed; restore it separately"
    if pictures.first_field and not _flags_fields(plan):
        yield (
            f"{pictures.encoding.codec} in {plan.container.upper()} cannot be flagged as interlaced, so tell "
            f"your editor that its {pictures.first_field} field is first; FFV1 and ProRes keep the flag"
        )
    to_sdr = options.sdr and header.colorimetry.hdr
    wanted_depth = options.bit_depth or (8 if to_sdr else pictures.stored_format.bit_depth)
    if pictures.format.bit_depth < min(wanted_depth, 10):
        yield f"{pictures.encoding.encoder} cannot carry 10 bits, so the output will have 8"
    if (options.codec or "").endswith("_nvenc") and pictures.encoding.encoder != options.codec:
        yield (
            f"{options.codec} needs an NVIDIA GPU and driver that can encode this {geometry.output} video, "
            f"and found none; going on with {pictures.encoding.encoder}, which is slower"
        )
    if plan.hdr and pictures.format.bit_depth < 10:
        yield "HDR in 8 bits shows bands; use 10 bits, or tone-map with --sdr"
    if plan.writes_stills and not plan.timing.is_steady:
        yield "its frame rate varies, and a folder of stills keeps no times"
    if options.retimes and pictures.first_field:
        yield "its fields are left woven, so new frames will smear them; add --deinterlace auto"
    if options.interpolator != BUILT_IN_INTERPOLATOR and not options.retimes:
        yield "--interpolator does nothing without --fps or --slow"
    if options.slow != 1 and any(track.codec in ("dvd_subtitle", "xsub") for track in plan.tracks):
        yield "disc subtitles will start at their slowed times, but some players will not hold them longer"
    if header.timecode and not later_timecode(header.timecode, 0, plan.timing.source_rate, plan.timing.rate):
        yield f"its timecode {header.timecode[:40]!r} is not valid at the output's rate, and will be dropped"
    if options.date and not main.tags["date"].startswith(options.date[:10]):
        yield f"its camera dated it {main.tags['date'][:10]}, so --date is not used"
    if isinstance(options.split, tuple) and len(main.parts) <= len(options.split):
        yield f"only {counted(len(main.parts), 'part')} will be written, as the others would hold no frame"
    end_seconds = math.inf if options.duration else main.timing.source_seconds(main.frame_count)
    if late := [each.start for each in (*options.shot, *options.part) if each.start >= end_seconds]:
        yield f"a shot or part starts at {clock(late[0])}, after the video's end, and is passed over"
    if options.split == "chapters" and not (main.chapters or options.part):
        yield "it has no chapters, so it will be written as one part"
    yield from _color_warnings(plan, options, header)
    if options.archival and any(header.crop):
        yield "the crop in its header will be dropped, since a master keeps the whole picture"


def _flags_fields(plan: VideoPlan) -> bool:
    encoding = plan.pictures.encoding
    if encoding.codec == "h264" and plan.container != "mkv":
        return bool(re.search(r"\b[tb]ff=1", encoding.options.get("x264-params", "")))
    return not (encoding.codec == "dnxhd" or plan.container == "webm" or plan.writes_stills)


def _color_warnings(plan: VideoPlan, options: Options, header: Header) -> Iterator[str]:
    is_master = options.archival or plan.writes_stills or plan.pictures.encoding.codec in _MASTER_CODECS
    if plan.pictures.colorimetry.is_log and not is_master:
        yield "its pictures are log, and will look flat; convert them for viewing with --lut FILE.cube"
    if plan.pictures.colorimetry.has_video_levels and plan.container != "dpx":
        yield "its RGB keeps the scan's video levels, so set a player or editor to video range for it"
    if header.profile and not plan.pictures.look:
        yield "its ICC profile will be dropped and its values kept, so players will show other colours"
