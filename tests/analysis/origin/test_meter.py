import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageFont
from safetensors.torch import load_file

from tests.reels import filmed, view
from training.recipes.drawing import DrawingNetwork
from upreel.analysis.origin.drawing import WEIGHTS, drawn_odds, gradients
from upreel.analysis.origin.meter import OriginMeter
from upreel.analysis.shot import AnalysedShot
from upreel.frames import Size

SIZE = Size(640, 480)
LUMA = view(size=SIZE, finest=0.9)
CHROMA = np.array([(LUMA - 100) / 3, view(size=SIZE, seed=1, finest=0.2) / 4 - 25])


def clues(lumas, chromas=None, **coding):
    frames, format = filmed(lumas, chromas, **coding)
    meter = (shot := AnalysedShot(format, len(frames), len(frames) / 25)).analyser(OriginMeter)
    for frame in frames:
        shot.add(frame)
    return {name for name, strength in meter.result().items() if strength > 0.5}


@pytest.mark.parametrize("coding", [{}, {"bit_depth": 10, "chroma_step": (2, 1)}])
def test_a_tape_shows_in_its_colour_and_at_its_edges(coding):
    assert clues([LUMA], [CHROMA], **coding) == {"crisp colour"}
    across, down = np.meshgrid(np.fft.rfftfreq(SIZE.width), np.fft.fftfreq(SIZE.height))
    smeared = np.fft.irfft2(np.fft.rfft2(CHROMA) * np.exp(-20 * ((6 * across) ** 2 + (3 * down) ** 2)))
    taped = LUMA.copy()
    taped[-8:] = np.roll(taped[-8:], 14, 1)
    taped[:, :8] = 0
    assert clues([taped], [smeared], **coding) == {"smeared colour", "head switching", "side bars"}


def test_toned_film_is_black_and_white():
    assert clues([LUMA], [[-LUMA / 12, LUMA / 15]]) >= {"black and white"}


def test_weave_is_told_from_a_swaying_hand_and_from_flicker():
    random = np.random.default_rng(0).normal(size=30)
    assert "weave" in clues([view(0, 0.3 * each) for each in random])
    assert "weave" not in clues([view(0, 3 * np.sin(0.5 * time)) for time in range(30)])
    assert "weave" not in clues([view() * (1 + 0.05 * each) + 3 * each for each in random])


def test_print_on_a_screen_is_blank_and_crisp():
    page = Image.new("L", SIZE, 219)
    for top in range(0, SIZE.height, 20):
        ImageDraw.Draw(page).text(
            (9, top), "Save the file before closing it. " * 4, 0, ImageFont.load_default(13)
        )
    assert clues([np.array(page, float)]) >= {"blank areas", "crisp steps", "upright edges"}


def test_inked_shapes_are_drawn():
    cel, random = Image.new("YCbCr", SIZE.times(2), (150, 150, 110)), np.random.default_rng(0)
    for left, top, side in random.integers((0, 0, 80), (1100, 800, 400), (25, 3)).tolist():
        paint = tuple(random.integers(80, 180, 3).tolist())
        ImageDraw.Draw(cel).ellipse((left, top, left + side, top + 0.7 * side), paint, (20, 128, 128), 5)
    luma, *chroma = np.array(cel.reduce(2), float).transpose(2, 0, 1)
    assert "ink and paint" in clues([luma], [np.array(chroma) - 128])


def test_numpy_runs_the_network_that_was_trained():
    picture = np.array([LUMA, *CHROMA], np.float32)[:, :100, :130]
    trained = DrawingNetwork(load_file(WEIGHTS))(torch.from_numpy(gradients(picture))[None])
    assert drawn_odds(picture) == pytest.approx(trained.item(), abs=1e-3)


@pytest.mark.parametrize("size", [Size(32, 32), Size(701, 33), Size(33, 901)])
@pytest.mark.filterwarnings("error")
def test_odd_and_blank_pictures_show_no_tape_and_no_weave(size):
    for luma in (view(size=size), np.zeros(size[::-1])):
        assert not clues([luma] * 12) & {"weave", "smeared colour", "head switching", "perforations"}
