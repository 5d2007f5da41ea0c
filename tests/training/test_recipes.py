"""What every recipe must do, and the parts of the built-in models' recipe."""

from functools import cache
from random import Random
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file
from torch.nn.functional import pixel_shuffle, pixel_unshuffle

from tests.toy_engines import footage, run_tiled
from training.__main__ import RECIPES
from training.chance import seeded
from training.evaluate import evaluate
from training.material import gather
from training.optics import gaussian
from training.pool import Pool, Scenes, stacked
from training.recipes import Errors, Lesson, Scene
from training.recipes.restorer.branches import add_branches
from training.recipes.restorer.losses import grid_share, log_error, spectral_distance
from training.train import Run, plain_weights
from upreel.engines.restorer.conditioning import Hints
from upreel.engines.restorer.engine import Restorer
from upreel.engines.restorer.enlargement import corrected, ideal_correction
from upreel.engines.restorer.loading import load_network
from upreel.engines.restorer.network import Network, Shape
from upreel.frames import FrameFormat, Size
from upreel.imaging.convert import converted, rgb_clip
from upreel.imaging.resample import resize
from upreel.models.catalog import LITE

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def few_scenes(material):
    """A recipe made small, one of its lessons, and a pool of scenes that never change."""
    sources = gather([material])["training"]

    @cache
    def of(name, at=-1):
        lesson = RECIPES[name].lessons[at]._replace(scale=RECIPES[name].lessons[0].scale, patches=2)
        recipe = RECIPES[name]._replace(lessons=(lesson,), scenes=2, steps_per_scene=100, steps=20)
        pool = Pool(Scenes(recipe, sources, "few"), 0)
        return recipe, lesson, pool, pool.at(0, lesson.scale)

    return of


def whole(scenes, device=CPU):
    return stacked([scene.examples for scene in scenes], device)


@pytest.mark.parametrize("name", ["lite", "estimator", "dust"])
def test_training_lowers_the_loss_and_raises_the_gain(name, few_scenes, monkeypatch):
    monkeypatch.setattr("training.train._WARM_UP_STEPS", 3)
    recipe, lesson, pool, scenes = few_scenes(name, 0)
    torch.manual_seed(0)
    run = Run(recipe, recipe.start(None), CPU)

    @torch.no_grad()
    def loss_and_gain():
        seeded("the same errors in the hints")
        loss = lesson.loss(run.network, whole(scenes))
        return loss.item(), sum(evaluate(recipe, run.network, scenes, CPU)["all"].values())

    loss, gain = loss_and_gain()
    for _ in range(recipe.steps):
        run.learn(pool)
    later_loss, later_gain = loss_and_gain()
    assert later_loss < loss - 0.01
    assert later_gain > gain + 0.05


@pytest.mark.parametrize("name", ["lite", "estimator", "dust"])
def test_a_step_runs_on_another_device(name, few_scenes):
    recipe, lesson, _, scenes = few_scenes(name)
    network, device = recipe.start(None).to("meta"), torch.device("meta")
    lesson.loss(network, whole(scenes, device)).backward()
    assert next(network.parameters()).grad.device == device


@pytest.mark.parametrize("name", ["lite", "estimator", "drawing", "dust"])
def test_a_step_in_bfloat16_changes_the_weights(name, few_scenes):
    recipe, _, pool, _ = few_scenes(name)
    run = Run(recipe, recipe.start(None), CPU, bfloat16=True)
    before = torch.nn.utils.parameters_to_vector(run.network.parameters())
    run.learn(pool)
    assert 0 < (torch.nn.utils.parameters_to_vector(run.network.parameters()) - before).abs().max() < 0.1


def test_new_scenes_replace_the_oldest_of_their_scale_wherever_a_run_resumes():
    def numbered(rng, material, scale):
        return Scene((), {"scale": torch.tensor([scale]), "name": torch.tensor([rng.randrange(2000)])})

    lessons = (Lesson(2, None, 1), Lesson(2, None, 1), Lesson(4, None, 1))
    scenes = Scenes(
        RECIPES["dust"]._replace(lessons=lessons, scene=numbered, scenes=6, steps_per_scene=2), None, ""
    )

    def held(pool, step, scale):
        return [(each["scale"].item(), each["name"].item()) for _, each, _ in pool.at(step, scale)]

    first, later = held(pool := Pool(scenes, 0), 0, 2), held(pool, 6, 2)
    assert later[:2] == first[2:] and len({*first, *later}) == 6 and {scale for scale, _ in later} == {2}
    assert [held(Pool(scenes, 6), 6, scale) for scale in (2, 4)] == [later, held(pool, 6, 4)]


def test_a_step_changes_only_the_weights_of_its_scenes_variant(few_scenes):
    recipe, _, _, scenes = few_scenes("lite", 0)

    def scene(fields, drawn):
        hints = torch.tensor([Hints(fields=fields, drawn=drawn)] * 2).float()
        return Scene((), scenes[0].examples | {"hints": hints}, (fields, drawn))

    run = Run(recipe, recipe.start(load_file(LITE.files[0])), CPU)
    changes, moved = run.network.luma.layers[2].changes, set()
    for _ in range(6):
        before = {name: each.clone() for name, each in changes.items()}
        run.learn(SimpleNamespace(at=lambda step, scale: [scene(True, False), scene(False, True)]))
        moved.add(tuple(name for name, each in changes.items() if not torch.equal(each, before[name])))
    assert moved == {("fields",), ("drawn",)}


