"""A source that is a folder of stills: which files are its frames, how fast they run, and what is amiss."""

import re
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import numpy as np
from av import VideoFrame

from upreel.errors import SourceError
from upreel.options import Options
from upreel.plan.decoding import DecodePlan, PacketRef
from upreel.plan.timeline import even_ticks
from upreel.video import dpx, limits
from upreel.video.color import format_of
from upreel.video.filters import FilterGraph
from upreel.video.probe.header import Header, header_of, with_profile
from upreel.video.probe.packet_index import PacketIndex
from upreel.video.read.icc import icc_profile
from upreel.video.read.stills import ASSUMED_RATE, Still, list_stills, read_still, read_stills
from upreel.video.sources.source import Claims, Probe, Source

_SCAN_SUFFIXES = (".dpx", ".tif", ".tiff")
_PROFILES_SAMPLED = 100
_GAPS_NAMED = 3
_PAIRS_SAMPLED, _THUMBNAIL_SIDE, _BLANK_LEVELS, _LEAST_CORRELATION = 12, 32, 4, 0.7


class Stills(Source):
    has_timestamps = False

    def files(self) -> list[Path]:
        """The frames, and whatever else lies in the folder or below it."""
        return [file for file in sorted(self.path.rglob("*")) if file.is_file() and file.name[0] != "."]

    def claims(self) -> Claims:
        count = len(list_stills(self.path))
        return Claims(float(count / ASSUMED_RATE), count, {})

    def poster(self) -> tuple[Still, float]:
        stills = list_stills(self.path)
        return read_still(stills[len(stills) // 3]), float(len(stills) / ASSUMED_RATE)

    def probe(self, options: Options, stack: ExitStack) -> Probe:
        pictures, given_rate = list_stills(self.path), options.source_fps
        if not pictures:
            raise SourceError(f"{self}: the folder holds no pictures; give a video, or a folder of stills")
        suffix = _suffix_of_scans(pictures)
        stills = list_stills(self.path, suffix) if suffix else pictures
        scan = dpx.read_header(stills[0], given_rate or ASSUMED_RATE)
        rate = given_rate or scan.rate or ASSUMED_RATE
        limits.check_length(self, frames=len(stills), seconds=float(len(stills) / rate))
        if not (given_rate or scan.codes) and _are_unrelated(stills):
            raise SourceError(
                f"{self}: its pictures are separate photographs, not frames of one film; "
                "give --source-fps to make a video of them all the same"
            )
        profiles = [icc_profile(still) for still in stills[:: len(stills) // _PROFILES_SAMPLED + 1]]

        notes = list(_gaps(stills))
        if suffix:
            other = next(picture for picture in pictures if picture.suffix.lower() != suffix)
            notes.append(f"only its {suffix} files are taken as frames, and not others such as {other.name}")
        if not (given_rate or scan.rate):
            notes.append(f"its stills state no rate, so {rate} frames a second is assumed; set --source-fps")
        if len(set(profiles)) > 1:
            notes.append("its stills have different ICC profiles; all will be read by that of the first")
        header = with_profile(self._header(read_still(stills[0]), suffix, scan, notes), profiles[0])
        return Probe(header, lambda on_frames: _index(len(stills), rate), None)

    def _header(self, first: Still, suffix: str | None, scan: dpx.DpxHeader, warnings: list[str]) -> Header:
        # JPEG, WebP and TIFF all put chroma between the luma samples.
        siting = "center" if format_of(first.frame, "stills", "center") != format_of(first.frame) else None
        decode_plan = DecodePlan(demuxer=None, codec="stills", suffix=suffix, siting=siting)
        header = header_of(self, decode_plan, *first)
        # The decoder already takes Y'CbCr to have video levels.
        scan = scan._replace(has_video_levels=scan.has_video_levels and header.format.full_range)
        return replace(
            header,
            colorimetry=scan.correct(header.colorimetry),
            container_overrides_aspect=True,
            timecode=scan.timecode,
            warnings=(*warnings, *header.warnings),
        )

    def decode(self, decode_plan: DecodePlan) -> Generator[tuple[VideoFrame | None, Fraction]]:
        return ((frame, Fraction(1)) for frame in self.frames_from(decode_plan, 0))

    def frames_from(self, decode_plan: DecodePlan, first: int) -> Generator[VideoFrame]:
        return read_stills(self.path, decode_plan.start.number + first, decode_plan.suffix)


def _index(count: int, rate: Fraction) -> PacketIndex:
    ticks = even_ticks(count, rate)
    return PacketIndex(
        ticks=ticks[:-1].astype(np.float64),
        decoding_ticks=ticks[:-1],
        duration_ticks=np.diff(ticks),
        keys=np.arange(count),
        packet_refs=np.tile(PacketRef()[1:], (count, 1)),
    )


def _are_unrelated(stills: list[Path]) -> bool:
    """Whether no still is like the next, in a few pairs from across the folder."""
    pairs = list(pairwise(stills))[:: len(stills) // _PAIRS_SAMPLED + 1]
    return bool(pairs) and not any(_are_alike(*(read_still(still).frame for still in pair)) for pair in pairs)


def _are_alike(first: VideoFrame, second: VideoFrame) -> bool:
    if (first.width > first.height) != (second.width > second.height):
        return False
    shrink = [f"scale={_THUMBNAIL_SIDE}:{_THUMBNAIL_SIDE}:flags=area", "format=gray"]
    thumbnails = [FilterGraph(frame, shrink).apply(frame).to_ndarray().ravel() for frame in (first, second)]
    are_blank = max(map(np.std, thumbnails)) < _BLANK_LEVELS
    (variance, covariance), (_, other_variance) = np.cov(thumbnails)
    return bool(are_blank or covariance > _LEAST_CORRELATION * np.sqrt(variance * other_variance))


def _suffix_of_scans(pictures: list[Path]) -> str | None:
    """A scan often comes with a poster, or with a small JPEG of each frame."""
    counts = Counter(picture.suffix.lower() for picture in pictures)
    scans = max(_SCAN_SUFFIXES, key=counts.__getitem__)
    is_mixed = not counts.keys() <= {scans} and not counts.keys() <= {".tif", ".tiff"}
    return scans if is_mixed and counts[scans] > len(pictures) / 3 else None


def _gaps(stills: list[Path]) -> Iterator[str]:
    """The numbers that are missing from names that differ only in their last number."""
    parts = (re.fullmatch(r"(.*?)(\d+)(\D*)", still.stem, re.DOTALL) for still in stills)
    steps = [
        (int(before[2]), int(after[2]))
        for before, after in pairwise(part for part in parts if part)
        if before.group(1, 3) == after.group(1, 3) and int(after[2]) > int(before[2])
    ]
    step = min((after - before for before, after in steps), default=1)
    gaps = [range(before + step, after, step) for before, after in steps if after - before >= 2 * step]
    if gaps:
        named = [f"{gap[0]} to {gap[-1]}" if gap[1:] else str(gap[0]) for gap in gaps[:_GAPS_NAMED]]
        more = " and more" if len(gaps) > _GAPS_NAMED else ""
        yield (
            f"stills numbered {', '.join(named)}{more} are missing; "
            "the rest will run on without them, so any sound will fall behind"
        )
