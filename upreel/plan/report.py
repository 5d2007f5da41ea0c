"""The evidence that `--report` leaves beside an output. docs/reports.md describes every key.

Reports outlive releases, so keys are only ever added, and a reader ignores those that it does not know.
"""

import os
import re
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel

from upreel.review import Note

_MANIFEST_LINE = re.compile(r"(\\?)([0-9a-fA-F]{64}) [ *](.+?)\r?")
_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r"}


class Hashed(BaseModel):
    """A file, or a folder of them."""

    name: str
    bytes: int
    sha256: str | None = None
    """None for a folder."""
    files: dict[str, str] | None = None
    """For a folder, the hash of each file by its path from there."""

    @property
    def hashes(self) -> dict[str, str]:
        """The hash of each file, by its path from the folder that holds this one."""
        if self.sha256:
            return {self.name: self.sha256}
        return {f"{self.name}/{name}": sha256 for name, sha256 in (self.files or {}).items()}


class SourceRecord(Hashed):
    role: Literal["picture", "sound", "subtitles", "lut"]


class OutputRecord(Hashed):
    checks: list[str]


class ModelRecord(BaseModel):
    name: str
    sha256: str
    invents_detail: bool


class RepairRecord(BaseModel):
    repair: str
    found: bool
    """False if the repair was made only because it was asked for by name."""
    measured: str
    strength: float


class ShotRecord(BaseModel):
    start_frame: int
    end_frame: int
    start_seconds: float
    end_seconds: float
    repairs: list[RepairRecord]


class RecordingRecord(BaseModel):
    track: int
    """Among the sound tracks, from 1."""
    start_seconds: float
    end_seconds: float
    repairs: list[RepairRecord]


class SpectrumRecord(BaseModel):
    """The level of a mended track's quiet moments in each third of an octave, in dB from full scale."""

    track: int
    hz: list[float]
    before_db: list[float]
    after_db: list[float]


class Report(BaseModel):
    report_version: int = 1
    created: str
    versions: dict[str, str]
    sources: list[SourceRecord]
    model: ModelRecord
    networks: dict[str, str] = {}
    """The hash of each further network that ran, by its name."""
    options: dict[str, Any]
    summary: list[tuple[str, str]]
    warnings: list[str]
    review: list[Note] = []
    faults_looked_for: list[str]
    shots: list[ShotRecord]
    sound: list[RecordingRecord] = []
    spectra: list[SpectrumRecord] = []
    outputs: list[OutputRecord]


def write_manifest(hashes: Mapping[str, str]) -> bytes:
    """As `sha256sum` writes it: a line whose name needs escapes starts with a backslash."""
    lines = []
    for name, sha256 in hashes.items():
        escaped = name.translate(str.maketrans(_ESCAPES))
        lines.append("\\" * (escaped != name) + f"{sha256}  {escaped}\n")
    return os.fsencode("".join(lines))


def read_manifest(content: bytes) -> dict[str, str]:
    """Hashes by name. Raises ValueError for a line that is not a hash and a name."""
    plain, hashes = {escape: character for character, escape in _ESCAPES.items()}, {}
    for line in filter(str.strip, os.fsdecode(content).removeprefix("\ufeff").split("\n")):
        if not (match := _MANIFEST_LINE.fullmatch(line)):
            raise ValueError("a line is not a hash and a name")
        is_escaped, sha256, name = match.groups()
        name = re.sub(r"\\[\\nr]", lambda each: plain[each[0]], name) if is_escaped else name
        hashes[name] = sha256.lower()
    return hashes
