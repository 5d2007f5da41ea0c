"""Whole jobs with a prompt for each shot."""

from contextlib import closing

import av
import numpy as np
import pytest

from tests.commands import upreel
from tests.fleet.yard import Yard
from tests.videos import make_video, read_planes, read_times
from upreel.errors import OptionError
from upreel.jobs.intake.folder_options import read_options_file


@pytest.fixture
def source(tmp_path):
    return make_video(tmp_path / "old.mkv", 14, (32, 24), cuts=[7], codec="ffv1")


def flags(model, prompts, text):
    prompts.write_text(text)
    options = model[1] | {"prompts": prompts, "steps": 4, "guidance": 1}
    typed = (f"--model-option={key}={value}" for key, value in options.items())
    return ["--model", model[0], *typed, "--codec", "ffv1", "--scale", "1"]


def same_frames(one, other):
    pairs = zip(read_planes(one), read_planes(other), strict=True)
    return [all(map(np.array_equal, *pair)) for pair in pairs]


def test_a_line_changes_its_own_shot_only_and_segments_change_nothing(tiny, source, tmp_path):
    first, second, prompts = tmp_path / "first.mkv", tmp_path / "second.mkv", tmp_path / "shots.txt"
    assert "Shot 2 0:00:00.28 to 0:00:00.56" in " ".join(upreel("inspect", source).stdout.split())
    upreel("restore", source, "-o", first, *flags(tiny[1], prompts, "a cat\na dog"))
    changed = flags(tiny[1], prompts, "a cat\nrain on a window\nspare")
    said = upreel("restore", source, "-o", second, *changed, "--segment-seconds", 0.12).stderr
    assert same_frames(first, second) == [True] * 7 + [False] * 7
    assert "there are 3 prompts, and the shots number 2" in said
    assert read_times(first) == read_times(source)
    with av.open(first) as output:
        assert "invents detail" in output.metadata["UPREEL_INVENTED_DETAIL"]
        assert str(tmp_path.parent) not in output.metadata["UPREEL_OPTIONS"]


@pytest.mark.soak
@pytest.mark.usefixtures("redis_server")
def test_a_worker_gets_the_prompts_through_the_store(tiny, source, tmp_path, monkeypatch):
    monkeypatch.setenv("FLEET_TEST_FOLDER", str(tmp_path))
    monkeypatch.setenv("FLEET_TEST_WORK", "real")
    monkeypatch.setenv("UPREEL_LEASE_SECONDS", "60")
    model, local, remote = flags(tiny[2], tmp_path / "shots.txt", "a cat\na dog"), "local.mkv", "remote.mkv"
    with closing(Yard(tmp_path)) as yard:
        assert yard.run("restore", source, "-o", tmp_path / local, *model).exit_code == 0
        submitted = yard.run("submit", source, "-o", tmp_path / remote, *model, "--segment-seconds", "0.2")
        (tmp_path / "shots.txt").unlink()
        yard.worker()
        job = yard.ended(yard.fleet.record.get(submitted.stdout.strip()))
    assert (job.state, job.error) == ("done", None)
    assert all(same_frames(tmp_path / local, tmp_path / remote))


def test_a_drop_folders_own_options_cannot_name_a_file(tmp_path):
    (tmp_path / "upreel.toml").write_text('model = "osediff"\nmodel-option = ["prompts=shots.txt"]')
    with pytest.raises(OptionError, match="prompts: a path may not be set here"):
        read_options_file([str(tmp_path / "upreel.toml")], ())
