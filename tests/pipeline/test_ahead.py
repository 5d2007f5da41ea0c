from threading import current_thread

import pytest

from tests.videos import make_video
from upreel.errors import SourceError
from upreel.options import Options
from upreel.pipeline import planner
from upreel.pipeline.pipeline import Pipeline

OPTIONS = Options(model="lanczos", container="mkv")


@pytest.fixture
def threads(monkeypatch):
    """The name of the thread in which each plan is made."""
    names, plan_video = [], planner.plan_video
    monkeypatch.setattr(
        planner,
        "plan_video",
        lambda *given, **more: names.append(current_thread().name) or plan_video(*given, **more),
    )
    return names


@pytest.fixture
def clips(tmp_path):
    return [make_video(tmp_path / f"{frames}.mkv", frames) for frames in (3, 4, 5)]


def planned(pipeline, source, options=OPTIONS):
    return pipeline.plan(source, options, lambda frames: None)


def test_each_file_after_the_first_is_planned_ahead_to_the_same_plan(clips, threads):
    pipeline = Pipeline("cpu")
    with pipeline.expecting([(clip, OPTIONS) for clip in clips]):
        plans = [planned(pipeline, clip).model_dump_json() for clip in clips]
    assert threads == ["MainThread", "plan-ahead", "plan-ahead"]
    assert plans == [planned(pipeline, clip).model_dump_json() for clip in clips]


def test_a_file_or_options_that_have_changed_since_are_planned_again(clips):
    pipeline = Pipeline("cpu")
    with pipeline.expecting([(clip, OPTIONS) for clip in clips]):
        planned(pipeline, clips[0])
        pipeline._ahead._thread.join()
        make_video(clips[1], 9)
        assert planned(pipeline, clips[1]).video.frame_count == 9
        plan = planned(pipeline, clips[2], Options(model="lanczos", container="mkv", scale=1))
    assert plan.video.output_size == plan.video.input_format.size


def test_an_error_is_met_only_by_the_files_own_plan(clips):
    clips[1].write_bytes(b"no video")
    pipeline = Pipeline("cpu")
    with pipeline.expecting([(clip, OPTIONS) for clip in clips]):
        assert planned(pipeline, clips[0]).video.frame_count == 3
        with pytest.raises(SourceError, match=clips[1].name):
            planned(pipeline, clips[1])
        assert planned(pipeline, clips[2]).video.frame_count == 5
