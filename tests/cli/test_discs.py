"""DVDs, as folders and as images."""

import os
import shutil

import av
import numpy as np
import pytest
from PIL import Image

import upreel as api
from tests.commands import QUICK, files_in, refusal, upreel, upreel_json
from tests.needs import run_program
from tests.tapes import cut_in_two, recording, write_capture, write_clip
from tests.videos import ffmpeg, read_numbers
from upreel.jobs.intake import folder_scan
from upreel.storage.files import paths

SMALL = (*QUICK, "--height", 72)
# Each title beeps as its frame 10 is shown.
BEEP = "aevalsrc='0.5*sin(2*PI*1000*t)*between(t,0.4,0.5)':s=48000"
ORANGE = (255, 128, 0)
DISC = """<dvdauthor><vmgm/>
<titleset><titles>
  <video aspect="16:9" widescreen="nopanscan"/><audio lang="en"/><audio lang="de"/><subpicture lang="fr"/>
  <pgc><vob file="subtitled.mpg" chapters="0,0.4"/><vob file="20.mpg" chapters="0"/></pgc>
  <pgc><vob file="20.mpg"/></pgc>
</titles></titleset>
<titleset><titles><pgc><vob file="100.mpg" chapters="0,0.4"/></pgc></titles></titleset>
<titleset><titles><pgc><vob file="100.mpg"/></pgc></titles></titleset>
</dvdauthor>"""


@pytest.fixture(scope="module")
def authored(tmp_path_factory):
    """Title 1 has two cells whose clocks both start at zero. Titles 2 and 4 repeat what others hold."""
    folder, env = tmp_path_factory.mktemp("dvd"), os.environ | {"VIDEO_FORMAT": "PAL"}
    for first in (0, 20, 100):
        capture = write_capture(folder / "take.mkv", recording(first, 20), BEEP, "-c:a", "flac")
        tracks = ["-map", 0, *(["-map", "0:a"] if first < 100 else [])]
        video = ["-s", "352x288", "-c:v", "mpeg2video", "-g", 10, "-q:v", 2, "-aspect", "4:3"]
        ffmpeg("-i", capture, *tracks, *video, "-c:a", "ac3", "-f", "dvd", folder / f"{first}.mpg")
    line = Image.new("RGBA", (720, 576))
    line.paste((*ORANGE, 255), (200, 480, 400, 520))
    line.save(folder / "line.png")
    (folder / "line.xml").write_text(
        '<subpictures><stream><spu start="0.1" end="0.7" image="line.png"/></stream></subpictures>'
    )
    subtitled = run_program("spumux", "line.xml", input=(folder / "0.mpg").read_bytes(), cwd=folder, env=env)
    (folder / "subtitled.mpg").write_bytes(subtitled)
    (folder / "disc.xml").write_text(DISC)
    run_program("dvdauthor", "-o", "Wedding", "-x", "disc.xml", cwd=folder, env=env)
    run_program("genisoimage", "-dvd-video", "-o", "Wedding.iso", "Wedding", cwd=folder)
    return folder


@pytest.fixture
def disc(authored, tmp_path):
    return shutil.copytree(authored / "Wedding", tmp_path / "box" / "Wedding") / "VIDEO_TS"


def beeps_after_first_picture(path):
    with av.open(path) as result:
        start = next(result.decode(video=0)).time
    with av.open(path) as result:
        frames = list(result.decode(audio=0))
    times = np.concatenate(
        [each.time + np.flatnonzero(each.to_ndarray()[0] > 0.3) / 48000 for each in frames]
    )
    return times[np.diff(times, prepend=-1) > 0.2] - start


@pytest.mark.parametrize("name", ["Wedding", "Wedding.iso"])
def test_each_title_is_whole_with_its_chapters_languages_and_shape(authored, tmp_path, name):
    first, second = api.restore_all(authored / name, tmp_path, model="nearest", codec="ffv1", height=72)
    assert files_in(tmp_path) == ["Wedding - title 1.mkv", "Wedding - title 3.mkv"]
    assert (read_numbers(first), read_numbers(second)) == (list(range(40)), list(range(100, 120)))
    with av.open(first) as result:
        times = [frame.time for frame in result.decode(video=0)]
        assert [each.language for each in list(result.streams)[1:]] == ["eng", "ger", "fre"]
        assert result.streams.video[0].codec_context.width == 128
        starts = [float(each["start"] * each["time_base"]) for each in result.chapters()]
    assert starts == pytest.approx([times[0], times[10], times[20]], abs=0.01)
    assert beeps_after_first_picture(first) + times[0] == pytest.approx([times[10], times[30]], abs=0.01)
    assert beeps_after_first_picture(second) == pytest.approx([0.4], abs=0.01)


