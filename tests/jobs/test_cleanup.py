"""What the store and the cache keep, and what `gc` takes."""

import errno
import json
from dataclasses import replace
from pathlib import Path

import pytest
import s3fs

from upreel.errors import ModelError
from upreel.jobs.cache import Cache
from upreel.jobs.staged_weights import stage_weights, with_staged_weights
from upreel.options import Options
from upreel.storage.files import paths
from upreel.storage.files.store import MARKER, Store
from upreel.storage.sql import tables
from upreel.storage.sql.database import Database, DatabaseFullError


def stopped(yard, run_here, name, fault):
    job = yard.add(name, local=True)
    yard.trap(f"segment {name} 1", fault)
    try:
        run_here(job)
    except KeyboardInterrupt:
        assert fault == "ctrl-c"
    return job


def test_gc_takes_what_finished_jobs_left_and_a_retry_makes_it_again(yard, run_here):
    live, cancelled = (
        stopped(yard, run_here, "live", "ctrl-c"),
        stopped(yard, run_here, "cancelled", "ctrl-c"),
    )
    failed = stopped(yard, run_here, "failed", "refusal")
    yard.fleet.record.cancel(cancelled.id)

    report = json.loads(yard.run("gc", "--json").stdout)
    assert report == {"jobs": 1, "weights": 0, "bytes": 6, "failed_jobs_kept": 1}
    assert sorted(yard.fleet.store.names("jobs")) == sorted([live.id, failed.id])
    assert "Freed 6 bytes" in yard.run("gc", "--failed").stdout
    assert yard.fleet.store.names("jobs") == [live.id]

    yard.fleet.record.retry(failed.id)
    assert run_here(failed).state == run_here(live).state == "done"
    assert [yard.work_begun.count(f"segment {name} 0") for name in ("failed", "live")] == [2, 1]


def test_a_job_uses_its_weights_as_submitted_and_gc_keeps_them_while_it_lives(yard, run_here):
    checkpoint = yard.folder / "mine.pth"
    checkpoint.write_text("w")
    options = Options(model=str(checkpoint))
    weights = stage_weights(yard.fleet.store, options)
    checkpoint.unlink()
    assert json.loads(yard.run("gc", "--json").stdout)["weights"] == 0
    job = yard.add("a", local=True, options=options, weights=weights)
    assert json.loads(yard.run("gc", "--json").stdout)["weights"] == 0
    run_here(job)
    assert Path(job.output).read_text() == "w0\nw1\n"
    assert json.loads(yard.run("gc", "--json").stdout)["weights"] == 1
    with pytest.raises(ModelError, match="no longer in the store"):
        with_staged_weights(job, yard.fleet.store, Cache(yard.fleet), lambda: None)


@pytest.mark.posix
def test_a_model_folder_of_links_and_a_lora_pass_through_a_bucket(yard, s3, monkeypatch):
    monkeypatch.setenv("UPREEL_STORAGE_URL", f"{s3}/store")
    folder, lora = yard.folder / "model", yard.folder / "style.safetensors"
    (folder / "vae").mkdir(parents=True)
    lora.write_text("lora")
    (folder / "vae" / "weights.pth").symlink_to(lora)
    options = Options(model=str(folder), pre_model=["lanczos"], lora=[f"{lora}:0.5"])
    job = yard.add("a", options=options, weights=stage_weights(yard.fleet.store, options))
    here = with_staged_weights(job, yard.fleet.store, Cache(yard.fleet), lambda: None)
    assert "cache" in here.model and (Path(here.model) / "vae" / "weights.pth").read_text() == "lora"
    assert (Path(here.lora[0].file).read_text(), here.lora[0].strength) == ("lora", 0.5)
    assert here.pre_model == ("lanczos",)


def test_a_remote_source_is_fetched_once_and_only_the_last_few_are_kept(yard, s3):
    cache, jobs = Cache(yard.fleet), []
    for number in range(7):
        new = yard.new_job(f"clip{number}", local=True)
        paths.copy(new.source, f"{s3}/{number}.json")
        jobs += yard.fleet.record.add([replace(new, source=f"{s3}/{number}.json")])
    copies = [cache.fetch(job.source, job.id, lambda: None) for job in jobs]
    paths.remove(jobs[5].source)
    assert cache.fetch(jobs[5].source, jobs[5].id, lambda: None).read_text() == '{"segments": 2}'

    yard.fleet.claims.claim_next(jobs[0].id, "reader", "cpu")
    yard.fleet.record.cancel(jobs[6].id)
    cache.clean()
    assert [copy.exists() for copy in copies] == [True, False, True, True, True, True, False]


def test_gc_makes_room_when_the_database_cannot_be_written(yard, run_here, monkeypatch):
    live, failed = stopped(yard, run_here, "live", "ctrl-c"), stopped(yard, run_here, "failed", "refusal")
    yard.fleet.database.close()
    reading = Database.reading

    def refusing_while_full(database):
        if yard.stored(failed):
            raise DatabaseFullError("disk I/O error")
        return reading(database)

    monkeypatch.setattr(Database, "reading", refusing_while_full)
    assert json.loads(yard.run("gc", "--failed", "--json").stdout)["bytes"] == 6
    assert yard.fleet.store.names("jobs") == [live.id]
    assert yard.steps(failed, "state") == ["done", "held", "held", "held"]


def test_gc_makes_room_when_the_store_cannot_be_marked(yard, run_here, monkeypatch):
    live, failed = stopped(yard, run_here, "live", "ctrl-c"), stopped(yard, run_here, "failed", "refusal")
    yard.fleet.store.remove(MARKER)
    with yard.fleet.database.writing() as connection:
        connection.execute(tables.fleet.update().values(store=None))
    write = Store.write

    def refusing_while_full(store, *arguments):
        if yard.stored(failed):
            raise OSError(errno.ENOSPC, "No space left on device")
        write(store, *arguments)

    monkeypatch.setattr(Store, "write", refusing_while_full)
    assert json.loads(yard.run("gc", "--failed", "--json").stdout)["bytes"] == 6
    assert yard.fleet.store.names("jobs") == [live.id]


def test_gc_drops_the_parts_that_a_killed_upload_left_at_a_stopped_jobs_output(yard, run_here, s3):
    filesystem, bucket = s3fs.S3FileSystem(), s3.removeprefix("s3://")
    job = yard.add("a", local=True, output=f"{s3}/a.mkv")
    yard.trap("segment a 1", "refusal")
    run_here(job)
    filesystem.call_s3("create_multipart_upload", Bucket=bucket, Key="a.mkv")
    yard.run("gc", "--failed")
    assert filesystem.list_multipart_uploads(bucket) == []
