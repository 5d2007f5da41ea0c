"""What happens to each stream other than the video: copied, converted, or left out with a warning."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Discard, Stream

from upreel.errors import OptionError
from upreel.languages import language_code
from upreel.options import Container, Options
from upreel.plan.parts import Part, frames_of_parts
from upreel.plan.streams import COVER_TYPES, MOST_LINE_BYTES, Track
from upreel.plan.timeline import TICKS_PER_SECOND, Span, Timing
from upreel.plan.video import HOLDS_EMPTY_TRACKS
from upreel.video.charsets import guess_charset
from upreel.video.decide.streams.audio import MOST_PACKETS_TO_DROP, CannotKeep, plan_audio
from upreel.video.decide.streams.subtitles import caption_tracks, subtitle_encoder
from upreel.video.probe.captions import Caption
from upreel.video.probe.packet_logs import Activity
from upreel.video.probe.sidecars import Sidecar
from upreel.video.probe.stream_info import has_unlisted_streams, other_programmes
from upreel.video.read.container import codec_of, is_cover, read_chapters

_COVERS_HELD: dict[Container, set[str]] = {"mkv": set(COVER_TYPES), "mp4": {"mjpeg", "png", "bmp"}}
_CHAPTERS_HELD: tuple[Container, ...] = ("mkv", "mp4", "mov", "webm")
_LEAST_OVERLAP_TICKS = TICKS_PER_SECOND // 10
_RATE_SLACK = 0.0005
_LONGEST_OVERRUN_TICKS = 10 * TICKS_PER_SECOND


class Tracks:
    """One output's tracks, gathered from the source, its sidecars and its captions."""

    def __init__(self, options: Options, timing: Timing, parts: Sequence[Part] = ()) -> None:
        assert options.container is not None
        self._options, self._container, self._timing = options, options.container, timing
        frames = frames_of_parts(parts, len(timing.source_frames))
        self._parts = [timing.only([each]) if parts[1:] else timing for each in frames]
        self._kept: list[Track] = []
        self._lost: dict[str, list[str]] = {}
        self._notes: list[str] = []
        self._end_ticks = timing.ticks[-1]
        self.chapter_count = self.size_bytes = 0

    @property
    def kept(self) -> tuple[Track, ...]:
        return tuple(sorted(self._kept, key=lambda track: track.kind in ("cover", "attachment")))

    @property
    def warnings(self) -> Iterator[str]:
        yield from (f"{_list(names)} will be left out: {reason}" for reason, names in self._lost.items())
        yield from self._notes
        if any(track.codec == "ass" and track.encoder for track in self._kept):
            yield "styled subtitles will keep their words but lose their layout; MKV keeps both"
        if self._container == "mp4" and any(track.is_bitmap for track in self._kept):
            yield "few players show subtitles that are pictures in an MP4; MKV is safer"

    def add_source(
        self, source: object, container: InputContainer, video: int, activities: Mapping[int, Activity]
    ) -> None:
        """With no sound file for `--audio-offset` to move, it moves the source's own sound."""
        offset = 0 if self._options.sound_files else round(self._options.audio_offset * TICKS_PER_SECOND)
        sound = {stream.index for stream in container.streams.audio}
        activities = {index: each.shifted(offset * (index in sound)) for index, each in activities.items()}
        foreign = other_programmes(container, video)
        self._extend_to_sound(activities)
        for stream in _chosen(source, container, self._options):
            if stream.index == video or _is_navigation(stream):
                continue
            with self._noting_loss(_name(stream)):
                if stream.index in foreign:
                    raise CannotKeep("only the programme with the main video is restored")
                if stream.index not in activities:
                    self._kept.append(_attached_file(stream, self._container))
                elif track := self._plan(stream, activities[stream.index], sidecar=None):
                    self._kept.append(track)
        self.add_chapters(_count_chapters(container, self._timing.span))
        if has_unlisted_streams(container):
            remedy = "remux the file to MKV first to keep them"
            self._lost[remedy] = ["streams that begin only far into the file"]

    def add_sidecar(self, number: int, sidecar: Sidecar, activities: Mapping[int, Activity]) -> None:
        """The first sound that is added plays by default, in place of the source's own."""
        self._extend_to_sound(activities)
        if sidecar.note:
            self._notes.append(sidecar.note)
        for stream in sidecar.streams:
            with self._noting_loss(sidecar.path.name):
                track = self._plan(stream, activities[stream.index], sidecar)
                if track is None:
                    raise CannotKeep("none of it plays during the picture")
                roles = _roles_in_name(sidecar.path)
                if track.kind == "audio" and all(each.sidecar is None for each in self._kept):
                    self._kept = [each.not_default() if each.kind == "audio" else each for each in self._kept]
                    roles = ("default",)
                language = sidecar.language or track.language
                self._kept.append(track.replace(sidecar=number, language=language, dispositions=roles))

    def add_captions(self, captions: Sequence[Caption]) -> None:
        if self._options.subtitle_track:
            return
        with self._noting_loss("the closed captions"):
            self._kept += caption_tracks(captions, self._timing, self._container)

    def add_chapters(self, count: int) -> None:
        if self.chapter_count and self._options.chapters == "scenes":
            self._notes.append("the source's own chapters will be replaced")
        with self._noting_loss("the chapters"):
            if count and self._container not in _CHAPTERS_HELD:
                raise CannotKeep(f"{self._container.upper()} cannot hold chapters; MKV can")
            self.chapter_count = count

    def _extend_to_sound(self, activities: Mapping[int, Activity]) -> None:
        ends = (_end_within(each, self._timing) or 0 for each in activities.values() if each.sound)
        self._end_ticks = max([self._end_ticks, *ends])

    @contextmanager
    def _noting_loss(self, name: str) -> Iterator[None]:
        try:
            yield
        except CannotKeep as reason:
            only_pictures = "a folder of PNG stills holds only pictures" if self._container == "png" else ""
            self._lost.setdefault(only_pictures or str(reason), []).append(name)

    def _plan(self, stream: Stream, activity: Activity, sidecar: Sidecar | None) -> Track | None:
        """Returns None for an empty stream."""
        name, charset = (sidecar.path.name, sidecar.charset) if sidecar else (_name(stream), None)
        end_ticks, cut_ticks = _end_within(activity, self._timing), None
        if stream.type == "subtitle" and (end_ticks or 0) > self._end_ticks + _LONGEST_OVERRUN_TICKS:
            cut_ticks = self._end_ticks
            end_ticks = _end_within(activity, self._timing, cut_ticks)
            self._notes.append(f"the subtitles in {name} run on past the picture, and will be cut at its end")
        # Audio with no packets has no known format.
        is_empty_audio = stream.type == "audio" and not activity.size_bytes
        if is_empty_audio or (end_ticks is None and self._container not in HOLDS_EMPTY_TRACKS):
            return None
        broken_packets = activity.broken_packets
        track = Track(
            stream=stream.index,
            kind="subtitle",
            codec=codec_of(stream),
            language=_language(stream),
            dispositions=tuple(role.name or "" for role in stream.disposition),
            splices=activity.splices,
            broken_packets=broken_packets if len(broken_packets) <= MOST_PACKETS_TO_DROP else (),
            end_ticks=end_ticks,
            ends_in_parts=tuple(_end_within(activity, part) for part in self._parts),
            cut_ticks=cut_ticks,
        )
        if isinstance(stream, av.AudioStream):
            is_cut = sidecar is not None and (self._timing.excerpt or sidecar.offset_ticks < 0)
            has_gaps = any(each.gaps for each in self._parts or [self._timing])
            fields = plan_audio(stream, activity, self._options, cut_exactly=is_cut, has_gaps=has_gaps)
            self.size_bytes += round(_bytes_within(activity, self._timing.span) * self._options.slow)
            if sidecar or self._options.source_fps:
                self._notes += _length_warning(name, activity, self._timing)
            return track.replace(**fields)
        encoder = subtitle_encoder(stream, self._container)
        if encoder and activity.overlong_share:
            reason = f"lines of over {MOST_LINE_BYTES:,} bytes cannot be converted"
            if activity.overlong_share == 1:
                raise CannotKeep(reason)
            self._notes.append(f"some subtitles in {name} will be left out: {reason}")
        rate = self._timing.source_rate
        if track.codec == "microdvd" and abs((stream.time_base or 0) * rate - 1) > _RATE_SLACK:
            self._notes.append(
                f"{name} counts frames, at another rate than the picture's; "
                f"if they are the picture's frames, make its first line {{1}}{{1}}{float(rate):g}"
            )
        if activity.foreign_text and (encoder or track.codec != "mov_text"):
            charset = guess_charset(activity.foreign_text, track.language)
        if charset and not charset.startswith(("utf-16", "utf-32")):
            read_as = "cp1252" if charset == "utf-8" else charset
            self._notes.append(f"text in {name} that is not UTF-8 will be read as {read_as}")
        # Splices are counted in packets, which merging would renumber.
        merges = encoder == "mov_text" and activity.text_overlaps and not any(at for at, _ in track.splices)
        return track.replace(encoder=encoder, charset=charset, merges_overlaps=merges)


