"""A whole job gives the same frames in a GPU's long batches as in a CPU's batches of one."""

import numpy as np
import pytest
import torch

from tests.pipeline.test_independence import made
from tests.pipeline.test_repairs import old_film
from tests.videos import ffmpeg, write_video
from upreel.options import Options
from upreel.pipeline.pipeline import Pipeline
from upreel.plan.job import Measurements
from upreel.stages import build
from upreel.stages.upscale.tiled_chain import TiledChain

FIELDS = "testsrc2=s=64x48:r=50:d=0.28,noise=c0s=9:allf=t,interlace"


def film(folder):
    """Two shots of an odd size, the first with repeated pictures."""
    first = [picture for at, picture in enumerate(old_film(7, 0)) for _ in range(1 + (at % 4 == 1))]
    pictures = [picture[:49, :67] for picture in (*first, *old_film(4, 1))]
    return write_video(folder / "film.mkv", pictures, codec="ffv1")


def fields(folder):
    ffmpeg("-f", "lavfi", "-i", FIELDS, "-qp", 0, "-flags", "+ildct", folder / "fields.mov")
    return folder / "fields.mov"


def turned_fields(folder):
    ffmpeg("-display_rotation", 90, "-i", fields(folder), "-c", "copy", folder / "turned.mov")
    return folder / "turned.mov"


@pytest.mark.parametrize(
    ("make_source", "options"),
    [
        (film, {"repair": "tape,dust,flicker,shake,fade", "fps": "2x", "grain": 0.5}),
        (fields, {"deinterlace": "frame", "repair": "dust"}),
        (turned_fields, {"deinterlace": "field", "repair": "shake"}),
    ],
)
def test_batches_of_five_give_what_single_frames_do(tmp_path, monkeypatch, make_source, options):
    source, pipeline = make_source(tmp_path), Pipeline("cpu")

    def samples():
        outputs = made(pipeline, source, {"model": "lanczos"} | options, [{"scale": 1}, {"scale": 1.5}])
        return np.concatenate([plane.ravel() for frames in outputs for frame in frames for plane in frame])

    singly = samples().astype(int)
    monkeypatch.setattr(build, "stage_batch_frames", lambda models, pixels: 5)
    differences = abs(samples() - singly)
    assert differences.max() <= 1 and differences.mean() < 0.05


def test_the_stages_of_two_inputs_share_the_memory_for_batches(tmp_path):
    pipeline = Pipeline("cpu")
    options = Options(model="lanczos", scale=1, repair="fade", container="mkv")
    plan = pipeline.plan(fields(tmp_path), options, lambda frames: None)
    chain, size = pipeline.model_cache.load(options), plan.video.input_format.size
    chain.engines[0].place(torch.device("meta"))

    def batch_frames(other_inputs):
        own = plan.model_copy(update={"other_inputs": other_inputs})
        stages = build.build_stages(own, options, TiledChain(chain, size, size, 64, 2**25), range(2), None)
        return stages.repairs.stages[-1].repairs.stages[0].shot.batch_frames

    assert batch_frames({1: Measurements()}) == batch_frames({}) // 2 > 1
