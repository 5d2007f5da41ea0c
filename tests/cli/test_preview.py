import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.browser import HOSTILE_NAME
from tests.commands import QUICK, files_in, refusal, upreel, upreel_json, words_of
from tests.videos import luma_of, make_video, number_of, picture, read_planes, write_video
from upreel.options import Options
from upreel.pipeline.pipeline import Pipeline
from upreel.service.preview.moments import choose_moments


def test_the_command_shown_does_what_was_previewed(tmp_path):
    source = make_video(tmp_path / f"{HOSTILE_NAME}.mkv", 3)
    made = upreel_json("preview", source, "-o", tmp_path / "look", *QUICK, "--fit", "300x300:pad", "--sdr")
    upreel(*words_of(made["models"][0]["command"])[1:])
    assert read_planes(source.with_suffix(".upreel.mkv"))[0][0].shape == (300, 300)


def test_a_lossless_rgb_output_is_previewed_in_its_own_colours(tmp_path):
    (tmp_path / "reel").mkdir()
    for number in range(2):
        Image.new("RGB", (64, 48), (200, 90, 30)).save(tmp_path / "reel" / f"{number}.png")
    made = upreel_json("preview", tmp_path / "reel", "-o", tmp_path, *QUICK)
    sheet = Image.open(made["sheet"])
    assert sheet.getpixel((sheet.width - 200, 180)) == (200, 90, 30)


def test_a_shorter_search_still_gives_the_whole_files_time_and_command(tmp_path):
    source = make_video(tmp_path / "a.mkv", 50, rate=25)
    made = upreel_json("preview", source, "-o", tmp_path, *QUICK, "--start", "1", "--duration", "0.2")
    (model,) = made["models"]
    assert round(model["seconds"] * model["frames_per_second"]) == 50
    assert "--start" not in model["command"] and "--duration" not in model["command"]


def test_moments_come_from_different_shots_and_are_never_black(tmp_path):
    black = np.full_like(picture(0), 16)
    pictures = [black] * 60 + [picture(number, shot=number // 20) for number in range(60)]
    source = write_video(tmp_path / "in.mkv", pictures)
    plan = Pipeline().plan(source, Options(model="nearest", container="mkv"), lambda frames: None)
    shots = [{frame // 20 for frame in moment.frames} for moment in choose_moments(source, plan)]
    assert shots == [{3}, {4}, {5}]


@pytest.mark.parametrize("command", [["restore"], ["submit"], ["ingest", "--settle", "0"]])
def test_a_dry_run_tells_all_and_does_nothing(tmp_path, command):
    make_video(tmp_path / "in" / "a.mkv", 40)
    (tmp_path / "in" / "bad.mkv").write_text("hello")
    (row,) = upreel_json(*command, tmp_path / "in", "-o", tmp_path / "out", *QUICK, "--dry-run", status=1)
    assert (row["action"], row["width"], row["height"], row["frames"]) == ("start", 192, 128, 40)
    assert row["seconds"] > 0
    assert (files_in(tmp_path), upreel_json("status")) == (["in/a.mkv", "in/bad.mkv"], [])


def test_a_folder_of_videos_is_refused(tmp_path):
    make_video(tmp_path / "a.mkv", 2)
    assert "name one of them" in refusal("preview", tmp_path)


def test_a_file_that_was_cut_short_is_estimated_by_what_it_holds(tmp_path):
    source = make_video(tmp_path / "a.mkv", 600, rate=5)
    source.write_bytes(source.read_bytes()[: source.stat().st_size // 10])
    (row,) = upreel_json("restore", source, *QUICK, "--dry-run")
    assert 30 < row["frames"] < 70


def pictures_in(page):
    """The numbers of the frames that each choice shows at each moment, and the widths of its pictures."""
    content = json.loads(re.search(r'id="preview">(.*)</script>', Path(page).read_text())[1])
    firsts = {model["name"]: [loop[0] for loop in model["loops"]] for model in content["models"]}
    return {
        name: [(number_of(luma), luma.shape[1]) for luma in map(luma_of, urls)]
        for name, urls in firsts.items()
    }


def test_varied_options_are_shown_at_the_same_named_moments(tmp_path):
    source = write_video(tmp_path / "a.mkv", [picture(number // 2) for number in range(80)])
    varied = ("--vary", "scale=1,2", "--vary", "fps=25;12.5", "--at", "0:02,0.4")
    made = upreel_json("preview", source, "-o", tmp_path, *QUICK, *varied)
    assert pictures_in(made["page"]) == {
        f"scale {scale}, fps {fps}": [(5, 96 * scale), (25, 96 * scale)]
        for scale in (1, 2)
        for fps in (25, 12.5)
    }
    assert (
        made["models"][-1]["command"].count("--scale 2") == 1 and "--end" not in made["models"][-1]["command"]
    )


@pytest.mark.parametrize(
    ("flags", "status", "said"),
    [
        (["--vary", "denoize=0,1"], 2, "did you mean denoise?"),
        (["--vary", "denoise=0,7"], 2, "from 0 to 1"),
        (["--vary", "denoise"], 2, "write it as"),
        (["--vary", "sdr=yes,maybe"], 2, "maybe"),
        (["--vary", "crf=1,2", "--crf", 3], 2, "both given and varied"),
        (["--vary", "crf=1,2,3,4", "--vary", "scale=1,2,3,4"], 2, "16 combinations"),
        (["--at", "soon"], 2, "write times"),
        (["--at", "5"], 1, "ends at 0:00:00.1"),
    ],
)
def test_a_mistake_in_what_is_varied_is_named(tmp_path, flags, status, said):
    source = make_video(tmp_path / "a.mkv", 2)
    assert said in upreel("preview", source, "--model", "nearest", *flags, status=status).stderr
