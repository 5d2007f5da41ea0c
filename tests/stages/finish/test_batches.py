"""The finishers as a GPU runs them: in batches, with few calls, and with calls that every GPU has."""

from fractions import Fraction

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks.traffic import count_job
from tests.rife_weights import made_up
from tests.scenery import as_shot, view
from tests.stages.contract import run_stage
from tests.videos import write_video
from upreel.engines import shipped
from upreel.errors import ModelError
from upreel.frames import Size
from upreel.imaging import shot_motion
from upreel.imaging.cores import at_most_frames
from upreel.options import Options
from upreel.pipeline.pipeline import Pipeline
from upreel.plan.retiming import PHASES, Retiming
from upreel.plan.series import Series
from upreel.stages.build import build_stages
from upreel.stages.finish.interpolate import loading
from upreel.stages.finish.interpolate.loading import load_interpolator
from upreel.stages.finish.interpolate.stage import Interpolate
from upreel.stages.upscale.tiled_chain import TiledChain

# A pan, a drawing that is shown twice, a hold, and then a missed cut.
SHOT = as_shot([*(view((64, 48), across) for across in (0, 3, 3, 8, 8, 6)), view((64, 48), seed=2)])
OUTPUTS = [
    *((0, 1, t) for t in (0.2, 0.4, 0.6, 0.8)),
    (1, 1, 0),
    *((1, 3, t) for t in (0.3, 0.9)),
    *[(3, 3, 0)] * 4,
    (4, 5, 0.5),
    *((5, 6, t) for t in (0.3, 0.7)),
    (6, 6, 0),
]


def interpolated(batch, start=0, **options):
    befores, afters, times = np.transpose(OUTPUTS)
    retiming = Retiming(
        rate=Fraction(25),
        slow=Fraction(1),
        ticks=Series(range(len(OUTPUTS) + 1)),
        befores=Series(befores),
        afters=Series(afters),
        phases=Series(times * PHASES),
    )
    return run_stage(
        Interpolate(retiming, Series(range(8)), load_interpolator(Options(**options)), batch),
        SHOT,
        range(start, len(OUTPUTS)),
    )


@pytest.mark.parametrize("name", ["built-in", "rife"])
def test_a_batch_gives_what_single_frames_do_wherever_it_starts(tmp_path, name):
    interpolator = str(made_up(tmp_path / "a.pkl")) if name == "rife" else name
    singly = interpolated(1, interpolator=interpolator, fps="2x")
    for batch, start in ((3, 0), (32, 0), (4, 6)):
        batched = interpolated(batch, start, interpolator=interpolator, fps="2x")
        torch.testing.assert_close(batched, tuple(plane[start:] for plane in singly), atol=0.05, rtol=0)


def test_each_pair_is_estimated_once_and_each_frame_prepared_once(monkeypatch):
    pairs, frames, match, pyramid = [], [], shot_motion.match_halved, shot_motion.pyramid
    monkeypatch.setattr(shot_motion, "pyramid", lambda luma: frames.append(len(luma)) or pyramid(luma))
    monkeypatch.setattr(shot_motion, "match_halved", lambda *given: pairs.append(1) or match(*given))
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    interpolated(1)
    assert (sum(pairs), sum(frames)) == (4, 6)


def test_only_floats_are_scattered_since_apples_gpus_find_no_minimum_of_integers():
    scattered = set()

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            if "scatter_reduce" in operator.__name__:
                scattered.add(args[0].dtype)
            return operator(*args, **kwargs or {})

    with Watch(), at_most_frames(1):  # It sees only this thread.
        interpolated(32)
    assert scattered == {torch.float32}


def test_the_finishers_make_few_calls_a_frame_and_no_waits(tmp_path):
    pictures = [view((64, 48), across)[0].byte().numpy() for across in range(16)]
    source = write_video(tmp_path / "pan.mkv", pictures, codec="ffv1")
    options = Options(model="lanczos", scale=1, repair="off", fps="2x", grain=1, container="mkv")
    stages = count_job(source, options)
    assert stages["Interpolate"].calls <= 100 * 32 and stages["Grain"].calls <= 5 * 32
    assert not stages["Interpolate"].waits and not stages["Grain"].waits


def test_a_batch_is_one_frame_on_a_cpu_and_elsewhere_fits_the_memory_at_the_outputs_size(tmp_path):
    source = write_video(tmp_path / "a.mkv", [view((64, 48))[0].byte().numpy()] * 2, codec="ffv1")

    def batches(device, scale, spare_bytes):
        options = Options(model="lanczos", scale=scale, repair="off", fps="2x", grain=1, container="mkv")
        pipeline = Pipeline("cpu")
        plan, chain = pipeline.plan(source, options, lambda frames: None), pipeline.model_cache.load(options)
        chain.engines[0].place(torch.device(device))
        models = TiledChain(chain, Size(64, 48), Size(64, 48).times(scale), 2**16, spare_bytes)
        return {
            stage.batch_frames
            for stage in build_stages(plan, options, models, range(2), None).finishers.stages
        }

    assert batches("cpu", 1, 2**40) == batches("meta", 1, 0) == {1}
    (small,), (large,), (most,) = (batches("meta", *each) for each in ((1, 2**28), (4, 2**28), (4, 2**40)))
    assert 1 <= large <= small / 4 and most == 64


def test_rife_is_placed_once_for_each_device(tmp_path, monkeypatch):
    options, devices = Options(interpolator=str(made_up(tmp_path / "a.pkl")), fps="2x"), []
    monkeypatch.setattr(
        loading, "placed", lambda *given: devices.append(given[2].type) or shipped.placed(*given)
    )
    for device in ("cpu", "meta") * 2:
        assert next(load_interpolator(options, device).network.parameters()).device.type == device
    assert devices == ["cpu", "meta"]


def test_rife_with_a_broken_layer_is_refused(tmp_path):
    tensors = torch.load(file := made_up(tmp_path / "a.pkl"))
    tensors["module.block2.conv0.0.0.weight"].fill_(torch.nan)
    torch.save(tensors, file)
    with pytest.raises(ModelError, match=r"RIFE network's layer block2\.conv0\.0\.0"):
        load_interpolator(Options(interpolator=str(file), fps="2x"))
