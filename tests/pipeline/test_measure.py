import numpy as np
import pytest

from tests.scenery import view
from tests.video.pipeline import plan_for
from tests.videos import ffmpeg, write_video
from upreel.machine.helper import Helper
from upreel.pipeline import measure
from upreel.repairs.registry import PICTURE_REPAIRS
from upreel.video.sources.kinds import source_at


def flickering(shot):
    random = np.random.default_rng(shot)
    for _ in range(14):
        luma = view((128, 96), *random.normal(0, 1, 2), seed=shot)[0].numpy() - 40 * (shot % 2)
        yield (luma * random.uniform(0.93, 1.07)).clip(16, 235).astype(np.uint8)


def test_shots_measured_side_by_side_give_the_very_same_result(tmp_path, monkeypatch):
    source = write_video(tmp_path / "reel.mkv", [each for shot in range(4) for each in flickering(shot)])
    video, helpers, call, reports = plan_for(source), [], Helper.call, []
    monkeypatch.setattr(Helper, "call", lambda helper, *rest: helpers.append(helper) or call(helper, *rest))
    alone = measure.measure_shots(
        source_at(source), video, PICTURE_REPAIRS, lambda done: None, condition=True, cores=2
    )
    assert not helpers and len(alone.damage) >= 3 and all(alone.damage)
    monkeypatch.setattr(measure, "_FEWEST_FRAMES_PER_RUN", 10)
    shared = measure.measure_shots(
        source_at(source), video, PICTURE_REPAIRS, reports.append, condition=True, cores=2
    )
    assert (len(helpers), len(set(helpers))) == (len(video.shots), 2)
    assert shared == alone
    assert reports == sorted(reports) and 0 < reports[-1] <= video.frame_count


@pytest.mark.parametrize(
    ("encoding", "quantiser", "is_blocky"),
    [
        ("mpeg2video -q:v 20 -flags +ildct", 40, True),
        ("msmpeg4 -q:v 14", 28, True),
        ("mpeg4 -q:v 1", 4, False),
        ("ffv1", 0, False),
    ],
)
def test_compression_is_read_from_the_stream_and_from_its_blocks(tmp_path, encoding, quantiser, is_blocky):
    lumas = [view((160, 112), number)[0].numpy().astype(np.uint8) for number in range(8)]
    clean, source = write_video(tmp_path / "clean.mkv", lumas, options={"crf": "0"}), tmp_path / "in.mkv"
    ffmpeg("-i", clean, "-c:v", *encoding.split(), source)
    _, [found] = measure.measure_shots(
        source_at(source), plan_for(source), (), lambda done: None, condition=True
    )
    assert found.quantiser == quantiser and (found.blocks > 0.45) == is_blocky
