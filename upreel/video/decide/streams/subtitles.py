"""Whether subtitles are copied or converted, and the tracks that are made of closed captions."""

from collections.abc import Iterator, Sequence

from av.stream import Stream

from upreel.options import Container
from upreel.plan.streams import BITMAP_SUBTITLES, Cue, Track
from upreel.plan.timeline import Timing
from upreel.video.decide.streams.audio import CannotKeep
from upreel.video.probe.captions import Caption
from upreel.video.read.container import codec_of, extradata_of

_TEXT = {"ass", "microdvd", "mov_text", "sami", "ssa", "subrip", "subviewer", "text", "webvtt"}
_COPIED: dict[Container, set[str]] = {
    "mkv": {"ass", "dvb_subtitle", "dvd_subtitle", "hdmv_pgs_subtitle", "subrip", "webvtt"},
    "mp4": {"dvd_subtitle", "mov_text"},
    "mov": {"mov_text"},
    "webm": {"webvtt"},
}
_TEXT_ENCODERS: dict[Container, str] = {"mkv": "srt", "mp4": "mov_text", "mov": "mov_text", "webm": "webvtt"}


def subtitle_encoder(stream: Stream, container: Container) -> str | None:
    """None means stream copy."""
    _check_holds_subtitles(container)
    codec = codec_of(stream)
    # VOB subtitles carry no canvas size, so a copy would be drawn in a corner of the larger video.
    lacks_canvas = codec == "dvd_subtitle" and b"size:" not in extradata_of(stream)
    if codec in _COPIED[container] and not lacks_canvas:
        return None
    if codec in _TEXT:
        return _TEXT_ENCODERS[container]
    if codec not in BITMAP_SUBTITLES:
        raise CannotKeep("upreel cannot convert this kind of subtitle")
    if "dvd_subtitle" not in _COPIED[container]:
        raise CannotKeep(f"{container.upper()} cannot hold subtitles that are pictures; MKV can")
    return "dvdsub"


def caption_tracks(captions: Sequence[Caption], timing: Timing, container: Container) -> Iterator[Track]:
    """One for each channel that has a caption on screen during the output."""
    cues: dict[int, list[Cue]] = {}
    for channel, shown, text in captions:
        first, stop = timing.source_frames.values.searchsorted([shown.start, shown.stop]).tolist()
        if first < stop:
            cues.setdefault(channel, []).append(Cue(timing.ticks[first], timing.ticks[stop], text))
    for channel, own in cues.items():
        _check_holds_subtitles(container)
        yield Track(
            stream=0,
            kind="subtitle",
            codec="closed captions",
            encoder=_TEXT_ENCODERS[container],
            dispositions=("hearing_impaired",),
            cues=tuple(own),
            caption_channel=channel,
        )


def _check_holds_subtitles(container: Container) -> None:
    if container not in _COPIED:
        raise CannotKeep(f"{container.upper()} cannot hold subtitles; MKV can")
