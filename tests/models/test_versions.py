"""An upgrade that brings new built-in weights neither redoes nor spoils a job of the earlier ones."""

from dataclasses import replace

import numpy as np
import pytest
from safetensors.torch import load_file

from tests.commands import refusal, upreel
from tests.networks import save
from tests.videos import make_video, read_planes
from upreel.errors import ModelError
from upreel.models import resolve
from upreel.models.catalog import LITE_1, versioned
from upreel.pipeline.pipeline import Pipeline


@pytest.fixture
def release(monkeypatch, tmp_path):
    """Installs a release that has this many versions."""
    retrained = {name: tensor * 0.9 for name, tensor in load_file(LITE_1.files[0]).items()}
    versions = LITE_1, replace(LITE_1, name="lite@2", files=(save(retrained, tmp_path / "x2.safetensors"),))
    return lambda count: monkeypatch.setattr(resolve, "ENTRIES", [versioned("lite", *versions[:count])])


def test_a_job_keeps_the_version_that_it_began_with(release, tmp_path, monkeypatch):
    source, segment = make_video(tmp_path / "a.mkv", 4, (32, 24)), Pipeline.segment

    def restore(name, *flags, run=upreel):
        return run(
            "restore", source, "-o", tmp_path / name, "--codec", "ffv1", "--segment-seconds", 0.08, *flags
        )

    def luma(name):
        return [planes[0] for planes in read_planes(tmp_path / name)]

    def fail_after_the_first(pipeline, source, options, plan, index, *rest):
        if index:
            raise ModelError("stopped")
        segment(pipeline, source, options, plan, index, *rest)

    release(1)
    restore("done.mkv")
    with monkeypatch.context() as patch:
        patch.setattr(Pipeline, "segment", fail_after_the_first)
        restore("begun.mkv", run=lambda *arguments: upreel(*arguments, status=1))
    written = (tmp_path / "done.mkv").stat().st_mtime_ns

    release(2)
    for name in ("done.mkv", "begun.mkv", "new.mkv"):
        restore(name)
    restore("named.mkv", "--model", "lite@1")

    assert (tmp_path / "done.mkv").stat().st_mtime_ns == written
    assert np.array_equal(luma("begun.mkv"), luma("done.mkv"))
    assert np.array_equal(luma("named.mkv"), luma("done.mkv"))
    assert not np.array_equal(luma("new.mkv"), luma("done.mkv"))
    assert "did you mean lite" in restore("other.mkv", "--model", "lite@3", run=refusal)
