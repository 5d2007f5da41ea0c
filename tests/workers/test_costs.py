"""What the queue costs, for docs/fleet.md. It prints its figures and sets no limit on them."""

import time
from itertools import pairwise

import pytest

pytestmark = pytest.mark.soak


def test_thousands_of_steps_pass_through_one_worker(each_database, yard, redis_server, monkeypatch):
    monkeypatch.setenv("UPREEL_LEASE_SECONDS", "60")
    broker, new_jobs = yard.broker, [yard.new_job(str(n), priority="background") for n in range(10_000)]
    memory, began = redis_server.client.info()["used_memory"], time.process_time()
    jobs = yard.fleet.record.add(new_jobs)
    added = time.process_time()
    broker.send_jobs(job.id for job in jobs)
    sent, memory = time.process_time(), redis_server.client.info()["used_memory"] - memory
    print(f"\n10,000 jobs: {added - began:.1f} s of CPU to add, {sent - added:.1f} s to send")
    print(f"10,000 messages: {memory / 1e6:.1f} MB of Redis")

    job = yard.submit("film", segments=1000)
    yard.worker()
    yard.assert_done(job)
    starts = yard.steps(job, "started_at")
    gaps = sorted(later - earlier for earlier, later in pairwise(starts))
    print(f"a step with no work in it: {gaps[len(gaps) // 2] * 1000:.0f} ms (median)")
