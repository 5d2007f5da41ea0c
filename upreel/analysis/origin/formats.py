"""The clues in a video's codec, size, rate and cadence, which cost nothing to read."""

from upreel.plan.finding import Clues
from upreel.plan.video import VideoPlan

TELEVISION_ROWS = (480, 486, 576)
_TELEVISION_WIDTHS = range(352, 769)
_SCREEN_CODECS = ("camstudio", "flashsv", "flashsv2", "fraps", "g2m", "mss1", "mss2", "tscc", "tscc2", "zmbv")
_PHONE_CODECS = ("h263",)
_FILM_RATES, _FASTEST_FILM = (11.5, 24.5), 31
"""In pictures a second, from a silent film's to a sound film's. A transfer may run a film somewhat fast."""


def format_clues(video: VideoPlan, shot: range) -> Clues:
    timing, geometry, codec = video.timing, video.pictures.geometry, video.decode_plan.codec
    seconds = video.time_seconds(shot.stop) - video.time_seconds(shot.start)
    # A short shot says little of its own rate, so a second's worth of the whole video's is counted in.
    usual_rate = float(timing.rate) * (1 - len(timing.repeats) / video.frame_count)
    rate = (len(timing.picture_edges(shot)) - 1 + usual_rate) / (seconds + 1)
    is_padded = bool(timing.padding_cycle) and rate < 26
    width, height = geometry.stored
    is_television = height in TELEVISION_ROWS and width in _TELEVISION_WIDTHS
    return {
        "television size": is_television,
        "television fields": is_television and timing.cadence != "progressive",
        "pulldown": timing.cadence in ("telecined", "blended") and rate < 26,
        "padding": is_padded,
        "film rate": _FILM_RATES[0] < float(timing.rate) < _FILM_RATES[1],
        "video rate": rate > _FASTEST_FILM,
        "dv codec": codec == "dvvideo",
        "screen codec": codec in _SCREEN_CODECS,
        "camera file": codec in _PHONE_CODECS or video.hdr or geometry.orientation.transpose,
    }
