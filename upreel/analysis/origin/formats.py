"""The clues in a video's codec, size, rate and cadence, which cost nothing to read."""

from fractions import Fraction

import numpy as np

from upreel.analysis.origin.analogue import edge_clues
from upreel.plan.finding import Clues, ramp
from upreel.plan.timeline import FieldSource
from upreel.plan.video import VideoPlan

TELEVISION_ROWS = (480, 486, 576)
_TELEVISION_WIDTHS = range(352, 769)
_SCREEN_CODECS = ("camstudio", "flashsv", "flashsv2", "fraps", "g2m", "mss1", "mss2", "tscc", "tscc2", "zmbv")
_PHONE_CODECS = ("h263",)
_SILENT_RATES, _SOUND_RATES = (11.5, 22), (22, 24.5)
_NTSC_FILM = Fraction(24000, 1001)
_FASTEST_FILM = 31
"""In distinct pictures a second. A transfer may run a film somewhat fast."""


def format_clues(video: VideoPlan, shot: range) -> Clues:
    timing, geometry, codec = video.timing, video.pictures.geometry, video.decode_plan.codec
    seconds = video.time_seconds(shot.stop) - video.time_seconds(shot.start)
    # A short shot says little of its own rate, so a second's worth of the whole video's is counted in.
    usual_rate = float(timing.rate) * (1 - len(timing.repeats) / video.frame_count)
    rate = (len(timing.picture_edges(shot)) - 1 + usual_rate) / (seconds + 1)
    (width, height), made_by = geometry.stored, video.decode_plan.made_by
    is_television = height in TELEVISION_ROWS and width in _TELEVISION_WIDTHS
    has_fields = timing.cadence != "progressive" and height <= max(TELEVISION_ROWS)
    # A disc may store film's own frames, and leave the pulldown to the player.
    is_ntsc = (
        timing.source_rate > 29
        if has_fields
        else is_television and width >= 704 and timing.rate == _NTSC_FILM
    )
    is_bottom_first = timing.read_from[shot.start] >= FieldSource.BOTTOM_FIELD_FIRST
    # Drawings are held for one, two or three frames. Live action that was padded has a regular beat.
    is_regular = timing.rate > 24 and np.mean(np.diff(timing.picture_edges(shot)) == 2) > 0.8
    held = video.repeated_share - 1 / (timing.padding_cycle or np.inf)
    # The edges that a crop has taken are no longer there to be seen.
    return edge_clues(geometry.crop, geometry.upright) | {
        "television size": is_television,
        "television fields": has_fields or (is_television and bool(video.pictures.first_field)),
        "half width": is_television and width == 352,
        "widescreen": is_television and width * geometry.pixel_aspect > 1.6 * height,
        "pulldown": rate < 26 and (timing.cadence in ("telecined", "blended") or is_ntsc),
        "padding": bool(timing.padding_cycle) and rate < 26,
        "webcam rate": timing.rate <= _SILENT_RATES[0],
        "silent rate": _SILENT_RATES[0] < timing.rate <= _SILENT_RATES[1],
        "film rate": _SOUND_RATES[0] < timing.rate <= _SOUND_RATES[1],
        "held drawings": (22 < timing.rate < _FASTEST_FILM) * ramp(held, 0.05, 0.2) / (1 + is_regular),
        "video rate": rate > _FASTEST_FILM,
        "dv codec": codec == "dvvideo",
        "dv fields": is_television and width == 720 and is_bottom_first,
        "screen codec": codec in _SCREEN_CODECS or made_by == "screen recorder",
        "camera file": codec in _PHONE_CODECS or made_by == "camera" or geometry.orientation.transpose,
    }
