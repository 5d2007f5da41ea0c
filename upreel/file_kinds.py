"""What a file or folder is, going by its name, and what a job's further outputs are called."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from upreel.options import Options


def _suffixes(extensions: str) -> frozenset[str]:
    return frozenset(f".{extension}" for extension in extensions.split())


VIDEO_SUFFIXES = _suffixes("""
    264 265 3g2 3gp amv asf avi dav dif divx dv dvr-ms f4v flv gif h264 h265 hevc iso ivf m1v m2p m2t m2ts m2v
    m4v mjpeg mk3d mkv mod mov mp4 mpe mpeg mpg mpv mts mxf nut ogm ogv qt rm rmvb tod tp trp ts vob vro webm
    wmv wtv xvid y4m
""")
STILL_SUFFIXES = _suffixes("bmp dpx jpeg jpg png ppm tga tif tiff webp")
SOUND_SUFFIXES = _suffixes("aac ac3 aif aiff bwf caf dts eac3 flac m4a mka mp2 mp3 oga ogg opus w64 wav wv")
TEXT_SUBTITLE_SUFFIXES = _suffixes("ass smi srt ssa vtt")
SUBTITLE_SUFFIXES = TEXT_SUBTITLE_SUFFIXES | {".sup"}
CLIP_SUFFIXES = _suffixes("m2ts mod mts tod vob")
"""Of the files that discs and cards cut a recording into."""
IMAGE_SUFFIXES = _suffixes("img iso mdf nrg")
DISC_FOLDER, DISC_INDEXES = "VIDEO_TS", ("VIDEO_TS.IFO", "VIDEO_TS.BUP")
MANIFEST_SUFFIX, REPORT_SUFFIX, PAGE_SUFFIX = ".sha256", ".report.json", ".report.html"
REPORT_SUFFIXES = (MANIFEST_SUFFIX, REPORT_SUFFIX, PAGE_SUFFIX)
_LONGEST_TITLE = 60


def holds_disc(folder: str, names: Iterable[str]) -> bool:
    """Whether a folder of this name, with these files, is a DVD's."""
    return folder.upper() == DISC_FOLDER or any(name.upper() in DISC_INDEXES for name in names)


def as_file_name(title: str) -> str:
    """Without what any system forbids in a name, or would hide."""
    return re.sub(r'[\0-\x20"*/:<>?\\|]+', " ", title)[:_LONGEST_TITLE].strip(" .~")


def part_names(name: str, options: Options, parts: Sequence[tuple[int, str | None, str | None]]) -> list[str]:
    """What a split job writes in place of its main output, such as `1994-12-25 tape - 02.mp4`."""
    stem = _stem(name, options).removesuffix(".upreel")
    # A day that the name starts with is not written twice.
    days = [date[:10] if date and not stem.startswith(date[:10]) else "" for _, date, _ in parts]
    counts, names = Counter(days), []
    for number, (day, (_, _, title)) in enumerate(zip(days, parts, strict=True), 1):
        place = f"- {number:0{max(2, len(str(len(parts))))}}" if counts[day] > 1 else ""
        words = filter(None, [day, stem, place, as_file_name(title or "")])
        names.append(" ".join(words) + name.removeprefix(stem))
    return names or [name]


def outputs_beside(name: str, options: Options) -> list[str]:
    """The names of a job's further outputs, which lie beside the main one of this name."""
    stem = _stem(name, options)
    return [
        f"{stem}.{also.preset}" + ("" if output.writes_stills else f".{output.container}")
        for also, output in zip(options.also, options.outputs()[1:], strict=True)
    ]


def report_names(name: str, options: Options) -> list[str]:
    """The names of the manifest, the JSON report and the page that go with the main output of this name."""
    return [_stem(name, options) + suffix for suffix in REPORT_SUFFIXES] if options.report else []


def files_beside(name: str, options: Options) -> list[str]:
    """The names of everything that a job publishes beside its main output."""
    return [*outputs_beside(name, options), *report_names(name, options)]


def _stem(name: str, options: Options) -> str:
    return name if options.writes_stills else name.rpartition(".")[0]
