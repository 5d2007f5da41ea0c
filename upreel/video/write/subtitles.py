"""Subtitles that FFmpeg cannot take as they are: captions, text that is not UTF-8, and overlaps in MP4."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, cast

import av
from av.stream import Stream

from upreel.plan.streams import MOST_LINE_BYTES, Track
from upreel.plan.timeline import TICKS_PER_SECOND
from upreel.video.charsets import as_utf8, is_utf8
from upreel.video.read.container import Packet, codec_of, read_packets, text_of, url
from upreel.video.sources.source import TrackFiles

_MOST_LINES_AT_ONCE = 8


class _Line(NamedTuple):
    """Timed in its stream's time base."""

    start: int
    end: int
    text: bytes


def rewrite_subtitles(files: TrackFiles, tracks: Sequence[Track], folder: Path) -> dict[int, Path]:
    """Write each such track to a file of its own, in UTF-8. Returns the files by the tracks' places."""
    rewritten = {
        place: folder / f"subtitles{place}"
        for place, track in enumerate(tracks)
        if track.cues or track.charset or track.merges_overlaps
    }
    for place, file in rewritten.items():
        track = tracks[place]
        if track.cues:
            lines = (_Line(start, end, text.encode()) for start, end, text in track.cues)
            _write(lines, Fraction(1, TICKS_PER_SECOND), file)
        elif (own := files.file_of(track)).charset and not track.merges_overlaps:
            file.write_bytes(as_utf8(own.path.read_bytes(), own.charset))
        else:
            with own.open() as source:
                found = source.streams[track.stream]
                lines = (_line(each, track.charset) for each in read_packets(source, found) if text_of(each))
                merged = _merged(lines, is_ass=track.codec == "ass") if track.merges_overlaps else lines
                _write(merged, cast(Fraction, found.time_base), file, found)
    return rewritten


def _write(lines: Iterable[_Line], time_base: Fraction, file: Path, like: Stream | None = None) -> None:
    """As Matroska. Captions and timed text, which it cannot hold, become SubRip."""
    with av.open(url(file), "w", "matroska") as output:
        if like and codec_of(like) != "mov_text":
            stream = output.add_stream_from_template(like, opaque=True)
        else:
            stream = output.add_mux_stream("subrip")
        stream.metadata.update(like.metadata if like else {})
        for start, end, text in lines:
            packet: Packet = av.Packet(len(text))
            packet.update(text)
            packet.pts, packet.dts, packet.duration = start, start, end - start
            packet.stream, packet.time_base = stream, time_base
            output.mux(packet)


def _line(packet: Packet, charset: str | None) -> _Line:
    """A track may mix UTF-8 with `charset`."""
    start, text = packet.pts or 0, text_of(packet)
    recoded = as_utf8(text, charset) if charset and not is_utf8(text) else text
    return _Line(start, start + (packet.duration or 0), recoded)


def _merged(lines: Iterable[_Line], *, is_ass: bool) -> Iterator[_Line]:
    """A line for each interval in which the same ones are on screen."""
    # A blank line would end the joined text, as it ends a SubRip cue.
    stripped = (line._replace(text=line.text.strip()) for line in lines)
    usable = [line for line in stripped if 0 < len(line.text) <= MOST_LINE_BYTES]
    waiting, shown = sorted(usable, key=lambda line: line.start)[::-1], list[_Line]()
    for start, end in pairwise(sorted({max(0, time) for line in usable for time in line[:2]})):
        while waiting and waiting[-1].start <= start:
            shown.append(waiting.pop())
        if shown := [line for line in shown if line.end > start][-_MOST_LINES_AT_ONCE:]:
            yield _Line(start, end, _joined([line.text for line in shown], is_ass=is_ass))


def _joined(texts: list[bytes], *, is_ass: bool) -> bytes:
    """An ASS event's words follow eight fields. Its effects repeat them in layers, which count once."""
    fields = texts[0].split(b",", 8)[:-1] if is_ass else []
    words = dict.fromkeys(text.split(b",", 8)[-1] if is_ass else text for text in texts)
    joined = b",".join([*fields, (rb"{\r}\N" if is_ass else b"\n").join(words)])
    return joined[:MOST_LINE_BYTES].decode(errors="ignore").encode()
