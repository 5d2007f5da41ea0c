"""The two kinds of source, a file and a folder of stills, as planning asks things of them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from av.container import InputContainer

from upreel.callbacks import OnFrames
from upreel.options import Options
from upreel.plan.streams import Reading
from upreel.plan.timeline import Span
from upreel.video.decide.tracks import Tracks, plan_tracks
from upreel.video.probe.header import Glance, glance_at
from upreel.video.probe.packet_index import Survey, survey_file, survey_stills
from upreel.video.read.source import codec_of, main_video, open_source, refuse_disc


class VideoFile:
    def __init__(self, path: Path, container: InputContainer) -> None:
        self._path, self._container = path, container
        self._video = main_video(path, container)

    def glance(self) -> Glance:
        video = self._video
        reading = Reading(demuxer=self._container.format.name, stream=video.index, codec=codec_of(video))
        return glance_at(self._path, reading, video)

    def survey(self, options: Options, on_frames: OnFrames) -> Survey:
        seconds = options.start + (options.duration or math.inf)
        return survey_file(self._path, self._container, self._video, seconds, on_frames)

    def tracks(self, options: Options, survey: Survey, span: Span) -> Tracks:
        return plan_tracks(self._container, self._video.index, survey.activities, span, options)


class Stills:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._survey = survey_stills(folder)

    def glance(self) -> Glance:
        return glance_at(self._folder, Reading(demuxer=None, codec="stills"), video=None)

    def survey(self, options: Options, on_frames: OnFrames) -> Survey:
        return self._survey

    def tracks(self, options: Options, survey: Survey, span: Span) -> Tracks:
        return Tracks()


@contextmanager
def open_input(source: Path) -> Iterator[VideoFile | Stills]:
    refuse_disc(source)
    if source.is_dir():
        yield Stills(source)
    else:
        with open_source(source) as container:
            yield VideoFile(source, container)
