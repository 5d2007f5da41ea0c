"""The command that Tune shows and its button, and the estimate of what they make."""

import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.commands import upreel, words_of
from tests.tapes import snow, write_capture, write_clip
from tests.videos import make_video
from upreel.cli import main
from upreel.errors import UpreelError
from upreel.service.dashboard.costs import _sample
from upreel.service.dashboard.folders import Folders
from upreel.service.dashboard.order import Order
from upreel.service.dashboard.words import without_flags
from upreel.service.resources import open_fleet
from upreel.states import JOB_STATES

VIDEOS = [
    "a/x.mkv",
    "a/x.mp4",
    "a/1994/xmas.mp4",
    "a/1995/xmas.mp4",
    "a/1995/-it's $5.avi",
    "b/x.mkv",
    "b/1994/y.mov",
]
CHOICES = [*VIDEOS, "a", "b", "a/1994", "a/1995", "a/empty", "b/1994", "b/card", "b/reel"]
SETTINGS = {
    "preset": ["vhs", "home", "share", "master", "mine"],
    "suggest": [True],
    "denoise": ["0.5", "auto"],
    "repair": ["off", "auto,shake"],
    "fit": ["640x480:pad"],
    "container": ["mkv", "mp4"],
    "split": ["off", "events", "1,2"],
    "title": ["-Our 'best' $HOME"],
    "audio_offset": ["-0.5"],
    "also": [["share"]],
    "report": [True, False],
}


def test_the_command_makes_the_same_jobs_as_the_button(tmp_path, home, redis_server):
    def jobs_of(act):
        act()
        jobs = open_fleet().record.in_state(*JOB_STATES)
        if jobs:
            upreel("cancel", *(job.id for job in jobs))
            upreel("forget", *(job.id for job in jobs))
        return sorted((job.source, job.writes, job.options.model_dump_json(), job.overwrite) for job in jobs)

    def run(command):
        for line in command.splitlines():
            CliRunner().invoke(main, words_of(line)[1:], catch_exceptions=False)

    clip = make_video(tmp_path / "clip.mkv", 1)
    for name in VIDEOS:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(clip, tmp_path / name)
    for name in ("a/empty", "b/reel"):
        (tmp_path / name).mkdir()
    for number in range(2):
        write_clip(tmp_path / f"b/card/AVCHD/BDMV/STREAM/0000{number}.MTS", 0, 3, "2011 05 21 09 30 15")
        Image.new("RGB", (32, 32)).save(tmp_path / f"b/reel/{number}.png")
    (tmp_path / "a/1995/upreel.toml").write_text('codec = "hevc"')
    (tmp_path / "a/x.mkv.upreel.toml").write_text("[[part]]\nstart = 0\ndate = 1994")
    (home / "presets.toml").write_text("[mine]\nheight = 720\ncrf = 30")
    compared = []

    @settings(max_examples=60)
    @given(
        st.lists(st.sampled_from(CHOICES), min_size=1, max_size=4, unique=True),
        st.fixed_dictionaries({}, optional={name: st.sampled_from(each) for name, each in SETTINGS.items()}),
        st.sampled_from([None, "out", "a/1994/out"]),
        st.booleans(),
    )
    def agree(chosen, options, output, overwrite):
        folders = Folders([str(tmp_path / "a"), str(tmp_path / "b")], output and str(tmp_path / output))
        try:
            order = Order(
                folders, [str(tmp_path / each) for each in chosen], options, local=False, overwrite=overwrite
            )
        except UpreelError:
            return
        command = order.proposal().command
        compared.extend(by_button := jobs_of(order.submit))
        assert jobs_of(lambda: run(command)) == by_button

    agree()
    assert len(compared) > 60


@pytest.mark.parametrize("quality", [{"crf": 15}, {"crf": 35}, {"codec": "ffv1"}])
def test_a_mixed_folders_size_is_estimated_within_a_half(site, folder, quality):
    write_capture(folder / "noisy.mkv", snow(60))
    make_video(folder / "long.mkv", 300, audio=True)
    request = {"paths": [str(folder)], "options": {"model": "nearest", "scale": 1, **quality}}
    cost = site.call("POST", "/estimate", **request)
    made = upreel(*words_of(site.call("POST", "/command", **request)["command"])[1:]).stdout.splitlines()
    assert cost["output_bytes"] == pytest.approx(sum(Path(each).stat().st_size for each in made), rel=0.33)


@given(st.lists(st.floats(1, 1e9), min_size=1, max_size=50))
def test_a_sample_stands_for_the_whole_weight(weights):
    counts = _sample(dict.fromkeys(range(len(weights)), 1), dict(enumerate(weights)), 6)
    assert len(counts) <= 6
    assert sum(count * weights[item] for item, count in counts.items()) == pytest.approx(sum(weights))


@pytest.mark.parametrize(
    ("message", "plainly"),
    [
        (
            "a --crop.mkv: exists already; give --overwrite, or choose another with -o",
            "a --crop.mkv: exists already; choose Replace",
        ),
        ("it has no shape; give --aspect 4:3 or 16:9", "it has no shape; set “Aspect” to 4:3 or 16:9"),
        ("choose MP4, or give --no-phone", "choose MP4, or turn off “Phone”"),
        ("bit-depth '9': choose 8 or 10", "Bit depth '9': choose 8 or 10"),
    ],
)
def test_a_message_names_fields_in_place_of_flags(message, plainly):
    assert without_flags(message) == plainly
