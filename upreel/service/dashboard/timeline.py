"""A video's timeline: the shots, blanks and parts that are found, and the settings saved for them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cachetools import LRUCache

from upreel.callbacks import OnFrames
from upreel.jobs.intake.folder_options import OptionsFiles
from upreel.options import Options, parse_options
from upreel.pipeline.footage import plan_video
from upreel.presets import editing_toml, key_in, named_as_fields
from upreel.service.dashboard.folders import Folders
from upreel.service.dashboard.turns import Turns
from upreel.service.inspect import BlankView, PartView
from upreel.service.preview.files import options_for
from upreel.service.views import View
from upreel.video.sources.kinds import source_at

_SHAPING = {"disc_title", "companion", "audio", "source_fps", "date"}


class Outline(View):
    """Times are seconds of the source."""

    seconds: float
    shots: list[float]
    """The start of each."""
    blanks: list[BlankView]
    parts: list[PartView]
    """Those that `split` finds or, if it is off, the events. Parts that were saved take their place."""


class Timelines:
    def __init__(self, folders: Folders, previews: Turns) -> None:
        self._folders, self._previews, self.turns = folders, previews, Turns()
        self._outlines: LRUCache[object, Outline] = LRUCache(64)

    def outline(self, path: str, given: Mapping[str, Any], client: str | None) -> Outline:
        """It reads the whole video, between previews."""
        self._folders.check_options(given)
        source = self._folders.source(path)
        options = options_for(source, given)
        shaping = {name: value for name, value in options if name in _SHAPING}
        split = "events" if options.split == "off" else options.split
        plain = Options(container="mkv", split=split).filled_in(**shaping)

        def work(check: OnFrames) -> Outline:
            def between_frames(done: int) -> None:
                self._previews.give_way()
                check(done)

            if (key := (source, repr(plain))) not in self._outlines:
                self._outlines[key] = _outline(Path(source.path), plain, between_frames)
            return self._outlines[key]

        return self.turns.take(client, work)

    def save(self, path: str, disc_title: int | None, **stretches: Sequence[Mapping[str, Any]]) -> Path:
        """Replace the `shot` and `part` tables of the video's own file. All else in it stays."""
        source = self._folders.source(path)
        parse_options(stretches)
        file = self._folders.inside(next(iter(OptionsFiles().of(source)), f"{source.path}.upreel.toml"))
        own = {"disc-title": disc_title} if disc_title else {}
        with editing_toml(file) as document:
            for name, tables in stretches.items():
                before = document.pop(key_in(document, name), [])
                titled = (each for each in before if disc_title and isinstance(before, list))
                others = [
                    dict(each)
                    for each in titled
                    if named_as_fields(each).get("disc_title", disc_title) != disc_title
                ]
                if now := [*others, *({**table, **own} for table in tables)]:
                    document[name] = now
        return file


def _outline(path: Path, options: Options, on_frames: OnFrames) -> Outline:
    video = plan_video(source_at(path, options), options, default_scale=1, on_frames=on_frames)
    at, blanks = video.timing.source_seconds, [each for each in video.stretches if each.is_blank]
    return Outline(
        seconds=max([at(video.frame_count), *(each.end_seconds for each in blanks)]),
        shots=[at(shot.start) for shot in video.shots],
        blanks=list(map(BlankView.model_validate, blanks)),
        parts=[
            PartView(start_seconds=at(frame), date=date, title=title) for frame, date, title in video.parts
        ],
    )
