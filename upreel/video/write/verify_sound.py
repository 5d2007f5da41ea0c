"""Verifying an output's sound against its source's, by how loud each is from moment to moment.

Loudness survives any codec, sample rate or remix, and shows sound that is missing, silent or out of step.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from av.container import InputContainer
from av.stream import Discard

from upreel.errors import VerificationError
from upreel.plan.series import runs
from upreel.plan.streams import Track
from upreel.plan.timeline import TICKS_PER_SECOND, Timing
from upreel.plan.video import VideoPlan
from upreel.video.read.container import MediaFile, read_packets
from upreel.video.read.sound import FLOOR_DB, STEPS_PER_SECOND, LevelMeter, Levels, SoundDecoder
from upreel.video.sources.source import TrackFiles

_AUDIBLE_DB = -45
_SILENCED_DB, _DIFFERENT_DB = 20, 6
_SLACK_STEPS = 10
_WINDOW_STEPS, _LONGEST_LAG_STEPS = 200, 30
_PRE_ROLL_SECONDS = 2
_PACKETS_PER_REPORT = 500


def verify_sound(
    outputs: Sequence[Path],
    plan: VideoPlan,
    files: TrackFiles,
    delay_seconds: float,
    tick: Callable[[], None],
) -> None:
    """`outputs` hold the plan's sound tracks in order, and play `delay_seconds` later than it says."""
    tracks = plan.sound_tracks
    expected = [
        levels
        for file, own in groupby(tracks, files.file_of)
        for levels in _source_levels(file, list(own), plan, tick)
    ]
    actual = [
        _sped_up(levels, float(plan.timing.slow))
        for file in outputs
        for levels in _output_levels(file, delay_seconds, tick)
    ]
    for number, (track, source, output) in enumerate(zip(tracks, expected, actual, strict=True), 1):
        if track.mended:  # Repairs change the levels, but not when the loud moments come.
            file, stand_in = files.played(track)
            (mended,) = _source_levels(file, [stand_in], plan, tick)
            compare_levels(f"mended sound track {number}", _contour(source), _contour(mended))
        compare_levels(f"sound track {number}", mended if track.mended else source, output)


def _contour(levels: Levels) -> Levels:
    """Each level against the loudest nearby, with all pauses alike."""
    around = np.pad(levels, (_SLACK_STEPS, _SLACK_STEPS + 1), constant_values=-np.inf)
    loudest = np.lib.stride_tricks.sliding_window_view(around, 2 * _SLACK_STEPS + 1).max(axis=1)
    contour: Levels = (levels - loudest[:-1]).clip(-2 * _DIFFERENT_DB)
    return contour


def _sped_up(levels: Levels, slow: float) -> Levels:
    """Slowed sound's levels in the source's time."""
    if slow == 1:
        return levels
    energy = np.append(0, np.cumsum(10 ** (levels / 10), dtype=np.float64))
    edges = np.interp(np.arange(round(len(levels) / slow) + 1) * slow, np.arange(len(energy)), energy)
    power = (np.diff(edges) / slow).clip(10 ** (FLOOR_DB / 10))
    return np.array(10 * np.log10(power), np.float32)


def _source_levels(
    file: MediaFile, tracks: list[Track], plan: VideoPlan, tick: Callable[[], None]
) -> list[Levels]:
    slow = float(plan.timing.slow)
    end_seconds = plan.time_seconds(plan.frame_count) / slow if plan.cuts_tracks else math.inf
    end_seconds += plan.timing.gap_ticks / TICKS_PER_SECOND
    shifts = {
        track.stream: {
            packet: (ticks - plan.timing.origin_ticks) / TICKS_PER_SECOND
            for packet, ticks in ((0, 0), *track.splices)
        }
        for track in tracks
    }
    restamped = any(track.resampling and track.resampling.restamp for track in tracks)
    with file.open() as container:
        start_seconds = -math.inf if restamped else -_PRE_ROLL_SECONDS
        measured = _measure(container, shifts, start_seconds, end_seconds, tick)
    levels = [measured[track.stream] for track in tracks]
    for each in levels:  # An output with no clock cannot hold sound from before its first picture.
        each[: math.ceil(plan.zero_ticks / slow * STEPS_PER_SECOND / TICKS_PER_SECOND)] = FLOOR_DB
    return [
        _without_gaps(each[: math.floor(min(len(each), end_seconds * STEPS_PER_SECOND))], plan.timing)
        for each in levels
    ]