def _chosen(source: object, container: InputContainer, options: Options) -> list[Stream]:
    """The streams that `--audio-track` and `--subtitle-track` leave. Messages name `source`."""
    streams = [stream for stream in container.streams if stream.discard != Discard.all]
    if container.format.name == "mpeg":  # It lists no streams, so FFmpeg has them in the order it met them.
        streams.sort(key=lambda stream: (stream.type != "audio", stream.id))
    for kind, choices in (("audio", options.audio_track), ("subtitle", options.subtitle_track)):
        offered = [stream for stream in streams if stream.type == kind]
        languages = dict(enumerate((stream.language or "und" for stream in offered), 1))
        names = [{str(number), language_code(language)} for number, language in languages.items()]
        wanted = set(map(language_code, choices))
        if offered and (missing := wanted.difference(["off"], *names)):
            listed = ", ".join(f"{number} ({language})" for number, language in languages.items())
            raise OptionError(f"{source}: it has no {kind} track {min(missing)}; choose from {listed}")
        unwanted = [stream for stream, own in zip(offered, names, strict=True) if wanted and not own & wanted]
        streams = [stream for stream in streams if stream not in unwanted]
    return streams


def _length_warning(name: str, sound: Activity, timing: Timing) -> Iterator[str]:
    """There is no warning if the sound ends with the picture, as when an offset has cut its leader."""
    if not sound.spans or timing.excerpt:
        return
    start, end = min(sound.spans)[0], max(end for _, end in sound.spans)
    picture_ticks = timing.ticks[-1] - timing.ticks[0]
    misfit = min(abs(end - start - picture_ticks), abs(end - timing.origin_ticks - timing.ticks[-1]))
    if misfit > max(_LEAST_OVERLAP_TICKS, round(TICKS_PER_SECOND / timing.rate)):
        yield (
            f"the sound of {name} lasts {(end - start) / TICKS_PER_SECOND:.2f} s and the picture "
            f"{picture_ticks / TICKS_PER_SECOND:.2f} s; check --source-fps and --audio-offset"
        )