def subtitle_as_shown(path, folder):
    """Its colour, and its left, top, right and bottom as shares of the frame."""
    overlay = "[0:s]scale=400:400[s];color=black:400x400:d=1[v];[v][s]overlay"
    ffmpeg("-i", path, "-filter_complex", overlay, "-ss", 0.4, "-frames:v", 1, folder / "shown.png")
    with Image.open(folder / "shown.png") as image:
        shown = image.convert("RGB")
        box = shown.point(lambda level: level > 100).getbbox()
        return shown.getpixel(((box[0] + box[2]) // 2, (box[1] + box[3]) // 2)), np.divide(box, 400)


def test_subtitles_keep_their_colour_and_their_shape_through_a_crop(disc, tmp_path):
    places = []
    for crop in ("off", "0:48:0:48"):
        upreel(
            "restore",
            disc,
            "-o",
            tmp_path / "out.mkv",
            *SMALL,
            "--disc-title",
            "main",
            "--crop",
            crop,
            "--overwrite",
        )
        color, place = subtitle_as_shown(tmp_path / "out.mkv", tmp_path)
        assert color == pytest.approx(ORANGE, abs=12)
        places.append(place)
    (left, top, right, bottom), cropped = places
    # The line lay in the part that is cut, so it moves up into the picture, and takes a larger share of it.
    assert (cropped[0], cropped[2]) == pytest.approx((left, right), abs=0.01)
    assert cropped[3] - cropped[1] == pytest.approx((bottom - top) * 288 / 192, abs=0.01)


def test_titles_and_tracks_are_listed_and_chosen(disc, tmp_path):
    found = upreel_json("inspect", disc / "VIDEO_TS.IFO", "--audio-track", "de", "--subtitle-track", "off")
    assert [(each["number"], each["chapters"]) for each in found["titles"]] == [(1, 3), (3, 2)]
    assert [each["language"] for each in found["tracks"]] == ["ger"]
    assert [each["language"] for each in upreel_json("inspect", disc, "--audio-track", 1)["tracks"]] == [
        "eng",
        "fre",
    ]
    assert "choose from 1 (eng), 2 (ger)" in refusal("inspect", disc, "--audio-track", "es")
    assert "no title 9" in refusal("restore", disc, "--disc-title", 9)
    by_chapter = ("--disc-title", 1, "--split", "chapters", "--title", "Vows")
    upreel("restore", disc, "-o", tmp_path / "out", *SMALL, *by_chapter)
    parts = sorted((tmp_path / "out").iterdir())
    assert parts[1].name == "Vows - 02.mkv"
    with av.open(parts[1]) as part:
        assert part.metadata["title"] == "Vows"  # and not "Chapter 2"
    assert [read_numbers(part) for part in parts] == [[*range(10)], [*range(10, 20)], [*range(20, 40)]]


def test_a_damaged_title_costs_only_itself(disc, tmp_path):
    (disc / "VTS_01_1.VOB").unlink()
    (disc / "VTS_02_0.IFO").write_bytes(bytes(2048))
    result = upreel("restore", disc, "-o", tmp_path / "out", *SMALL, status=1)
    assert "title 1: its VOB files are missing" in result.stderr
    assert read_numbers(tmp_path / "out" / "Wedding - title 3.mkv") == list(range(100, 120))


def test_a_scrambled_disc_is_refused_with_the_cause(disc):
    sectors = np.fromfile(disc / "VTS_01_1.VOB", np.uint8).reshape(-1, 2048)
    sectors[sectors[:, 17] == 0xE0, 20] |= 0x10
    sectors.tofile(disc / "VTS_01_1.VOB")
    assert "scrambled" in refusal("restore", disc, *SMALL, "--disc-title", "main")


def test_a_disc_that_is_being_copied_is_waited_for(disc, tmp_path, monkeypatch):
    def scan():
        return upreel(
            "ingest", tmp_path / "box", "-o", tmp_path / "out", "--local", "--settle", 0, *SMALL
        ).stdout

    late = (disc / "VTS_02_1.VOB").rename(tmp_path / "late")
    assert scan() == ""
    late.rename(disc / "VTS_02_1.VOB")
    assert len(scan().splitlines()) == 2
    assert files_in(tmp_path / "out") == ["Wedding - title 1.mkv", "Wedding - title 3.mkv"]
    monkeypatch.setattr(folder_scan, "_DISC_SECONDS", 0)
    assert scan() == ""


def test_a_box_goes_from_a_bucket_to_a_bucket_by_a_worker(authored, s3, redis_server, yard, monkeypatch):
    monkeypatch.setenv("FLEET_TEST_WORK", "real")
    monkeypatch.setenv("UPREEL_LEASE_SECONDS", "20")
    shutil.copytree(authored / "Wedding", yard.sources / "1999-06-12 Wedding")
    cut_in_two(write_clip(yard.sources / "whole", 0, 40), "00000.MTS", "00001.MTS", unit=6144)
    paths.copy(str(yard.sources), f"{s3}/box")
    yard.worker()
    options = (*SMALL, "--split", "0.4", "--disc-title", 3, "--report")
    ids = yard.run("submit", f"{s3}/box", "-o", f"{s3}/out", *options).stdout.split()
    assert yard.run("wait", *ids).exit_code == yard.run("verify", f"{s3}/out").exit_code == 0
    paths.copy(f"{s3}/out", str(yard.outputs))
    assert {file.name: read_numbers(file) for file in yard.outputs.glob("*.mkv")} == {
        "00000 - 01.mkv": [*range(10)],
        "00000 - 02.mkv": [*range(10, 40)],
        "1999-06-12 Wedding - title 3 - 01.mkv": [*range(100, 110)],
        "1999-06-12 Wedding - title 3 - 02.mkv": [*range(110, 120)],
    }
    with av.open(yard.outputs / "1999-06-12 Wedding - title 3 - 02.mkv") as part:
        assert part.metadata["creation_time"].startswith("1999-06-12")


def test_a_title_is_previewed_and_made_again_by_itself(disc, tmp_path):
    upreel("preview", disc, "-o", tmp_path, *SMALL, "--disc-title", 3)
    assert list(tmp_path.glob("*.preview.png"))
    _, job = upreel_json("restore", disc, "-o", tmp_path / "out", *SMALL)
    upreel("redo", job["id"], "--duration", 0.2)
    assert read_numbers(job["output"]) == list(range(100, 105))
