"""The migration to one format, on each database, from the rows that earlier releases stored."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, text

from tests.videos import make_video
from upreel.jobs.intake.redoing import decide_again
from upreel.jobs.intake.request import is_same_work
from upreel.jobs.run.steps import read_plan
from upreel.options import Options
from upreel.presets import resolve_options
from upreel.settings import load_settings
from upreel.states import JOB_STATES
from upreel.storage.files import paths
from upreel.storage.fleet import open_fleet
from upreel.storage.sql.database import Database

OLD_KEYS = ("reading", "recipes", "turn", "light", "source_light", "landmarks", "entries")


def migrated(format, change=""):
    """A fleet that has opened a format's frozen rows, after one change to them."""
    database, config, tables = Database(load_settings().database_url), Config(), MetaData()
    config.set_main_option("script_location", "upreel.storage:migrations")
    with closing(sqlite3.connect(":memory:")) as frozen, database.writing() as connection:
        frozen.executescript((Path(__file__).parent / str(format) / "upreel.sql").read_text() + change)
        frozen.row_factory = sqlite3.Row
        config.attributes["connection"] = connection
        command.upgrade(config, f"{format:04}")
        tables.reflect(connection)
        for name in ("jobs", "plans", "steps"):
            rows = [dict(row) for row in frozen.execute(f"SELECT * FROM {name}")]
            connection.execute(tables.tables[name].insert(), rows)
    database.close()
    return open_fleet()


@pytest.mark.parametrize("format", [1, 2])
def test_options_become_whole_plans_take_todays_names_and_steps_the_plain_queues(each_database, format):
    fleet = migrated(format)
    with fleet.database.reading() as connection:
        options = [json.loads(each) for each in connection.scalars(text("SELECT options FROM jobs"))]
        plans = dict(connection.execute(text("SELECT job_id, json FROM plans")).all())
        queues = set(connection.scalars(text("SELECT queue FROM steps")))
    assert all(each.items() <= Options(**each).model_dump(mode="json").items() for each in options)
    assert all(
        {"repair", "deinterlacer", "archival"} <= each.keys() and "@" not in each["model"] for each in options
    )
    assert {each["deinterlacer"] for each in options} == {"bwdif" if format == 1 else "motion"}
    assert not [key for plan in plans.values() for key in OLD_KEYS if f'"{key}":' in plan]
    assert all(read_plan(fleet.record, job_id).segments for job_id in plans)
    assert queues == {"any"}
    (waiting,) = fleet.backlog.tickets_of(job.id for job in fleet.record.in_state(*JOB_STATES))
    assert waiting.sent_at == 0
    fleet.database.close()


@pytest.mark.parametrize(
    ("then", "same", "other"),
    [
        ("'$.seed', 0", {}, {"repair": "auto"}),
        ("'$.seed', 0", {"repair": "off", "deinterlacer": "bwdif"}, {"preset": "vhs"}),
        ("'$.seed', 7", {"seed": 7}, {}),
        ("'$.crop', json('[8,0,8,12]'), '$.scale', 2", {"preset": "vhs"}, {"crop": "auto", "scale": 2}),
        ("'$.crop', json('[8,0,8,12]'), '$.scale', 2", {"crop": "8:0:8:12", "scale": 2}, {"scale": 2}),
        ("'$.crop', 'auto', '$.height', 720", {"preset": "dvd", "height": 720}, {"preset": "dvd"}),
        ("'$.model', 'anime', '$.repeat_tolerance', 6", {"preset": "anime"}, {"model": "anime"}),
    ],
)
def test_a_command_finds_the_job_that_it_made_in_the_first_release(then, same, other):
    job = migrated(1, f"UPDATE jobs SET options = json_set(options, {then});").record.in_state("done")[0]
    wanted = (
        replace(job, options=resolve_options(given).filled_in(container="mkv")) for given in (same, other)
    )
    assert [is_same_work(job, each) for each in wanted] == [True, False]


def test_a_damaged_row_keeps_no_other_job_from_being_brought_along():
    fleet = migrated(2, "UPDATE jobs SET options = '{' WHERE number = 1; UPDATE plans SET json = '[]';")
    damaged, *others = fleet.record.in_state(*JOB_STATES)
    assert not is_same_work(damaged, damaged) and all(is_same_work(job, job) for job in others)


def test_only_plans_that_still_give_the_same_pictures_keep_their_revision():
    planned = (job for job in migrated(2).record.in_state(*JOB_STATES) if job.frames_total)
    kept = {Path(job.source).stem: job.pictures_revision == 1 for job in planned if "/out/" in job.output}
    assert [kept[name] for name in ("done", "stills", "half-done", "tape", "archived")] == [0, 1, 0, 0, 0]


@pytest.mark.parametrize("format", [1, 2])
@pytest.mark.parametrize("found", [{"audio": "00000.MTS.wav"}, {"companion": "00001.MTS"}], ids=str)
def test_a_finished_job_is_not_made_again_for_a_file_that_only_this_release_finds(format, found):
    job = migrated(format, "UPDATE jobs SET source = '/card/00000.MTS';").record.in_state("done")[0]
    files = {name: (f"/card/{file}",) for name, file in found.items()}
    options = Options().filled_in(container="mkv", **files)
    stats = dict.fromkeys(options.side_files, job.source_stat)
    assert is_same_work(job, replace(job, options=options, side_files=stats))


def test_redo_keeps_the_options_that_a_job_had_and_not_those_of_a_preset_that_may_have_set_them(tmp_path):
    fleet = migrated(1, "UPDATE jobs SET options = json_set(options, '$.crop', json('[8,0,8,12]'));")
    source = make_video(tmp_path / "in.mkv").as_posix()
    job = fleet.record.relocate(fleet.record.in_state("done")[0].id, source, paths.stat(source))
    options = decide_again(fleet, job, {"seed": 1}, overwrite=False).wanted.options
    assert (options.crop, options.seed) == ((8, 0, 8, 12), 1)
