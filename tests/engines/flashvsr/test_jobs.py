"""FlashVSR as users meet it: through the command line and the queue, in tiles, and short of memory."""

from contextlib import closing

import numpy as np
import pytest
import torch
from click.testing import CliRunner

from tests.fleet.yard import Yard
from tests.tiny_flashvsr import random_engine, write_tiny_flashvsr
from tests.toy_engines import footage, run_tiled
from tests.videos import read_planes, read_times, write_video
from upreel.cli import main
from upreel.engines.flashvsr.stream import FlashVsrStream
from upreel.frames import Size

ODD = Size(29, 21)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = write_tiny_flashvsr(tmp_path_factory.mktemp("flashvsr"))
    return ["--model", str(folder), "--model-option", "version=v1.1", "--codec", "ffv1"]


def brightening(path, count, size=ODD):
    """Frames that their mean levels tell apart, which the colour fix hands on whatever the weights."""
    texture = np.random.default_rng(0).integers(-9, 10, (size.height, size.width))
    return write_video(
        path, ((70 + number + texture).astype(np.uint8) for number in range(count)), codec="ffv1"
    )


def restore(source, output, *flags):
    result = CliRunner().invoke(
        main, ["restore", str(source), "-o", str(output), *flags], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return result


def lumas(path):
    return np.stack([planes[0] for planes in read_planes(path)])


def assert_whole(source, output, scale):
    before, after = lumas(source), lumas(output)
    assert after.shape == (len(before), before.shape[1] * scale, before.shape[2] * scale)
    np.testing.assert_allclose(after.mean((1, 2)), before.mean((1, 2)), atol=0.45)
    assert read_times(output) == read_times(source)


@pytest.mark.parametrize("count", [1, 5, 24, 25, 100])
def test_any_number_of_frames_of_an_odd_size_come_out_whole(model, tmp_path, count):
    source = brightening(tmp_path / "in.mkv", count)
    restore(source, tmp_path / "out.mkv", *model, "--scale", "4")
    assert_whole(source, tmp_path / "out.mkv", 4)


@pytest.mark.usefixtures("redis_server")
def test_a_job_of_two_segments_goes_through_the_queue(model, tmp_path, monkeypatch):
    monkeypatch.setenv("FLEET_TEST_FOLDER", str(tmp_path))
    monkeypatch.setenv("FLEET_TEST_WORK", "real")
    source, output = brightening(tmp_path / "in.mkv", 20), tmp_path / "out.mkv"
    with closing(Yard(tmp_path)) as yard:
        yard.worker()
        submitted = yard.run("submit", source, "-o", output, *model, "--segment-seconds", "0.4")
        job = yard.ended(yard.fleet.record.get(submitted.stdout.strip()))
        assert (job.state, job.error) == ("done", None)
        assert yard.steps(job, "kind").count("segment") == 2
    assert_whole(source, output, 2)


def test_the_seed_decides_the_result(model, tmp_path):
    source = brightening(tmp_path / "in.mkv", 2)
    for name, seed in {"first": "1", "again": "1", "other": "2"}.items():
        restore(source, tmp_path / f"{name}.mkv", *model, "--seed", seed)
    first, again, other = (lumas(tmp_path / f"{name}.mkv") for name in ("first", "again", "other"))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_running_out_of_memory_ends_in_a_whole_output(model, tmp_path, monkeypatch):
    push = FlashVsrStream.push

    def push_on_a_small_card(stream, clip):
        if clip.shape[-1] > 256:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return push(stream, clip)

    monkeypatch.setattr(FlashVsrStream, "push", push_on_a_small_card)
    source = brightening(tmp_path / "in.mkv", 6, Size(75, 21))
    result = restore(source, tmp_path / "out.mkv", *model, "--scale", "4")
    assert "ran out of memory" in result.stderr
    assert_whole(source, tmp_path / "out.mkv", 4)


def test_both_tile_orders_give_the_same_frames():
    engine, frames = random_engine(), footage(30, Size(63, 20))
    together, in_turn = (run_tiled(engine, frames, side=64, in_turn=turn) for turn in (False, True))
    assert together.shape == (30, 3, 40, 126)
    assert torch.equal(together, in_turn)
