"""What finished jobs made: their files, and their pictures beside those of their sources."""

import threading
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cachetools import LRUCache, cached

from upreel.callbacks import OnFrames
from upreel.errors import JobError, NotFoundError
from upreel.file_kinds import PAGE_SUFFIX, part_names
from upreel.imaging.images import to_image
from upreel.jobs.own_files import is_intact
from upreel.jobs.run.steps import read_plan
from upreel.plan.job import Plan
from upreel.plan.video import VideoPlan
from upreel.service.dashboard.folders import Folders
from upreel.service.dashboard.studio import BeforeAndAfter
from upreel.service.dashboard.turns import Turns
from upreel.service.preview.loops import enlarged_loop
from upreel.service.preview.moments import loop_at
from upreel.service.views import View
from upreel.storage.files import paths
from upreel.storage.fleet import Fleet
from upreel.storage.sql.values import Job
from upreel.video.glimpse import output_frames, read_output
from upreel.video.reader import read_frames
from upreel.video.sources.kinds import source_at
from upreel.video.write.side_by_side import side_by_side


class JobFiles(View):
    """What the page can fetch of a job."""

    is_served: bool
    sizes: dict[str, int | None]
    """The bytes of each output that is still as the job left it, by its name. A folder of stills has none."""
    videos: list[str]
    """Those that can be compared with the source: the main output, or each part."""
    has_report: bool


class _Moment(NamedTuple):
    plan: Plan
    output: Path
    video: VideoPlan
    """Of that file alone."""
    offset: int
    """The number of its first frame in the plan."""
    frame: int


class Results:
    def __init__(self, fleet: Fleet, folders: Folders, turns: Turns) -> None:
        self._fleet, self._folders, self._turns = fleet, folders, turns

    def files(self, job: Job) -> JobFiles:
        is_served = self._folders.holds(job.source) and self._folders.holds(job.output)
        if not is_served or job.state != "done" or job.replaced_by:
            return JobFiles(is_served=is_served, sizes={}, videos=[], has_report=False)
        kept = (file for file in map(Path, job.writes) if self._folders.holds(file) and _stands(file, job))
        sizes = {file.name: file.stat().st_size if file.is_file() else None for file in kept}
        parts = read_plan(self._fleet.record, job.id).video.parts if job.options.splits else ()
        videos = [name for name in part_names(Path(job.output).name, job.options, parts) if name in sizes]
        has_report = any(name.endswith(PAGE_SUFFIX) for name in sizes)
        return JobFiles(is_served=True, sizes=sizes, videos=videos, has_report=has_report)

    def download(self, job: Job, name: str | None) -> Path:
        """The main output or, by its name, one that was written beside it."""
        if not (file := self._output(job, name)).is_file():
            raise JobError(f"{file}: this is a folder, which cannot be downloaded; copy it from there")
        return file

    def report(self, job: Job) -> Path:
        page = next((Path(path).name for path in job.writes if path.endswith(PAGE_SUFFIX)), PAGE_SUFFIX)
        return self.download(job, page)

    def compare(
        self, job: Job, name: str | None, seconds: float | None, *, loop: bool, client: str | None
    ) -> BeforeAndAfter:
        plan, output, video, offset, frame = self._moment(job, name, seconds)

        def work(check: OnFrames) -> BeforeAndAfter:
            frames = loop_at(plan, offset + frame) if loop else range(offset + frame, offset + frame + 1)
            first, format = frames.start - offset, video.pictures.output_format
            restored = read_output(output, format, first, video.time_seconds(first), len(frames))
            return BeforeAndAfter.of(
                video,
                enlarged_loop(Path(job.source), job.options, plan, frames),
                [to_image(each, format) for each in restored],
                seconds=video.time_seconds(first),
                length_seconds=video.time_seconds(video.frame_count),
                warnings=["this is HDR, which looks pale here; judge its colours in a player"] * video.hdr,
            )

        return self._turns.take(client, work)

    def play(self, job: Job, name: str | None, seconds: float) -> Iterator[bytes]:
        """From that time on, as an MP4 with the source on its left and the result on its right."""
        plan, output, video, offset, frame = self._moment(job, name, seconds)
        source = source_at(Path(job.source), job.options)
        before = read_frames(source, plan.video, offset + frame, offset + video.frame_count)
        return side_by_side(before, output_frames(output, frame, video.time_seconds(frame)), video, frame)

    def _moment(self, job: Job, name: str | None, seconds: float | None) -> _Moment:
        self._output(job, name)
        if self._folders.source(job.source).stat != job.source_stat:
            raise JobError(f"{job.source}: has changed since the job; restore it again")
        plan = read_plan(self._fleet.record, job.id)
        names = part_names(Path(job.output).name, job.options, plan.video.parts)
        if name and name not in names:
            raise NotFoundError(f"{name}: only the main output and its parts are compared")
        number = names.index(name) if name else 0
        video = plan.video.outputs_of_part(number)[0]
        seconds = video.time_seconds(video.frame_count) / 3 if seconds is None else seconds
        frame = max(0, bisect_right(range(video.frame_count), seconds, key=video.time_seconds) - 1)
        offset = plan.video.part_frames[number].start
        return _Moment(plan.as_written, self._output(job, names[number]), video, offset, frame)

    def _output(self, job: Job, name: str | None) -> Path:
        if job.state != "done":
            raise JobError(f"{job.id}: is {job.state}, so it has no output yet")
        self._folders.inside(job.output)
        if not (wanted := next((path for path in job.writes if name in (None, Path(path).name)), None)):
            raise NotFoundError(f"{job.id}: made no such file; its screen lists those that it made")
        file = self._folders.existing(wanted)
        if job.replaced_by:
            raise JobError(f"{file}: job {job.replaced_by} has made it anew; open that one")
        if not _stands(file, job):
            raise JobError(f"{file}: has changed since this job made it; restore it again")
        return file


def _stands(file: Path, job: Job) -> bool:
    return file.exists() and _is_intact(file.as_posix(), job)


@cached(LRUCache(1000), lambda path, job: (path, job.id, paths.stat(path)), threading.Lock())
def _is_intact(path: str, job: Job) -> bool:
    """Cached, since a file that was only touched has to be hashed."""
    return is_intact(path, job)