def _roles_in_name(path: Path) -> tuple[str, ...]:
    return tuple(word for word in path.stem.lower().split(".")[1:] if word in ("default", "forced"))


def _count_chapters(container: InputContainer, span: Span) -> int:
    """The number of chapters that are sure to be in the output."""
    overlaps = (min(end, span[1]) - max(start, span[0]) for start, end, _ in read_chapters(container))
    return sum(overlap > _LEAST_OVERLAP_TICKS for overlap in overlaps)


def _bytes_within(activity: Activity, span: Span) -> int:
    whole_ticks = sum(end - start for start, end in activity.spans)
    return round(activity.size_bytes * min(1, (span.end_ticks - span.start_ticks) / max(1, whole_ticks)))


def _end_within(activity: Activity, timing: Timing, cut_ticks: int | None = None) -> int | None:
    """When the last of it that the output holds ends there."""
    last_ticks = cut_ticks or (timing.ticks[-1] if timing.excerpt else math.inf)
    ends = [
        min(timing.output_ticks(end), last_ticks)
        for start, end in activity.spans
        if timing.output_ticks(start) < last_ticks
        and (start >= timing.origin_ticks or end > timing.origin_ticks + _LEAST_OVERLAP_TICKS)
        and not any(first <= start < last and end <= last for first, last in timing.gaps)
    ]
    return round(max(ends)) if ends else None


def _is_navigation(stream: Stream) -> bool:
    """Timecode and chapter tracks, which are written anew, and DVD navigation and programme guides."""
    if not isinstance(stream, av.stream.DataStream):
        return False
    is_chapters = stream.name == "bin_data" and bool(stream.container.chapters())
    return is_chapters or "timecode" in stream.metadata or stream.name in ("dvd_nav_packet", "epg")


def _attached_file(stream: Stream, container: Container) -> Track:
    if stream.type == "attachment":
        if container != "mkv":
            raise CannotKeep(f"{container.upper()} cannot hold attached files; MKV can")
        return Track(stream=stream.index, kind="attachment", codec="file")
    if is_cover(stream):
        if (codec := codec_of(stream)) not in _COVERS_HELD.get(container, ()):
            raise CannotKeep(f"{container.upper()} cannot hold it; MKV can")
        return Track(stream=stream.index, kind="cover", codec=codec, dispositions=("attached_pic",))
    if stream.type == "video":
        raise CannotKeep("only the main video is restored")
    raise CannotKeep("data tracks, such as a camera's sensor readings, are not carried over")


def _name(stream: Stream) -> str:
    if stream.type == "attachment":
        return f"attachment {stream.metadata.get('filename', stream.index)}"
    if is_cover(stream):
        return "the cover art"
    language = _language(stream)
    return f"{stream.type} stream {stream.index}" + (f" ({language})" if language else "")


def _language(stream: Stream) -> str | None:
    return None if stream.language == "und" else stream.language


def _list(names: list[str]) -> str:
    if len(names) > 4:
        names = [*names[:3], f"{len(names) - 3} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
