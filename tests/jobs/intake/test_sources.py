"""Which folders are reels, and which sound and subtitle files go with a source."""

from pathlib import Path

import pytest

from upreel.errors import OptionError
from upreel.jobs.intake.folder_options import read_options_file
from upreel.jobs.intake.sidecars import Sidecars
from upreel.jobs.intake.sources import walk


def folders(root, names):
    for name in names.split():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("x")
    return list(walk(root.as_posix(), skip=None, on_error=pytest.fail))


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("r/1.tga r/2.tga", {"r": []}),
        ("r/1.tif r/2.tif r/sums.md5 r/mix.wav r.de.srt rest.wav", {"r": ["mix.wav", "r.de.srt"]}),
        ("r/1.dpx r/2.dpx r/notes/a.txt r/proxy.mp4 r/proxy.wav", {"r": [], "r/proxy.mp4": ["proxy.wav"]}),
        ("film/1.jpg film/2.jpg film/a.mkv film/a.upreel.share.mp4", {"film/a.mkv": []}),
        (
            "r/1.dpx r/2.dpx r/mix.wav r/proxy.mp4 r/proxy.wav",
            {"r": ["mix.wav"], "r/proxy.mp4": ["proxy.wav"]},
        ),
        ("r/1.png r/2.png r.neg/1.png r.neg/2.png r.neg.wav", {"r": [], "r.neg": ["r.neg.wav"]}),
        ("r/1.png r/2.png r.de/1.png r.de/2.png r.de.wav", {"r": [], "r.de": ["r.de.wav"]}),
        ("a.mkv a.old.srt a.bw.wav a.hi.srt a.pt-BR.sdh.srt", {"a.mkv": ["a.hi.srt", "a.pt-BR.sdh.srt"]}),
        ("a.mkv a.avi a.mkv.srt a.avi.en.srt", {"a.avi": ["a.avi.en.srt"], "a.mkv": ["a.mkv.srt"]}),
        ("r/f0.png r/f10.png r/f20.png r/poster.jpg", {"r": []}),
        ("r/1.png r/2.png r/7.png", {"r": []}),
        ("photos/beach.jpg photos/dog.jpg photos/cake.jpg", {}),
        ("photos/IMG_0412.jpg photos/IMG_0977.jpg photos/IMG_1203.jpg", {}),
        ("album/front.jpg album/back.jpg album/notes.txt", {}),
        ("album/scan1.jpg album/scan2.jpg album/1.flac album/2.flac album/3.flac", {}),
    ],
)
def test_a_reel_is_told_from_other_folders_with_pictures(tmp_path, names, expected):
    sources = [source for folder in folders(tmp_path, names) for source in folder.sources()]
    assert {str(each.relative): [Path(path).name for path in each.sidecars] for each in sources} == expected


def test_sources_that_differ_only_in_case_keep_their_own_sidecars():
    sidecars = Sidecars("/in", ["a.mkv", "A.mkv", "a.srt", "A.en.srt", "b.mkv", "B.WAV"])
    assert [sidecars.named(stem) for stem in "aAb"] == [("/in/a.srt",), ("/in/A.en.srt",), ("/in/B.WAV",)]


def test_a_folders_options_name_files_in_that_folder_only(tmp_path):
    def options(text):
        (tmp_path / "drop/upreel.toml").write_text(text)
        folder = folders(tmp_path, "drop/a.cube drop/a.wav secret.wav")[1]
        return read_options_file(folder.options_files, folder.files)

    (tmp_path / "drop").mkdir()
    drop = (tmp_path / "drop").as_posix()
    given = options('lut = "a.cube"\naudio = ["a.wav"]\nsubtitles = "off"')
    assert given == {"lut": f"{drop}/a.cube", "audio": [f"{drop}/a.wav"], "subtitles": "off"}
    for name in ("../secret.wav", (tmp_path / "secret.wav").as_posix(), "s3://bucket/a.wav"):
        with pytest.raises(OptionError, match="in this same folder"):
            options(f'audio = "{name}"')
