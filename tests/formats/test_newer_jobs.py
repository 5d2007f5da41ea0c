"""Jobs of later formats beside this release's own, and the queues that keep them apart."""

import pytest
from sqlalchemy import text

from tests.commands import QUICK, refusal, upreel, upreel_json
from tests.servers import until
from tests.videos import make_video
from upreel.formats import FORMATS
from upreel.jobs.intake import request
from upreel.jobs.reconcile import resend_lost
from upreel.jobs.run import steps
from upreel.options import Options
from upreel.storage.fleet import open_fleet
from upreel.storage.sql import record
from upreel.storage.sql.claims import Planned
from upreel.storage.sql.values import NewerJobError

NEWER = FORMATS[-1] + 1
UNKNOWN_OPTION = "UPDATE jobs SET options = json_set(options, '$.from_the_future', 1)"


def execute(fleet, statement):
    with fleet.database.writing() as connection:
        connection.execute(text(statement))


def test_planning_may_raise_a_job_s_format_and_moves_its_steps_to_that_format_s_queues(yard):
    job = yard.add("a", options=Options(codec="hevc_nvenc"))
    (ticket,) = yard.fleet.backlog.tickets_of([job.id])
    step = yard.fleet.claims.claim(ticket.step_id, ticket.sent_at, "planner", "cuda:0").step
    yard.fleet.claims.finish_plan(step, Planned("{}", [(0, 5)], "hevc_nvenc", None, format=2))
    assert (job.format, yard.now(job).format) == (1, 2)
    assert yard.steps(job, "queue") == ["hevc_nvenc", "hevc_nvenc.2", "any.2"]
    assert upreel_json("status")[0]["waiting_for"] == "a worker with the encoder hevc_nvenc"
    assert upreel_json("metrics")["waiting_steps"] == {"any": 0, "gpu": 0, "hevc_nvenc": 1}


def test_a_worker_leaves_newer_jobs_waiting_and_does_the_rest(yard, redis_server, monkeypatch):
    mislabelled = yard.submit("mislabelled")
    execute(yard.fleet, UNKNOWN_OPTION)
    with monkeypatch.context() as later_release:
        later_release.setattr(record, "format_of", lambda options: NEWER)
        newer = yard.submit("newer")
        later_release.setattr(record, "format_of", lambda options: FORMATS[-1])
        newest_known = yard.submit("known")
    plain, worker = yard.submit("plain"), yard.worker()
    yard.assert_done(plain, newest_known)
    until(lambda: yard.now(mislabelled).format == NEWER)

    assert [event for event in yard.work_begun if "mislabelled" in event or "newer" in event] == []
    assert yard.steps(mislabelled, "queue") == yard.steps(newer, "queue") == [f"any.{NEWER}"]
    assert "Traceback" not in worker.log
    assert [job["waiting_for"] for job in upreel_json("status")] == ["a newer upreel"] * 2 + [None] * 2
    assert "a newer upreel" in upreel("status", mislabelled.id).stdout
    assert upreel_json("cancel", "--all") == {"cancelled": [mislabelled.id, newer.id]}


def test_a_newer_job_s_lost_message_is_resent(yard, redis_server):
    yard.add("a")
    execute(yard.fleet, f"UPDATE steps SET queue = 'any.{NEWER}', sent_at = 0")
    assert [resend_lost(yard.fleet, yard.broker) for _ in range(2)] == [1, 0]


def test_a_plan_with_an_unknown_key_is_not_obeyed(yard, run_here):
    job = yard.add("a", local=True)
    yard.trap("segment a 0", "ctrl-c")
    with pytest.raises(KeyboardInterrupt):
        run_here(job)
    execute(yard.fleet, "UPDATE plans SET json = json_set(json, '$.from_the_future', 1)")
    steps.load_plan.cache_clear()
    with pytest.raises(NewerJobError, match="needs a newer upreel"):
        run_here(job)
    assert yard.work_begun == ["plan a", "segment a 0"]


@pytest.mark.parametrize("change", [UNKNOWN_OPTION, f"UPDATE jobs SET format = {NEWER}"])
def test_a_command_neither_resumes_nor_replaces_a_newer_job(tmp_path, change):
    source = make_video(tmp_path / "a.mkv", frames=2)
    upreel("submit", source, *QUICK)
    execute(open_fleet(), change)
    for command in ("submit", "restore"):
        assert "needs a newer upreel" in refusal(command, source, *QUICK, "--overwrite")
    assert [job["state"] for job in upreel_json("status")] == ["queued"]


def test_a_new_default_applies_to_new_jobs_and_the_first_release_s_jobs_still_match(tmp_path, monkeypatch):
    source = make_video(tmp_path / "a.mkv", frames=2)
    first = upreel("submit", source, *QUICK, "--deinterlacer", "bwdif").stdout
    monkeypatch.setitem(request.NEW_DEFAULTS, "seed", 7)
    assert "wait for that" in refusal("submit", source, *QUICK, "--deinterlacer", "bwdif")

    execute(open_fleet(), "UPDATE jobs SET release = NULL")
    assert upreel("submit", source, *QUICK).stdout == first
    assert "wait for that" in refusal("submit", source, *QUICK, "--seed", 7)
    other = upreel("submit", source, *QUICK, "-o", tmp_path / "b.mkv").stdout.strip()
    assert open_fleet().record.get(other).options.seed == 7


@pytest.mark.parametrize(
    ("then", "now"),
    [
        (("--crop", "8:0:8:12", "--scale", 2), ("--preset", "vhs")),
        (("--crop", "auto", "--fit", "1920x1080"), ("--preset", "dvd")),
        ((), ("--repair", "off")),
    ],
)
def test_a_command_finds_the_job_that_it_made_in_the_first_release(tmp_path, then, now):
    source = make_video(tmp_path / "a.mkv", frames=2)
    first = upreel("submit", source, *QUICK, *then, "--deinterlacer", "bwdif").stdout
    execute(open_fleet(), "UPDATE jobs SET release = NULL")
    assert upreel("submit", source, *QUICK, *now).stdout == first
    assert "wait for that" in refusal("submit", source, *QUICK, *now, "--repair", "auto")
