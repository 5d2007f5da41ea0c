import sys
from types import SimpleNamespace

import av
import pytest
import torch

from tests.toy_engines import Stateless
from tests.videos import make_video
from upreel.engines.loader import load_engine
from upreel.frames import Size
from upreel.machine import capacity
from upreel.options import Options
from upreel.pipeline import memory
from upreel.pipeline.pipeline import Pipeline
from upreel.stages.upscale.chain import Chain
from upreel.stages.upscale.tiled_chain import TiledChain
from upreel.video.reader import read_frames
from upreel.video.sources.kinds import source_at
from upreel.video.write.encode import encode_segment

HD, UHD = Size(1920, 1080), Size(3840, 2160)


def fitted(engine, size, spare_bytes, scale=2):
    chain = Chain([engine], [""])
    side = chain.fitting_side(size, size.times(scale), spare_bytes)
    return TiledChain(chain, size, size.times(scale), side, spare_bytes)


def test_batches_shrink_before_tiles_do():
    engine = Stateless(clip_frames=(1, 4))
    one = fitted(engine, HD, sys.maxsize).peak_bytes()
    plenty, tight, short = (fitted(engine, HD, spare) for spare in (5 * one, one, one * 4 // 5))
    assert [each.batch_frames for each in (plenty, tight, short)] == [4, 1, 1]
    assert plenty.tile_side == tight.tile_side == HD.width > short.tile_side
    after_a_failure = plenty.with_less_memory()
    assert (after_a_failure.batch_frames, after_a_failure.tile_side) == (1, HD.width)
    assert after_a_failure.with_less_memory().tile_side < HD.width


@pytest.mark.parametrize("model", ["lite", "lanczos"])
def test_tiles_are_not_tried_where_they_would_not_help(model):
    engine = load_engine(model).engine
    engine.place(torch.device("cpu"))
    assert fitted(engine, UHD, sys.maxsize, scale=1).with_less_memory().with_less_memory() is None


def test_4k_in_3_gb_is_taken_a_frame_at_a_time():
    assert fitted(load_engine("lite").engine, UHD, 3 * 2**30 // 2, scale=1).batch_frames == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize(("data", "addresses", "spare"), [(600, -1, 300), (-1, 5000, 500), (600, 5000, 300)])
def test_a_ulimit_bounds_the_spare_memory(monkeypatch, data, addresses, spare):
    limits = {capacity.psutil.RLIMIT_DATA: data, capacity.psutil.RLIMIT_AS: addresses}
    monkeypatch.setattr(capacity.psutil.Process, "rlimit", lambda process, kind: (limits[kind], -1))
    monkeypatch.setattr(
        capacity.psutil.Process, "memory_info", lambda process: SimpleNamespace(vms=4100, data=100)
    )
    assert capacity.spare_host_bytes() == spare


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_an_encoder_that_is_short_of_memory_writes_the_same_headers(tmp_path, monkeypatch, codec):
    source, options = (
        make_video(tmp_path / "a.mkv", 3),
        Options(model="lanczos", scale=1, codec=codec, container="mkv"),
    )
    video, headers, settings = Pipeline("cpu").plan(source, options, lambda frames: None).video, set(), []
    for spare in (0, sys.maxsize):
        monkeypatch.setattr(memory, "spare_host_bytes", lambda spare=spare: spare)
        (output,) = memory.outputs_that_fit(video)
        encode_segment(tmp_path / "segment", output, 0, read_frames(source_at(source), video, 0, 3))
        with av.open(tmp_path / "segment") as segment:
            headers.add(segment.streams.video[0].codec_context.extradata)
        settings.append("rc-lookahead" in str(output.pictures.encoding.options))
    assert settings == [True, False] and len(headers) == 1 and all(headers)
