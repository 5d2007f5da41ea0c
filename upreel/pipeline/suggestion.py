"""What `--suggest` makes of a video. Jobs, previews and the page all ask here, so they agree."""

import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from cachetools import LRUCache, cached

from upreel.callbacks import OnFrames
from upreel.errors import OptionError, SourceError
from upreel.options import OWN_OPTIONS, Options, parse_options
from upreel.pipeline.advice import gather_faults, suggest_preset, suggest_repairs
from upreel.pipeline.examination import Examination, examine
from upreel.presets import BUILT_IN, with_dependants
from upreel.video.sources.kinds import source_at

# A longer video is judged by a sample, which starts after any opening titles.
_SAMPLE_SECONDS, _LONGEST_WHOLE_SECONDS = 20.0, 30.0
_LATEST_SAMPLE_START_SECONDS = 120.0
_OF_THE_SOURCE = {"disc_title", "companion", "audio", "source_fps", "origin", "content"}
_OF_THE_FILE = OWN_OPTIONS - {"scale", "height", "fit"}
"""A preset that sets one of these is never taken unasked, since it would change the kind of file."""


class Suggestion(NamedTuple):
    examination: Examination
    sample: tuple[float, float] | None
    """The start and end of the part that was examined, unless all of it was."""
    preset: str | None
    options: dict[str, Any]
    """The preset's, with any further repairs."""


def _key(path: Path, options: Options, on_frames: OnFrames) -> object:
    status = path.stat()
    return path, status.st_size, status.st_mtime_ns, repr(options.model_dump(include=_OF_THE_SOURCE))


@cached(LRUCache(64), _key, threading.Lock())
def suggestion_for(path: Path, options: Options, on_frames: OnFrames) -> Suggestion:
    examination, sample = _examine_sample(path, options, on_frames)
    advice = suggest_preset(examination, gather_faults(examination, Options().repairs))
    preset = advice.preset if advice and _OF_THE_FILE.isdisjoint(BUILT_IN[advice.preset]) else None
    suggested = BUILT_IN.get(preset or "", {})
    choice = parse_options(suggested).repairs
    more = suggest_repairs(
        [fault for fault in gather_faults(examination, choice) if not fault.doubtful], choice
    )
    return Suggestion(examination, sample, preset, suggested | ({"repair": str(more)} if more else {}))


def suggested_values(
    path: Path, options: Options, named: Collection[str], on_frames: OnFrames
) -> dict[str, Any]:
    """To fill in. Whatever was `named` stays, and a master, which is true to its source, takes nothing."""
    if not options.suggest or options.archival:
        return {"suggest": False}
    suggested = suggestion_for(path, options, on_frames).options
    # Further outputs have taken their size from the main one already.
    left_open = suggested.keys() - with_dependants([*named, *["scale"] * bool(options.also)])
    return {"suggest": False} | {name: value for name, value in parse_options(suggested) if name in left_open}


def with_suggestion(path: Path, options: Options, on_frames: OnFrames) -> Options:
    return options.filled_in(**suggested_values(path, options, options.model_fields_set, on_frames))


def _examine_sample(
    path: Path, options: Options, on_frames: OnFrames
) -> tuple[Examination, tuple[float, float] | None]:
    own = {name: value for name, value in options if name in _OF_THE_SOURCE}
    plain, source = Options(container="mkv").filled_in(**own), source_at(path, options)
    length = source.claims().seconds
    if length > _LONGEST_WHOLE_SECONDS:
        start = min((length - _SAMPLE_SECONDS) / 3, _LATEST_SAMPLE_START_SECONDS)
        with suppress(OptionError, SourceError):  # A file that was cut short holds less than it claims.
            sample = plain.filled_in(start=start, duration=_SAMPLE_SECONDS)
            return examine(source, sample, on_frames), (start, start + _SAMPLE_SECONDS)
    return examine(source, plain.filled_in(duration=_LONGEST_WHOLE_SECONDS), on_frames), None
