"""The files that a job makes. Assembly writes each in turn, and verifies it before any is published."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from upreel import __version__
from upreel.callbacks import OnFrames
from upreel.dates import moment_of
from upreel.file_kinds import outputs_beside, part_names
from upreel.models.resolve import with_paths
from upreel.options import Options
from upreel.pipeline.content import ContentCheck
from upreel.pipeline.review import check_same_picture, review_notes
from upreel.pipeline.sound.player import Player
from upreel.plan.job import Plan
from upreel.plan.video import VideoPlan
from upreel.review import Note
from upreel.video.sources.source import TrackFiles
from upreel.video.write.assemble import assemble
from upreel.video.write.verify import verify

OPTIONS_TAG = "UPREEL_OPTIONS"


@dataclass(frozen=True)
class Assembly:
    """What outputs are made from."""

    files: TrackFiles
    options: Options
    plan: Plan
    segments: Sequence[Path]
    on_frames: OnFrames
    review: list[Note] = field(default_factory=list)
    """Filled as the outputs are written."""

    def write(self, main: Path) -> dict[Path, list[str]]:
        """Write and verify each output of each part. Returns what was checked of each, in words."""
        checks, video = dict[Path, list[str]](), self.plan.video
        for number, name in enumerate(part_names(main.name, self.options, video.parts)):
            paths = [main.with_name(each) for each in (name, *outputs_beside(name, self.options))]
            checks |= self._write_part(paths, video.outputs_of_part(number), video.part_frames[number])
        return checks

    def _write_part(
        self, paths: Sequence[Path], outputs: Sequence[VideoPlan], frames: range
    ) -> dict[Path, list[str]]:
        stored = zip(self.segments, self.plan.segments, strict=True)
        own = [segment_files(file, self.plan.video) for file, (start, _) in stored if start in frames]
        checks = {}
        with self.player.with_stand_ins(outputs, paths[0].parent) as files:
            for place, (output, path) in enumerate(zip(outputs, paths, strict=True)):
                segments = [each[place] for each in own]
                assemble(files, output, segments, path, self._tags(place), self.on_frames, frames.start)
                checks[path] = self._verify(path, output, files, is_main=place == 0)
                if (date := output.tags.get("date")) and (self.options.splits or self.options.date):
                    _set_time(path, date)
        return checks

    def _verify(self, path: Path, output: VideoPlan, files: TrackFiles, *, is_main: bool) -> list[str]:
        plan, options = self.plan, self.options
        content = ContentCheck(self.files.source, plan, options, output)
        checks = verify(path, output, files, self.on_frames, content.wanted, content.look)
        passages = list(content.passages())
        if not (plan.invents_detail or options.allow_changes):
            check_same_picture(output, passages, without_folders(options))
        if not any(passage.is_another_picture for passage in passages):
            checks.append("samples of every shot show the source's picture")
        if is_main:
            self.review.extend(review_notes(output, passages, path.name if plan.video.parts else None))
        return checks

    @property
    def player(self) -> Player:
        return Player(self.files, self.plan.video, self.options.repairs, lambda: self.on_frames(0))

    def _tags(self, place: int) -> dict[str, str]:
        plan, options = self.plan, without_folders(self.options.outputs()[place])
        tags = {
            "UPREEL_VERSION": __version__,
            "UPREEL_MODEL_SHA256": plan.weights_sha256,
            OPTIONS_TAG: json.dumps(options.recorded(), separators=(",", ":")),
        }
        if plan.invents_detail:
            tags["UPREEL_INVENTED_DETAIL"] = f"{plan.model_name} invents detail that the source does not show"
        return tags


def _set_time(path: Path, date: str) -> None:
    """Some libraries sort by a file's own time. A clock with no zone is taken to be this machine's."""
    with suppress(OSError, OverflowError):  # Not every system has times before 1970.
        os.utime(path, (time.time(), moment_of(date).timestamp()))


def segment_files(segment: Path, video: VideoPlan) -> list[Path]:
    """A segment is one file or, for several video outputs, a folder with a file for each."""
    return [segment / str(place) for place in range(len(video.outputs))] if video.also else [segment]


def without_folders(options: Options) -> Options:
    """Outputs get shared, and the paths of weights and side files would give away a user's name."""
    return with_paths(options, lambda path: Path(path).name).with_side_files(lambda path: Path(path).name)