def test_a_step_for_texture_leaves_the_faithful_weights_alone(few_scenes):
    recipe, _, pool, _ = few_scenes("lite")
    run = Run(recipe, recipe.start(load_file(LITE.files[0])), CPU)
    before = {name: each.clone() for name, each in plain_weights(run.network).items()}
    run.learn(pool)
    moved = [name for name, each in plain_weights(run.network).items() if not torch.equal(each, before[name])]
    assert moved and all(name.endswith("changes.detail") for name in moved)


def test_the_report_gives_mean_gains_by_label():
    def scene(labels, before, after):
        return Scene(
            labels, {"before": torch.tensor([before - 1 / 12]), "after": torch.tensor([after - 1 / 12])}
        )

    held_out = [scene(["scan", "dirt"], 100, 1), scene(["scan"], 1, 10)]
    recipe = RECIPES["dust"]._replace(errors=lambda network, batch: {"luma": Errors(**batch)})
    gains = {label: row["luma"] for label, row in evaluate(recipe, None, held_out, CPU).items()}
    assert gains == pytest.approx({"all": 5, "harm": -5, "dirt": 20})


def test_a_patch_is_the_same_square_of_pictures_of_any_resolution():
    fine = torch.arange(3.0 * 32 * 32).view(3, 1, 32, 32)
    scene = Scene((), {"fine": fine, "coarse": fine[..., ::4, ::4], "hints": torch.ones(3, 5)})
    patches = [scene.patch(Random(seed), 3, frames=2) for seed in range(8)]
    for patch in patches:
        assert [part.shape for part in patch.values()] == [(2, 1, 12, 12), (2, 1, 3, 3), (2, 5)]
        assert torch.equal(patch["fine"][..., ::4, ::4], patch["coarse"])
    assert len({patch["coarse"].sum().item() for patch in patches}) > 4


def test_a_pattern_that_repeats_in_every_cell_is_told_from_texture():
    texture = torch.randn(1, 16, 24, 24, generator=torch.Generator().manual_seed(0)) * 4
    assert grid_share(texture) < 0.05 < 0.5 < grid_share(texture[..., :1, :1].expand_as(texture))


def test_texture_of_the_right_strength_costs_less_than_wax_or_than_too_much():
    torch.manual_seed(0)
    truth, other = torch.randn(2, 1, 1, 128, 128) * 4
    wax, right, harsh = (spectral_distance(other * gain, truth, torch.zeros(1, 2)) for gain in (0, 1, 6))
    assert right < 0.6 * min(harsh, wax)


def test_texture_that_is_finer_than_the_source_holds_is_not_asked_for():
    truth = torch.randn(1, 1, 128, 128, generator=torch.Generator().manual_seed(0)) * 4
    coarse, blurs = gaussian(truth, 0.6, 0.6), torch.full((1, 2), 2.0)
    lacking_fine, lacking_coarse = (
        spectral_distance(each, truth, blurs) for each in (coarse, truth - coarse)
    )
    assert lacking_fine < 0.2 * lacking_coarse


@pytest.mark.parametrize("name", ["lite", "fine"])
def test_a_run_that_starts_from_lite_does_the_same_at_first(name):
    start = load_file(LITE.files[0])
    frames, plain = footage(3, Size(32, 24)), resize(footage(3, Size(32, 24)), Size(64, 48))
    before, after = (
        run_tiled(Restorer(name, load_network(weights)), frames) - plain
        for weights in (start, plain_weights(RECIPES[name].start(start)))
    )
    # The added layers lose the last row and column of cells.
    assert (after - before)[..., :-4, :-4].abs().mean() <= 0.02 * before.abs().mean()


def test_harm_to_colour_costs_more_than_as_much_gain_earns():
    one = torch.ones(1)
    better, plain, worse = (
        log_error(Errors(one, one), Errors(16 * one, error * one), one) for error in (8, 16, 32)
    )
    assert worse - plain > 5 * (plain - better) > 0


@pytest.mark.parametrize("scale", [1, 2, 4])
def test_the_ideal_correction_gives_the_truth_also_for_a_field_that_is_read_a_row_lower(scale):
    source, truth = (
        converted(rgb_clip(footage(2, size), 0), FrameFormat(size))
        for size in (Size(16, 12), Size(16, 12).times(scale))
    )
    row_shift = torch.tensor([0.0, 1])
    made = corrected(source, torch.cat(ideal_correction(source, truth, row_shift), 1), row_shift)
    torch.testing.assert_close(made.planes[0][:, scale:], truth.planes[0][:, scale:])
    for plane, true in zip(made.planes[1:], truth.planes[1:], strict=True):
        assert (plane - true).std((1, 2)).max() < 1e-3  # A frame keeps its own mean colour.


@pytest.mark.parametrize("scale", [2, 4])
def test_folded_branches_treat_every_pixel_of_a_cell_alike(scale):
    torch.manual_seed(0)
    network = Network(Shape(luma_layers=2))
    for parameter in network.parameters():
        parameter.detach().zero_()
    add_branches(network)
    for layer in (*network.luma.layers, *network.luma.heads.values()):
        layer.parametrizations.weight[0].weight.detach().normal_(std=0.1)
    luma = load_network(plain_weights(network)).luma
    pixels = torch.randn(1, luma.layers[0].in_channels // 4, 16, 16)
    still, moved = (
        pixel_shuffle(luma.heads[f"by{scale}"](luma.layers[0](pixel_unshuffle(each, 2)).relu()), 2 * scale)
        for each in (pixels, pixels.roll((1, 1), (2, 3)))
    )
    inside = (..., slice(4 * scale, -4 * scale), slice(4 * scale, -4 * scale))
    assert still.std() > 0.1
    torch.testing.assert_close(moved[inside], still.roll((scale, scale), (2, 3))[inside])
