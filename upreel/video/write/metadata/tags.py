"""The tags and cover art to write: the source's, less those that are stale or private."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from av.container import InputContainer

from upreel.dates import has_time, in_utc, moment_of
from upreel.plan.streams import COVER_TYPES, Track
from upreel.plan.video import VideoPlan
from upreel.video.color import color_tags
from upreel.video.read.container import MediaFile, read_packets
from upreel.video.write.metadata.chapters import write_chapters
from upreel.video.write.metadata.timecode import later_timecode

# Tags that describe the source file or stream, and would be false of the output.
_STALE = re.compile(
    r"major_brand|minor_version|compatible_brands|encoder|vendor_id|handler_name|rotate|alpha_mode|"
    r"(duration|bps|number_of_frames|number_of_bytes|_statistics_\w+)(-\w+)?|upreel_\w+",
    re.IGNORECASE,
)
# Tags that may reveal where a video was made, or on what device.
_PRIVATE = re.compile(
    r"location|gps|xyz|latitude|longitude|altitude|make|model|manufacturer|device|camera|lens|serial|"
    r"firmware|software|android|samsung|xiaomi|com\.apple\.|^xmp$",
    re.IGNORECASE,
)
# Longer tags are left for FFmpeg to copy, since a command line has a length limit.
_LONGEST_TAG = 8000
_APPLE_DATE = "com.apple.quicktime.creationdate"


class Cover(NamedTuple):
    """Cover art as a file, which is how Matroska takes it."""

    file: Path
    name: str
    mime_type: str


@dataclass(frozen=True)
class Metadata:
    """An empty tag removes the source's."""

    tags: dict[str, str]
    video_tags: dict[str, str]
    track_tags: list[dict[str, str]]
    """For each of the plan's tracks."""
    covers: list[Cover]
    chapters: Path | None
    """The chapters to write in place of the source's, in FFmpeg's metadata format."""
    copies_chapters: bool


def gather_metadata(
    source: MediaFile | None, plan: VideoPlan, own_tags: Mapping[str, str], scratch: Path
) -> Metadata:
    tags: dict[str, str] = {}
    video_tags, track_tags, covers = {"timecode": ""}, list(map(_added_tags, plan.tracks)), []
    timecode = plan.tags.get("timecode")
    if source:
        with source.open() as container:
            tags, timecode = _filtered(container.metadata, plan), _timecode(container)
            video_tags = _filtered(container.streams[plan.decode_plan.stream].metadata, plan) | video_tags
            for track, own in zip(plan.tracks, track_tags, strict=True):
                if track.sidecar is None and not track.cues:
                    stream = container.streams[track.stream]
                    carried = _filtered(stream.metadata, plan) if track.mended else {}  # A stand-in has none.
                    is_changed = bool(track.encoder) or plan.timing.excerpt or plan.timing.slow != 1
                    own.update(carried | _removed(stream.metadata, plan, is_changed=is_changed) | own)
            covers = _write_covers(container, plan, scratch) if plan.container == "mkv" else []
    settled = plan.tags | _date_tags(plan, tags)
    tags = {key: value for key, value in tags.items() if key.lower() not in settled} | settled
    if timecode:
        timing = plan.timing
        tags["timecode"] = later_timecode(timecode, timing.skipped_seconds, timing.source_rate, timing.rate)
    tags |= color_tags(plan.pictures.colorimetry)
    chapters = write_chapters(source, plan, scratch)
    return Metadata(tags | dict(own_tags), video_tags, track_tags, covers, chapters, not plan.chapters)


def _date_tags(plan: VideoPlan, source_tags: Mapping[str, str]) -> dict[str, str]:
    """Photo libraries sort by `creation_time`, which is in UTC. `date` and Apple's tag keep the zone."""
    if not (date := plan.tags.get("date")):
        return {}
    # Where only the day or the year is known, parts are still kept in their order.
    later = timedelta(seconds=0 if has_time(date) else int(plan.timing.skipped_seconds))
    moment = moment_of(date) + later
    tags = {"creation_time": f"{in_utc(moment):%Y-%m-%dT%H:%M:%SZ}"}
    if source_tags.get(_APPLE_DATE):
        tags[_APPLE_DATE] = f"{moment:%Y-%m-%dT%H:%M:%S%z}"
    return tags


def _added_tags(track: Track) -> dict[str, str]:
    if track.cues:
        return {"title": "Closed captions" + f" (CC{track.caption_channel})" * (track.caption_channel > 1)}
    language = {"language": track.language} if track.language else {}
    return language | ({"title": "Original sound"} if track.is_original else {})


def _filtered(tags: Mapping[str, str], plan: VideoPlan) -> dict[str, str]:
    kept = {key: value for key, value in tags.items() if len(value) <= _LONGEST_TAG}
    return kept | _removed(tags, plan, is_changed=True)


def _removed(keys: Collection[str], plan: VideoPlan, *, is_changed: bool) -> dict[str, str]:
    """A stream that is copied whole keeps its statistics tags."""
    stale = filter(_STALE.fullmatch, keys) if is_changed else ()
    return dict.fromkeys([*stale, *(filter(_PRIVATE.search, keys) if plan.strip_metadata else ())], "")


def _timecode(container: InputContainer) -> str | None:
    everywhere = (container.metadata, *(stream.metadata for stream in container.streams))
    return next(filter(None, (tags.get("timecode") or tags.get("TIMECODE") for tags in everywhere)), None)


def _write_covers(container: InputContainer, plan: VideoPlan, folder: Path) -> list[Cover]:
    covers: list[Cover] = []
    for track in plan.tracks:
        if track.kind == "cover":
            stream, kind = container.streams[track.stream], COVER_TYPES[track.codec]
            file = folder / str(track.stream)
            file.write_bytes(next(read_packets(container, stream)))
            usual_name = f"cover{len(covers) or ''}.{kind.replace('jpeg', 'jpg')}"
            covers.append(Cover(file, stream.metadata.get("filename", usual_name), f"image/{kind}"))
    return covers
