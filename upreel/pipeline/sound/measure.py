"""Listening to each track, and planning to convert those that will be mended."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import closing, suppress
from itertools import groupby, pairwise
from operator import attrgetter

from upreel.errors import OutputError
from upreel.options import Options
from upreel.pipeline.sound.log import LevelLog
from upreel.pipeline.sound.player import SHORTEST_SECONDS, Passage, Player
from upreel.plan.damage import Damage, to_mend
from upreel.plan.sound import Heard, Recording
from upreel.plan.streams import Track, TrackKey
from upreel.plan.timeline import Span
from upreel.plan.video import VideoPlan
from upreel.repairs.registry import REPAIRS, Effect
from upreel.video.decide.summary import describe_track

_LOWEST_RATE, _ENDLESS_TICKS = 6000, 2**52


def plan_sound(player: Player, options: Options, repairs: Collection[str]) -> VideoPlan:
    """The player's plan, with what is heard in each track. It looks for the faults that `repairs` mend."""
    video, heard = player.video, {}
    for key, track in {track.key: track for output in video.outputs for track in output.tracks}.items():
        if track.sample_rate >= _LOWEST_RATE:
            with suppress(OutputError):  # What FFmpeg cannot decode may still be copied.
                heard[key] = _listen(player, track, repairs)
    main, *others = (
        _with_findings(output.tracks, heard, own)
        for output, own in zip(video.outputs, options.outputs(), strict=True)
    )
    also = {
        name: output.replace(tracks=tracks)
        for (name, output), tracks in zip(video.also.items(), others, strict=True)
    }
    words = (describe_track(track, options) for track in main if track.kind == "audio")
    summary = tuple((label, next(words) if label == "Audio" else text) for label, text in video.summary)
    return video.replace(tracks=main, also=also, summary=summary)


def _with_findings(
    tracks: Sequence[Track], heard: dict[TrackKey, Heard | None], options: Options
) -> tuple[Track, ...]:
    planned, originals = [], []
    for track in tracks:
        own, conversion = track.replace(heard=heard.get(track.key)), track.conversion
        if conversion and any(to_mend(each.damage, options.repairs) for each in own.recordings):
            own = own.replace(mended=True, encoder=conversion.encoder, resampling=conversion.resampling)
            originals += [track.not_default().replace(is_original=True)] * options.archival
        planned.append(own if conversion else track)
    return tuple(sorted([*planned, *originals], key=lambda track: track.kind in ("cover", "attachment")))


def _listen(player: Player, track: Track, repairs: Collection[str]) -> Heard | None:
    """Levels are measured in a second pass, on the sound as the first pass's repairs leave it."""
    log, pieces = LevelLog(track.sample_rate), _pieces(player.video)
    recordings = [Recording(span=span, damage={}) for span in pieces]
    for effect in (Effect.CLEAN_SOUND, Effect.LEVEL_SOUND):
        names = [name for name in repairs if REPAIRS[name].effect == effect]
        if not names and effect == Effect.LEVEL_SOUND:
            break
        with closing(player.play(track, recordings, player.video.timing.span)) as passages:
            logged = log.watching(passages) if effect == Effect.CLEAN_SOUND else passages
            for place, own in groupby(logged, attrgetter("recording")):
                span, damage = recordings[place].span, recordings[place].damage
                found = _measure(own, track.sample_rate, names if pieces[span] else [])
                recordings[place] = Recording(span=span, damage=damage | found)
    return log.heard(recordings)


def _pieces(video: VideoPlan) -> dict[Span, bool]:
    """The recordings and the blanks, with whether each is a recording. The last has no end."""
    timing, recorded = video.timing, video.recording_spans
    first, last = (timing.source_ticks(timing.ticks[frame]) for frame in (0, -1))
    edges = sorted({int(edge) for span in recorded for edge in span if first < edge < last})
    pieces = map(Span._make, pairwise([timing.origin_ticks, *edges, _ENDLESS_TICKS]))
    return {
        piece: any(start < piece.end_ticks and piece.start_ticks < end for start, end in recorded)
        for piece in pieces
    }


def _measure(passages: Iterable[Passage], rate: int, repairs: Collection[str]) -> Damage:
    analysers = {name: REPAIRS[name].analyser(rate) for name in repairs}
    for passage in passages:
        for analyser in analysers.values() if passage.samples.shape[1] >= SHORTEST_SECONDS * rate else ():
            analyser.add(passage.samples)
    return {name: finding for name, analyser in analysers.items() if (finding := analyser.result())}
