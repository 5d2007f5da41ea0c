"""The one place that tells the kinds of source apart."""

from pathlib import Path

from upreel.file_kinds import IMAGE_SUFFIXES, holds_disc
from upreel.options import Options
from upreel.video.sources.clips import Clips
from upreel.video.sources.disc import DiscTitle
from upreel.video.sources.file import VideoFile
from upreel.video.sources.source import Source
from upreel.video.sources.stills import Stills


def source_at(path: Path, options: Options | None = None) -> Source:
    """Without options, a file stands alone, and a disc gives its main title."""
    options, suffix = options or Options(), path.suffix.lower()
    if path.is_dir():
        is_disc = holds_disc(path.name, (each.name for each in path.iterdir()))
        return DiscTitle(path, options.disc_title) if is_disc else Stills(path)
    if suffix in IMAGE_SUFFIXES:
        return DiscTitle(path, options.disc_title)
    if options.companions or suffix == ".vob":
        return Clips(path, tuple(map(Path, options.companions)))
    return VideoFile(path)