def _without_gaps(levels: Levels, timing: Timing) -> Levels:
    step_ticks = TICKS_PER_SECOND // STEPS_PER_SECOND
    middles = np.arange(step_ticks // 2, len(levels) * step_ticks, step_ticks) + timing.origin_ticks
    for start, end in timing.gaps:
        middles[middles >= start] += end - start
    steps = (middles - timing.origin_ticks) // step_ticks
    return levels[steps[steps < len(levels)]]


def _output_levels(file: Path, delay_seconds: float, tick: Callable[[], None]) -> list[Levels]:
    with MediaFile(file).open() as container:
        shifts = {stream.index: {0: -delay_seconds} for stream in container.streams.audio}
        return [*_measure(container, shifts, -math.inf, math.inf, tick).values()]


def _measure(
    container: InputContainer,
    shifts: Mapping[int, Mapping[int, float]],
    start_seconds: float,
    end_seconds: float,
    tick: Callable[[], None],
) -> dict[int, Levels]:
    """`shifts` has, for each stream, the seconds to add to its times from each of some packets on."""
    for stream in container.streams:
        stream.discard = Discard.default if stream.index in shifts else Discard.all
    decoders, meters = {index: SoundDecoder() for index in shifts}, {index: LevelMeter() for index in shifts}
    counts, shift, ended = dict.fromkeys(shifts, 0), dict.fromkeys(shifts, 0.0), set()
    for packet in read_packets(container, *(container.streams[index] for index in shifts)):
        index = packet.stream_index
        shift[index] = shifts[index].get(counts[index], shift[index])
        counts[index] += 1
        if counts[index] % _PACKETS_PER_REPORT == 0:
            tick()
        if packet.pts is not None and packet.pts * packet.time_base + shift[index] < start_seconds:
            continue
        for seconds, frame in decoders[index].decode(packet, shift[index]):
            meters[index].add(seconds, frame)
            if seconds > end_seconds:
                ended.add(index)
        if len(ended) == len(shifts):
            break
    return {index: meter.finish() for index, meter in meters.items()}


def compare_levels(name: str, expected: Levels, actual: Levels) -> None:
    if (actual[len(expected) + _SLACK_STEPS :] > _AUDIBLE_DB).any():
        raise VerificationError(
            f"expected {name} to end at {_time(len(expected))}, but it ends at {_time(len(actual))}"
        )
    padding = (_LONGEST_LAG_STEPS, _LONGEST_LAG_STEPS + max(0, len(expected) - len(actual)))
    padded = np.pad(actual, padding, constant_values=FLOOR_DB)
    for start in range(0, len(expected), _WINDOW_STEPS):
        window = expected[start : start + _WINDOW_STEPS]
        if lag := _lag(window, padded[start : start + len(window) + 2 * _LONGEST_LAG_STEPS]):
            raise VerificationError(
                f"expected {name} in step with the picture, but after {_time(start)} it is "
                f"{_time(abs(lag))} {'late' if lag > 0 else 'early'}"
            )
    for start, stop in _silenced(expected, padded[_LONGEST_LAG_STEPS:][: len(expected)]):
        raise VerificationError(
            f"expected {name} to be heard from {_time(start)} to {_time(stop)}, but it is silent"
        )


def _lag(expected: Levels, around: Levels) -> int:
    """A shift that explains far more than none does, else 0. One missing end must not count as a shift."""
    shifted = np.lib.stride_tricks.sliding_window_view(around, len(expected))
    misfits = (abs(shifted - expected) > _DIFFERENT_DB).sum(axis=1)
    lags = np.arange(len(misfits)) - _LONGEST_LAG_STEPS
    best, unshifted = np.lexsort((abs(lags), misfits))[0], misfits[_LONGEST_LAG_STEPS]
    lag = int(lags[best])
    return lag if abs(lag) > 1 and unshifted >= max(4 * misfits[best], 1.5 * abs(lag) + 2) else 0


def _silenced(expected: Levels, actual: Levels) -> Iterator[tuple[int, int]]:
    """Where a second or more of audible sound is gone, or in a short clip all of it. Pauses do not count."""
    audible = np.flatnonzero(expected > _AUDIBLE_DB)
    gone = actual[audible] < expected[audible] - _SILENCED_DB
    for first, stop in runs(gone):
        if stop - first > _SLACK_STEPS or (stop - first == len(audible) > _SLACK_STEPS // 2):
            yield int(audible[first]), int(audible[stop - 1]) + 1


def _time(steps: int) -> str:
    return f"{steps / STEPS_PER_SECOND:.1f} s"
