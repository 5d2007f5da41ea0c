"""Real workers, while Redis, the database or a share misbehaves."""

import signal
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import update

from tests.fleet.stand_in import SEGMENT_FRAMES
from tests.servers import until
from upreel.storage.sql.claims import Planned
from upreel.storage.sql.tables import steps

pytestmark = pytest.mark.usefixtures("redis_server")

slow = pytest.mark.soak


def messages(redis_server):
    return sum(redis_server.client.llen(key) for key in redis_server.client.scan_iter(_type="list"))


def outlast_leases(worker, leases=2):
    worker.reconciles(round(4 * leases) + 1)


@pytest.mark.parametrize("each_database", ["sqlite", pytest.param("postgres", marks=slow)], indirect=True)
def test_jobs_submitted_with_redis_down_are_each_sent_once_when_it_is_up(
    each_database, yard, redis_server, caplog
):
    redis_server.stop()
    jobs = [yard.submit(name) for name in "abc"]
    assert caplog.text.count("the work is recorded") == 1
    worker = yard.worker()
    until(lambda: "cannot be reached" in worker.log)
    redis_server.start()
    yard.assert_done(*jobs)
    assert "resent 3 steps" in worker.log
    assert "secret" not in worker.log + caplog.text


@pytest.mark.parametrize("snapshot", [False, True])
@slow
def test_redis_coming_back_empty_or_out_of_date_costs_nothing(yard, redis_server, snapshot):
    yard.trap("segment a 1", "gate")
    jobs = [yard.submit("a", segments=4), yard.submit("b")]
    if snapshot:
        redis_server.client.save()
    yard.worker()
    yard.sprung("segment a 1")
    redis_server.stop()
    yard.lift("segment a 1")
    until(lambda: yard.steps(jobs[0], "state")[2] == "done")
    redis_server.start()
    yard.assert_done(*jobs)
    assert len(yard.work_begun) == len(set(yard.work_begun))


@slow
def test_one_message_lost_from_a_lane_that_never_empties_is_resent_once(yard, redis_server):
    yard.trap("plan busy", "gate")
    lost = yard.submit("lost")
    redis_server.client.flushall()
    with yard.fleet.database.writing() as connection:
        connection.execute(update(steps).values(sent_at=steps.c.sent_at - 3600))
    jobs = [yard.submit("busy"), yard.submit("waiting")]
    worker = yard.worker()
    yard.sprung("plan busy")
    outlast_leases(worker)
    assert worker.log.count("resent") == worker.log.count("resent 1 steps") == 1
    assert messages(redis_server) == 2
    yard.lift("plan busy")
    yard.assert_done(lost, *jobs)


@slow
def test_a_message_delivered_four_times_runs_once(yard, redis_server):
    job = yard.submit("a", segments=3)
    yard.worker(FLEET_TEST_COPIES="4"), yard.worker(FLEET_TEST_COPIES="4")
    for _ in range(3):
        yard.broker.send_jobs([job.id])
    yard.assert_done(job)
    assert yard.steps(job, "attempt") == [1] * 5
    assert yard.journal.count("sent again") >= 3


@slow
def test_an_urgent_job_passes_100_000_waiting_segments_and_none_is_sent_twice(
    each_database, yard, redis_server
):
    broker, claims = yard.broker, yard.fleet.claims
    spans = [(n * SEGMENT_FRAMES, (n + 1) * SEGMENT_FRAMES) for n in range(1000)]
    plan = f'{{"video": {{}}, "segments": {[list(span) for span in spans]}, "needs_gpu": false}}'
    for number in range(100):
        (ticket,) = yard.fleet.backlog.tickets_of([yard.add(f"film{number}", 1000).id])
        claim = claims.claim(ticket.step_id, ticket.sent_at, "planner", "cpu")
        broker.send(claims.finish_plan(claim.step, Planned(plan, spans, "any", None)))
    yard.trap("segment film0 0", "gate")
    worker = yard.worker()
    yard.sprung("segment film0 0")
    outlast_leases(worker)
    assert messages(redis_server) == 99_999 and "resent" not in worker.log
    urgent = yard.submit("urgent", priority="urgent")
    yard.lift("segment film0 0")
    yard.assert_done(urgent)
    assert yard.work_begun[1:5] == ["plan urgent", "segment urgent 0", "segment urgent 1", "assemble urgent"]


