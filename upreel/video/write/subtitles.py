"""Subtitles that FFmpeg cannot take as they are: captions from the plan, and text that is not UTF-8."""

from collections.abc import Sequence
from pathlib import Path

import av

from upreel.plan.streams import Cue, Track
from upreel.plan.timeline import TICKS_PER_SECOND
from upreel.video.languages import as_utf8
from upreel.video.read.source import Packet, Sources, open_file, read_packets, url


def rewrite_subtitles(sources: Sources, tracks: Sequence[Track], folder: Path) -> dict[int, Path]:
    """Write each such track to a file of its own, in UTF-8. Returns the files by the tracks' places."""
    files = {
        place: folder / f"subtitles{place}"
        for place, track in enumerate(tracks)
        if track.cues or track.charset
    }
    for place, file in files.items():
        track = tracks[place]
        if track.cues:
            file.write_text("".join(_subrip(*pair) for pair in enumerate(track.cues, 1)), "utf-8")
        elif track.sidecar is not None:
            file.write_bytes(as_utf8(sources.file_of(track).read_bytes(), track.charset))
        else:
            _recode_stream(track, sources.main, file)
    return files


def _subrip(number: int, cue: Cue) -> str:
    return f"{number}\n{_subrip_time(cue.start_ticks)} --> {_subrip_time(cue.end_ticks)}\n{cue.text}\n\n"


def _subrip_time(ticks: int) -> str:
    seconds, milliseconds = divmod(ticks * 1000 // TICKS_PER_SECOND, 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02},{milliseconds:03}"


def _recode_stream(track: Track, file: Path, destination: Path) -> None:
    with open_file(file) as source, av.open(url(destination), "w", "matroska") as output:
        found = source.streams[track.stream]
        stream = output.add_stream_from_template(found, opaque=True)
        stream.metadata.update(found.metadata)
        for packet in read_packets(source, found):
            text = as_utf8(bytes(packet), track.charset)
            recoded: Packet = av.Packet(len(text))
            recoded.update(text)
            recoded.pts, recoded.dts, recoded.duration = packet.pts, packet.dts, packet.duration
            recoded.stream, recoded.time_base = stream, packet.time_base
            output.mux(recoded)
