"""The training command, on a few scenes made from generated material."""

import json
import os
import pickle
import shutil
from pathlib import Path

import pytest
import torch
from click.testing import CliRunner
from safetensors.torch import load_file

from tests.toy_engines import footage, run_tiled
from training.__main__ import RECIPES, main
from training.train import Run
from upreel.engines.loader import load_engine
from upreel.frames import Size
from upreel.imaging.resample import resize
from upreel.models.catalog import LITE

STEPS = 6


@pytest.fixture(scope="module", autouse=True)
def small_batches():
    with pytest.MonkeyPatch.context() as patch:
        for name, recipe in RECIPES.items():
            patch.setitem(
                RECIPES,
                name,
                recipe._replace(
                    lessons=(recipe.lessons[0]._replace(patches=2),),
                    steps_per_scene=3,
                ),
            )
        yield


def invoke(material, folder, *options):
    arguments = material, "-o", folder, "--scenes", 1, "--steps", STEPS, "--device", "cpu", *options
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def train(*arguments):
    result = invoke(*arguments)
    assert result.exit_code == 0, result.stderr
    return Path(result.stdout.strip())


def refusal(*arguments):
    result = invoke(*arguments)
    assert result.exit_code == 1
    return result.stderr.splitlines()[-1]


def same_weights(one, other):
    one, other = load_file(one), load_file(other)
    return all(torch.equal(one[name], other[name]) for name in one)


@pytest.fixture(scope="module")
def finished(material, tmp_path_factory):
    """The folder of a run of lite and a run of dust."""
    folder = tmp_path_factory.mktemp("run")
    train(material, folder)
    train(material, folder, "--network", "dust")
    return folder


def test_its_checkpoint_is_a_model(finished):
    engine = load_engine(str(finished / "lite.safetensors")).engine
    engine.place(torch.device("cpu"))
    frames = footage(2, Size(24, 16))[:, [0, 0, 0]]
    assert 0 < (run_tiled(engine, frames) - resize(frames, Size(48, 32))).abs().mean() < 0.05


@pytest.mark.parametrize("name", ["lite", "dust"])
def test_a_resumed_run_equals_an_unbroken_one(name, finished, material, tmp_path, monkeypatch):
    learn, steps_begun = Run.learn, []

    def learn_until_interrupted(run, pool):
        steps_begun.append(run.step)
        if len(steps_begun) == 5:
            raise KeyboardInterrupt
        learn(run, pool)

    monkeypatch.setattr(Run, "learn", learn_until_interrupted)
    monkeypatch.setattr("training.train._STEPS_BETWEEN_SAVES", 3)
    refusal(material, tmp_path, "--network", name)
    assert not same_weights(tmp_path / f"{name}.safetensors", finished / f"{name}.safetensors")
    assert same_weights(train(material, tmp_path, "--network", name), finished / f"{name}.safetensors")
    assert steps_begun == [0, 1, 2, 3, 4, 3, 4, 5]


def test_another_seed_gives_other_weights(finished, material, tmp_path):
    checkpoint = train(material, tmp_path, "--network", "dust", "--seed", 1)
    assert not same_weights(checkpoint, finished / "dust.safetensors")


def test_fine_starts_from_lite(finished, material):
    options = "--size", "fine", "--start-from", LITE.files[0], "--learning-rate", 0, "--steps", 1
    inherited = load_file(LITE.files[0])["luma.layers.0.bias"]
    trained = load_file(train(material, finished, *options))["luma.layers.0.bias"]
    assert len(trained) == 2 * len(inherited)
    assert torch.equal(trained[: len(inherited)], inherited)


@pytest.mark.parametrize("name", ["lite", "dust"])
def test_evaluating_a_checkpoint_gives_the_report_of_its_run(name, finished, material, tmp_path):
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.pt"))
    run = invoke(material, tmp_path, "--network", name, "--learning-rate", 0.3)
    report = invoke(material, finished, "--network", name, "--evaluate", run.stdout.strip()).stdout
    assert any(float(gain) for gain in report.splitlines()[1].split()[1:])
    assert run.stderr.endswith(f"Step {STEPS} of {STEPS}\n{report}")


@pytest.mark.parametrize("flag", ["--start-from", "--evaluate"])
@pytest.mark.parametrize(("name", "other"), [("lite", "dust"), ("dust", "lite")])
def test_another_networks_checkpoint_is_refused(flag, name, other, finished, material, tmp_path):
    options = "--network", name, flag, finished / f"{other}.safetensors"
    assert f"does not fit {name}" in refusal(material, tmp_path, *options)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("notes.txt", "found no pictures"), ("torn.png", "as a picture"), ("torn.mkv", "as a video")],
)
def test_unusable_material_is_refused_in_one_line(tmp_path, name, cause):
    (tmp_path / name).write_text("not what it seems")
    assert cause in refusal(tmp_path / name, tmp_path / "run")


def test_a_folder_that_holds_another_run_is_refused(finished, material):
    assert "another seed" in refusal(material, finished, "--seed", 4)


def test_a_folder_of_an_earlier_release_is_refused_and_left_as_it_was(material, tmp_path):
    record = json.dumps({"material": [str(material.resolve())], "seed": 0})
    (tmp_path / "recipe.json").write_text(record)
    (tmp_path / "lite.pt").touch()
    assert "--start-from" in refusal(material, tmp_path)
    assert (tmp_path / "recipe.json").read_text() == record


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_can_be_sent_to_a_worker_that_is_spawned(name):
    assert pickle.loads(pickle.dumps(RECIPES[name])).errors is RECIPES[name].errors


@pytest.mark.skipif(os.name == "nt", reason="Wine 8 aborts when a worker asks for its parent")
def test_scenes_are_the_same_whoever_makes_them(finished, material, tmp_path):
    checkpoint = train(material, tmp_path, "--network", "dust", "--workers", 1)
    assert same_weights(checkpoint, finished / "dust.safetensors")
