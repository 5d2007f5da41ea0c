"""The training command, on a few scenes made from generated material."""

from random import Random

import pytest
import torch
from click.testing import CliRunner
from PIL import Image
from safetensors.torch import load_file
from torch.nn.functional import pixel_shuffle, pixel_unshuffle

from tests.toy_engines import footage, run_tiled
from tests.videos import make_video
from training import __main__ as command
from training.branches import add_branches, folded_weights
from training.damage import damage
from training.examples import Batch, Examples
from training.material import SCENE_FRAMES, gather
from training.optics import blur_widths, gaussian
from training.run import Run, _loss
from training.starting import fresh_network, from_first_design, grown
from upreel.engines.builtin.engine import BuiltInEngine, load_network
from upreel.engines.builtin.enlargement import corrected, ideal_correction
from upreel.engines.builtin.network import Network, Shape
from upreel.engines.loader import load_engine
from upreel.frames import FrameFormat, Size
from upreel.imaging.convert import converted, rgb_clip, to_clip
from upreel.imaging.resample import resize
from upreel.models.catalog import LITE, LITE_1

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
    frames = footage(2, Size(24, 16))[:, [0, 0, 0]]
    assert 0 < (run_tiled(engine, frames) - resize(frames, Size(48, 32))).abs().mean() < 0.05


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


@pytest.mark.parametrize("size", command.SHAPES)
def test_a_run_that_starts_from_a_smaller_network_does_much_the_same_at_first(size):
    start = load_file(LITE.files[0])
    frames, plain = footage(3, Size(32, 24)), resize(footage(3, Size(32, 24)), Size(64, 48))
    before, after = (
        run_tiled(BuiltInEngine(size, network), frames) - plain
        for network in (load_network(start), grown(start, command.SHAPES[size]).requires_grad_(False))
    )
    assert (after - before).abs().mean() <= (1e-3 if size == "lite" else 0.4) * before.abs().mean()


def test_a_run_can_start_from_the_first_releases_weights():
    frames = footage(5, Size(32, 24))[:, [0, 0, 0]]
    plain = resize(frames, Size(64, 48))
    inherited = BuiltInEngine("lite", grown(from_first_design(load_file(LITE_1.files[0])), Shape()))
    first, second = (
        (run_tiled(each, frames) - plain).mean(1) for each in (load_engine("lite@1").engine, inherited)
    )
    assert torch.corrcoef(torch.stack([first.flatten(), second.flatten()]))[0, 1] > 0.6


def test_learning_lowers_the_error(checkpoint, run_folder):
    torch.manual_seed(0)
    run, examples = Run(fresh_network(Shape()), 0, CPU), Examples.load(run_folder / "training-x2")
    assert run.validate(examples)["x2"] == pytest.approx(0, abs=1e-4)
    for _ in range(70):
        run.learn(examples, 0, 6e-3)
    assert run.validate(examples)["x2"] > 0.05


def test_harm_to_colour_costs_more_than_as_much_gain_earns():
    batch = Batch(None, None, {2: torch.full((1, 24, 2, 2), 4.0)}, torch.zeros(1))
    better, plain, worse = (
        _loss({2: [torch.ones(1), torch.tensor([error])]}, batch) for error in (8, 16, 32)
    )
    assert worse - plain > 5 * (plain - better) > 0


@pytest.mark.parametrize("scale", [1, 2, 4])
def test_the_ideal_correction_gives_the_truth(scale):
    source, truth = (
        converted(rgb_clip(footage(2, size), 0), FrameFormat(size))
        for size in (Size(16, 12), Size(16, 12).times(scale))
    )
    torch.testing.assert_close(corrected(source, ideal_correction(source, truth)).planes, truth.planes)


@pytest.mark.parametrize("scale", [2, 4])
def test_folded_branches_treat_every_pixel_of_a_cell_alike(scale):
    torch.manual_seed(0)
    network = Network(Shape(luma_layers=2))
    for parameter in network.parameters():
        parameter.detach().zero_()
    add_branches(network)
    for layer in (*network.luma.layers, *network.luma.heads.values()):
        layer.parametrizations.weight[0].weight.detach().normal_(std=0.1)
    luma = load_network(folded_weights(network)).luma
    pixels = torch.randn(1, 8, 16, 16)
    still, moved = (
        pixel_shuffle(luma.heads[f"by{scale}"](luma.layers[0](pixel_unshuffle(each, 2)).relu()), 2 * scale)
        for each in (pixels, pixels.roll((1, 1), (2, 3)))
    )
    inside = (..., slice(4 * scale, -4 * scale), slice(4 * scale, -4 * scale))
    assert still.std() > 0.1
    torch.testing.assert_close(moved[inside], still.roll((scale, scale), (2, 3))[inside])


def test_every_kind_of_damage_keeps_each_frame_in_its_place():
    smooth = gaussian(footage(SCENE_FRAMES, Size(96, 96)), 4, 4)
    truth = smooth * torch.linspace(0.3, 1, SCENE_FRAMES)[:, None, None, None]
    kinds = set()
    for seed in range(24):
        damaged = damage(Random(seed), truth, 2)
        kinds.add(damaged.kind)
        lumas = to_clip(damaged.frames, 0, damaged.truths[1].format, CPU).planes[0]
        errors = [
            (lumas - damaged.truths[1].planes[0].roll(late, 0))[1:-1].abs().mean() for late in (0, 1, -1)
        ]
        assert errors[0] < min(errors[1:])
    assert kinds == {"none", "soft", "h264", "mpeg2"}


def test_the_width_of_a_blur_is_measured_from_stripes():
    assert blur_widths(lambda pictures: gaussian(pictures, 1.5, 0.6), 96) == pytest.approx(
        (1.5, 0.6), abs=0.06
    )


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
    result = invoke(material, "-o", run_folder, "--seed", 4)
    assert result.exit_code == 1
    assert "holds another run" in result.stderr
