"""SMPTE timecode, which must follow the video when its start or its rate changes."""

import re
from fractions import Fraction

_TIMECODE = re.compile(r"(\d+):(\d+):(\d+)([:;.])(\d+)")


def later_timecode(timecode: str, seconds: float, source_rate: Fraction, rate: Fraction) -> str:
    """A timecode moved on by `seconds`, and counted at the output's rate."""
    parts = _TIMECODE.fullmatch(timecode)
    if not parts or (not seconds and source_rate == rate):
        return timecode
    drop_frame = parts[4] != ":"
    hours, minutes, whole_seconds, frames = (int(parts[place]) for place in (1, 2, 3, 5))
    minutes += 60 * hours
    source_frame = (minutes * 60 + whole_seconds) * _base(source_rate) + frames
    source_frame -= _skipped_each_minute(source_rate, drop_frame) * (minutes - minutes // 10)
    return _text(round((source_frame / source_rate + seconds) * rate), rate, drop_frame)


def _base(rate: Fraction) -> int:
    return max(1, round(rate))


def _skipped_each_minute(rate: Fraction, drop_frame: bool) -> int:
    """Drop-frame counting skips the first numbers of each minute but every tenth."""
    return _base(rate) // 15 if drop_frame and _base(rate) % 30 == 0 else 0


def _text(frame: int, rate: Fraction, drop_frame: bool) -> str:
    base, skipped = _base(rate), _skipped_each_minute(rate, drop_frame)
    tens_of_minutes, rest = divmod(frame, 600 * base - 9 * skipped)
    frame += skipped * (9 * tens_of_minutes + max(0, rest - skipped) // (60 * base - skipped))
    seconds, frames = divmod(frame, base)
    clock = f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{clock}{';' if skipped else ':'}{frames:02}"
