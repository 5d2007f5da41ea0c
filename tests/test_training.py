"""The training command, on a few scenes made from generated material."""

from random import Random

import pytest
import torch
from click.testing import CliRunner
from PIL import Image
from safetensors.torch import load_file

from tests.toy_engines import footage, run_tiled
from tests.videos import make_video
from training import __main__ as command
from training import pool
from training.branches import add_branches, folded_weights
from training.damage import damage
from training.examples import Examples
from training.material import SCENE_FRAMES, gather
from training.run import Run
from upreel.engines.lite.engine import load_network
from upreel.engines.lite.features import TO_YCBCR, fold, unfold
from upreel.engines.lite.network import LiteNetwork, Shape
from upreel.engines.loader import load_engine
from upreel.frames import Size
from upreel.imaging.convert import to_clip, to_rgb
from upreel.imaging.resample import resize
from upreel.models.catalog import LITE

CPU = torch.device("cpu")


@pytest.fixture(scope="module", autouse=True)
def small_steps():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("training.run._PATCHES_PER_STEP", 2)
        patch.setattr("training.run._PATCH_CELLS", 16)
        yield


@pytest.fixture(scope="module")
def material(tmp_path_factory):
    folder = tmp_path_factory.mktemp("material")
    for number in range(8):
        pixels = (footage(1, Size(120, 90), seed=number)[0] * 255).byte().permute(1, 2, 0)
        Image.fromarray(pixels.numpy()).save(folder / f"{number}.png")
    return folder


def invoke(*arguments):
    return CliRunner().invoke(command.main, [*map(str, arguments), "--device", "cpu"], catch_exceptions=False)


def train(material, folder, *options):
    result = invoke(material, "-o", folder, "--scenes", 2, "--steps", 6, *options)
    assert result.exit_code == 0, result.stderr
    return result.stdout.strip()


def same_weights(one, other):
    one, other = load_file(one), load_file(other)
    return all(torch.equal(one[name], other[name]) for name in one)


@pytest.fixture(scope="module")
def run_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("run")


@pytest.fixture(scope="module")
def checkpoint(material, run_folder):
    return train(material, run_folder)


def test_its_checkpoint_is_a_model(checkpoint):
    engine = load_engine(checkpoint).engine
    engine.place(CPU)
    frames = footage(2, Size(24, 16))
    assert 0 < (run_tiled(engine, frames) - resize(frames, Size(48, 32))).abs().mean() < 0.02


def test_a_run_that_is_interrupted_and_resumed_gives_the_same_weights(
    checkpoint, material, tmp_path, monkeypatch
):
    learn, steps_taken = Run.learn, []

    def learn_until_interrupted(run, *arguments):
        steps_taken.append(run.step)
        if len(steps_taken) == 5:
            raise KeyboardInterrupt
        learn(run, *arguments)

    monkeypatch.setattr(Run, "learn", learn_until_interrupted)
    monkeypatch.setattr(command, "_STEPS_BETWEEN_SAVES", 3)
    assert invoke(material, "-o", tmp_path, "--scenes", 2, "--steps", 6).exit_code != 0
    assert same_weights(train(material, tmp_path), checkpoint)
    assert steps_taken == [0, 1, 2, 3, 4, 3, 4, 5]


def test_another_seed_gives_other_weights(checkpoint, material, tmp_path):
    assert not same_weights(train(material, tmp_path, "--seed", 1), checkpoint)


def test_a_run_can_start_from_another_scale(material, tmp_path):
    trained = load_file(train(material, tmp_path, "--scale", 3, "--start-from", LITE.files[0]))
    assert load_engine(str(tmp_path / "x3.safetensors")).engine.traits.scales == (3,)
    head = "upscaler.0.weight"
    torch.testing.assert_close(trained[head], load_file(LITE.files[0])[head], atol=0.01, rtol=0)


def test_learning_lowers_the_error(checkpoint, run_folder):
    run = Run(2, 0, CPU)
    examples = Examples.load(run_folder / "training", run.network.shape.depth)
    assert run.validate(examples)["luma"] == pytest.approx(0, abs=1e-4)
    for _ in range(70):
        run.learn(examples, 0)
    assert run.validate(examples)["luma"] > 0.05


def test_training_scores_the_very_luma_that_the_engine_gives(checkpoint, run_folder):
    engine = load_engine("lite").engine
    network, scene = engine.networks()["x2"], pool.read(min((run_folder / "training").iterdir()))
    batch = Examples.load(run_folder / "training", network.shape.depth).whole(3, CPU)
    in_training = unfold(network.correct(batch.features).detail - batch.perfect.detail, 4)[0, 0]
    error = run_tiled(engine, scene.damaged)[scene.numbers[3]] - scene.truth[3]
    torch.testing.assert_close(in_training, torch.einsum("c,chw->hw", TO_YCBCR[0], error), atol=2e-3, rtol=0)


@pytest.mark.parametrize("scale", [2, 3])
def test_folded_branches_treat_every_pixel_of_a_cell_alike(scale):
    torch.manual_seed(0)
    network = LiteNetwork(Shape(scale, layers=2))
    for parameter in network.parameters():
        parameter.detach().zero_()
    add_branches(network)
    for layer in network.upscaler:
        layer.parametrizations.weight[0].weight.detach().normal_(std=0.1)
    upscaler = load_network(folded_weights(network)).upscaler
    pixels = torch.randn(1, 8, 16, 16)
    still, moved = (unfold(upscaler(fold(each)), 2 * scale) for each in (pixels, pixels.roll((1, 1), (2, 3))))
    inside = (..., slice(4 * scale, -4 * scale), slice(4 * scale, -4 * scale))
    assert still.std() > 0.1
    torch.testing.assert_close(moved[inside], still.roll((scale, scale), (2, 3))[inside])


def test_every_kind_of_damage_keeps_each_frame_in_its_place():
    truth, kinds = footage(SCENE_FRAMES, Size(96, 64)), set()
    small = resize(truth, Size(48, 32))
    truth, small = (
        frames * torch.linspace(0.3, 1, SCENE_FRAMES)[:, None, None, None] for frames in (truth, small)
    )
    for seed in range(24):
        kind, frames, format = damage(Random(seed), truth, 2)
        kinds.add(kind)
        nearest = torch.cdist(to_rgb(to_clip(frames, 0, format, CPU)).flatten(1), small.flatten(1)).argmin(1)
        assert nearest.tolist() == list(range(SCENE_FRAMES))
    assert kinds == {"clean", "noise", "h264", "mpeg2"}


def test_pictures_and_the_ends_of_videos_are_held_out(material, tmp_path):
    make_video(tmp_path / "take.mkv", 8 * SCENE_FRAMES)
    training, held_out = gather([material, tmp_path / "take.mkv"])
    assert [len(training.stills), len(held_out.stills), len(training.takes), len(held_out.takes)] == [
        7,
        1,
        7,
        1,
    ]
    assert not any(torch.equal(still, held_out.stills[0]) for still in training.stills)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("notes.txt", "found no pictures"), ("torn.png", "as a picture"), ("torn.mkv", "as a video")],
)
def test_unusable_material_is_refused_in_one_line(tmp_path, name, cause):
    (tmp_path / name).write_text("not what it seems")
    result = invoke(tmp_path / name, "-o", tmp_path / "run")
    assert result.exit_code == 1
    assert cause in result.stderr.splitlines()[-1]


def test_a_folder_that_holds_another_run_is_refused(checkpoint, material, run_folder):
    result = invoke(material, "-o", run_folder, "--scale", 4)
    assert result.exit_code == 1
    assert "holds another run" in result.stderr
