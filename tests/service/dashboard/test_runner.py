import pytest

from tests.servers import until
from tests.videos import make_video, read_numbers
from upreel.service.dashboard.folders import Folders
from upreel.service.dashboard.queue import Queue
from upreel.service.dashboard.runner import Runner
from upreel.service.resources import Device, open_fleet

THREE_SEGMENTS = {"model": "nearest", "codec": "ffv1", "segment_seconds": 0.16}


@pytest.fixture
def start():
    """Starts a runner for some folder, with a function that it calls between frames."""
    runners = []

    def start(folder, between_frames=lambda: None):
        runners.append(Runner(open_fleet(), Folders([str(folder)]), Device("cpu"), between_frames))
        runners[-1].start()

    yield start
    for runner in runners:
        runner.stop()


def add(source, priority="normal"):
    fleet, folders = open_fleet(), Folders([str(make_video(source, 12).parent)])
    queue = Queue(fleet, folders, Runner(fleet, folders, Device("cpu"), lambda: None))
    return queue.submit(queue.order([str(source)], THREE_SEGMENTS, priority=priority)).jobs[0]


def steps_of(job):
    return open_fleet().record.steps(job.id)


def test_a_job_that_was_stopped_goes_on_at_the_next_start_and_others_are_left_alone(tmp_path, start):
    elsewhere, job, stops = add(tmp_path / "other" / "a.mkv", "urgent"), add(tmp_path / "in" / "a.mkv"), []

    def stop_in_the_second_segment():
        if [step.state for step in steps_of(job)[1:3]] == ["done", "running"]:
            stops.append(True)
            raise KeyboardInterrupt

    start(tmp_path / "in", stop_in_the_second_segment)
    until(lambda: stops)
    start(tmp_path / "in")
    until(lambda: open_fleet().record.get(job.id).state == "done")
    assert [(step.attempt, step.failures) for step in steps_of(job)[1:4]] == [(1, 0), (2, 0), (1, 0)]
    assert (read_numbers(job.output), steps_of(elsewhere)[0].attempt) == (list(range(12)), 0)


def test_an_urgent_job_goes_ahead_of_a_running_one_between_its_steps(tmp_path, start):
    job, urgent = add(tmp_path / "a.mkv"), []
    start(tmp_path, lambda: urgent or urgent.append(add(tmp_path / "b.mkv", "urgent")))
    until(lambda: open_fleet().record.get(job.id).state == "done")
    assert steps_of(urgent[0])[-1].finished_at <= steps_of(job)[1].started_at
