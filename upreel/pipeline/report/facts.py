"""Gathering what a report says: hashes, versions, options, and what was found and done in each shot."""

import hashlib
import platform
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from upreel.models.resolve import named_paths
from upreel.options import Options
from upreel.pipeline.outputs import Assembly, without_folders
from upreel.pipeline.sound.samples import sound_samples
from upreel.plan.damage import Damage, to_mend
from upreel.plan.job import Plan
from upreel.plan.report import (
    ModelRecord,
    OutputRecord,
    RecordingRecord,
    RepairRecord,
    Report,
    ShotRecord,
    SourceRecord,
)
from upreel.plan.timeline import TICKS_PER_SECOND
from upreel.version import __version__
from upreel.video.decide.encoder_check import ffmpeg_versions
from upreel.video.sources.kinds import source_at

_BLOCK_BYTES = 8 << 20


def gather_report(assembly: Assembly, checks: Mapping[Path, list[str]]) -> Report:
    """`checks` has each verified output, and what was checked of it."""
    options, plan = assembly.options, assembly.plan
    libraries = {name: version(name) for name in ("torch", "av")} | ffmpeg_versions()
    return Report(
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        versions={"upreel": __version__, "python": platform.python_version()} | libraries,
        sources=list(_sources(assembly)),
        model=ModelRecord(
            name=plan.model_name, sha256=plan.weights_sha256, invents_detail=plan.invents_detail
        ),
        networks=plan.networks,
        options=without_folders(options).recorded(),
        summary=plan.video.describe(),
        warnings=[_without_folders(warning, assembly) for warning in plan.warnings],
        review=assembly.review,
        faults_looked_for=options.repairs_anywhere,
        shots=[_shot(shot, plan, options) for shot in plan.video.shots],
        sound=list(_recordings(plan, options)),
        spectra=[sample.spectrum() for sample in sound_samples(assembly.player)],
        outputs=[
            OutputRecord(**_hashed(path, source_at(path).files(), assembly), checks=each)
            for path, each in checks.items()
        ],
    )


def _without_folders(words: str, assembly: Assembly) -> str:
    """A warning may name a file of the job by its whole path."""
    files = (assembly.files.source.path, *assembly.options.side_files, *named_paths(assembly.options))
    for file in sorted(map(str, files), key=len, reverse=True):
        words = words.replace(file, Path(file).name)
    return words


def _sources(assembly: Assembly) -> Iterator[SourceRecord]:
    options, source = assembly.options, assembly.files.source
    # A reel's folder may hold its sound, which is hashed once, under its own role.
    in_folder = {path for path in map(Path, options.side_files) if path.parent == source.path}
    pictures = [file for file in source.files() if file not in in_folder]
    yield SourceRecord(**_hashed(source.path, pictures, assembly), role="picture")
    roles = {"picture": options.companions, "sound": options.sound_files, "subtitles": options.subtitle_files}
    for file in options.side_files:
        role = next((role for role, files in roles.items() if file in files), "lut")
        yield SourceRecord.model_validate(_hashed(Path(file), [Path(file)], assembly) | {"role": role})


def _repairs(damage: Damage, options: Options) -> list[RepairRecord]:
    return [
        RepairRecord(
            repair=repair,
            found=finding.found,
            measured=finding.describe(),
            strength=options.repairs.strength(repair, found=finding.found),
        )
        for repair, finding in to_mend(damage, options.repairs).items()
    ]


def _recordings(plan: Plan, options: Options) -> Iterator[RecordingRecord]:
    output_ticks, scale = plan.video.timing.output_ticks, options.slow / TICKS_PER_SECOND
    for number, track in enumerate(plan.video.sound_tracks, 1):
        for recording in track.recordings:
            start, end = (round(output_ticks(int(ticks)) * scale, 3) for ticks in recording.span)
            if repairs := _repairs(recording.damage, options):
                yield RecordingRecord(track=number, start_seconds=start, end_seconds=end, repairs=repairs)


def _shot(shot: range, plan: Plan, options: Options) -> ShotRecord:
    frames = plan.video.retiming.output_frames(shot) if plan.video.retiming else shot
    ticks = (plan.video.retiming or plan.video.timing).ticks
    return ShotRecord(
        start_frame=frames.start,
        end_frame=frames.stop,
        start_seconds=round(ticks[frames.start] / TICKS_PER_SECOND, 3),
        end_seconds=round(ticks[frames.stop] / TICKS_PER_SECOND, 3),
        repairs=_repairs(plan.damage_in(shot), options.at(plan.video.middle_seconds(shot))),
    )


def _hashed(path: Path, files: list[Path], assembly: Assembly) -> dict[str, Any]:
    """The fields of `Hashed`, for a file or for these files of a folder."""
    fields = {"name": path.name, "bytes": sum(file.stat().st_size for file in files)}
    if files == [path]:
        return fields | {"sha256": _sha256(path, assembly)}
    return fields | {"files": {file.relative_to(path).as_posix(): _sha256(file, assembly) for file in files}}


def _sha256(path: Path, assembly: Assembly) -> str:
    digest, frame_count = hashlib.sha256(), assembly.plan.segments[-1].end_frame
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            digest.update(block)
            assembly.on_frames(frame_count)  # Hashing a reel can outlast the stall check.
    return digest.hexdigest()