@slow
def test_postgresql_down_for_longer_than_a_lease_costs_no_step_and_no_message(postgres, yard, redis_server):
    yard.trap("segment a 0", "gate")
    yard.trap("segment a 1", "gate")
    job = yard.submit("a", segments=20)
    workers = yard.worker(), yard.worker()
    yard.sprung("segment a 0"), yard.sprung("segment a 1")
    postgres.stop()
    yard.lift("segment a 0")
    idle = yard.worker()
    outlast_leases(workers[0])
    assert messages(redis_server) == 18
    postgres.start()
    until(lambda: yard.steps(job, "state").count("done") == 20)
    outlast_leases(workers[0], 1.5)
    yard.lift("segment a 1")
    yard.assert_done(job)
    assert set(yard.steps(job, "attempt")) == {1}
    assert all("secret" not in worker.log for worker in (*workers, idle))


@slow
def test_an_idle_worker_uses_up_no_backlog_while_postgresql_is_down(postgres, yard, redis_server):
    broker = yard.broker
    worker = yard.worker().ready()
    jobs = [yard.add(f"clip{number}") for number in range(20)]
    tickets = yard.fleet.backlog.tickets_of(job.id for job in jobs)
    postgres.stop()
    broker.send(tickets)
    outlast_leases(worker)
    assert messages(redis_server) >= 19
    postgres.start()
    yard.assert_done(*jobs)


@slow
def test_sqlite_locked_for_longer_than_a_lease_expires_no_lease(yard, home):
    yard.trap("segment a 0", "gate")
    job = yard.submit("a")
    worker, _ = yard.worker().ready(), yard.worker().ready()
    yard.sprung("segment a 0")
    outlast_leases(worker, 1)
    with closing(sqlite3.connect(home / "upreel.db", timeout=30, isolation_level=None)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        outlast_leases(worker)
    outlast_leases(worker)
    yard.lift("segment a 0")
    yard.assert_done(job)
    assert yard.steps(job, "attempt") == [1, 1, 1, 1]


@pytest.mark.parametrize(
    "share", ["outputs", pytest.param("sources", marks=slow), pytest.param("store", marks=slow)]
)
def test_steps_wait_for_a_lost_share_and_write_nothing_into_its_mount_point(yard, home, share):
    yard.trap("segment a 1", "gate")
    job = yard.submit("a", segments=3)
    worker = yard.worker()
    yard.sprung("segment a 1")
    folder = home / "store" if share == "store" else getattr(yard, share)
    away = folder.rename(folder.with_name("away"))
    folder.mkdir()
    yard.lift("segment a 1")
    until(lambda: worker.log.count('message="waiting: ') > 3)
    assert str(folder) in yard.now(job).waiting_for
    assert str(folder) in yard.run("status", job.id).stdout.replace("\n", "")
    folder.rmdir()
    away.rename(folder)
    yard.assert_done(job)
    assert set(yard.steps(job, "failures")) == {0}
    assert yard.work_begun.count("segment a 0") == 1


@slow
def test_submitting_to_a_frozen_redis_gives_up_and_the_job_still_runs(yard, redis_server, caplog):
    broker = yard.broker
    redis_server.process.send_signal(signal.SIGSTOP)
    job = yard.add("a")
    broker.send_jobs([job.id])
    assert "the work is recorded" in caplog.text
    redis_server.process.send_signal(signal.SIGCONT)
    yard.worker()
    yard.assert_done(job)
