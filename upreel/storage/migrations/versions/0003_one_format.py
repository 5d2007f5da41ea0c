"""Release 0.3: whole options, plans under today's key names, and one set of queues.

It imports nothing of upreel, so that it means the same whatever becomes of the options and the plan.
"""

import json
from contextlib import suppress
from typing import Any

from alembic import op
from sqlalchemy import Boolean, Column, Connection, Integer, Text, false, text

revision = "0003"
down_revision = "0002"

Json = dict[str, Any]

# What each option meant where 0.1 or 0.2 did not write it.
_UNWRITTEN: Json = {
    "denoise": "auto",
    "sharpen": "auto",
    "detail": "auto",
    "content": "auto",
    "grain": 0.0,
    "repair": "off",
    "deinterlacer": "bwdif",
    "fps": None,
    "slow": 1.0,
    "interpolator": "built-in",
    "drop_repeats": False,
    "source_fps": None,
    "aspect": None,
    "lut": None,
    "audio": [],
    "audio_offset": 0.0,
    "subtitles": [],
    "chapters": "source",
    "also": [],
    "report": False,
    "encoder_option": {},
    "archival": False,
}
_DEFAULTS_OF_BOTH: Json = {
    **dict.fromkeys(("color_fix", "scale", "height", "fit", "crop", "duration", "container", "codec")),
    **dict.fromkeys(("crf", "encoder_preset", "bit_depth", "tile")),
    **dict.fromkeys(("sdr", "strip_metadata", "phone"), False),
    "model": "lite",
    "model_option": {},
    "lora": [],
    "pre_model": [],
    "strength": 1.0,
    "repeat_tolerance": 0.0,
    "start": 0.0,
    "deinterlace": "auto",
    "segment_seconds": 20.0,
    "seed": 0,
}
_PLAIN_NAMES = {"lite@1": "lite", "lite@2": "lite", "fine@1": "fine"}
_JOINED_NOW = (".m2ts", ".mod", ".mts", ".tod", ".vob")
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError)


def upgrade() -> None:
    op.drop_column("jobs", "format")
    op.add_column("jobs", Column("requests", Text))
    op.add_column("jobs", Column("pictures_revision", Integer))
    op.add_column("jobs", Column("spent_attempts", Integer, nullable=False, server_default="0"))
    op.add_column("jobs", Column("published", Text))
    op.add_column("jobs", Column("ignored_options_files", Boolean, nullable=False, server_default=false()))
    # Only `ingest` read them, and only its jobs have a fingerprint.
    op.execute("UPDATE jobs SET ignored_options_files = fingerprint IS NULL")
    connection = op.get_bind()
    jobs = text("SELECT id, state, source, release, frames_total, options FROM jobs")
    for job in connection.execute(jobs).all():
        # One damaged row must not close the record to every other job. Its own job reports it.
        with suppress(*_MALFORMED):
            _upgrade_options(connection, job)
        with suppress(*_MALFORMED):
            _upgrade_plan(connection, job.id, _UNWRITTEN | json.loads(job.options))
    for queue in connection.scalars(text("SELECT DISTINCT queue FROM steps WHERE queue LIKE '%.%'")).all():
        # A stamp of zero has the step sent again, now to a queue on which workers listen.
        moved = "UPDATE steps SET queue = :plain, sent_at = sent_at * 0 WHERE queue = :queue"
        connection.execute(text(moved), {"plain": queue.partition(".")[0], "queue": queue})
    # Release 0.2 reads this column as it starts, and refuses the database. Its running workers stop.
    op.execute("UPDATE fleet SET oldest_release = '0.3'")
    op.execute(
        "UPDATE workers SET state = 'draining', error = 'its database was upgraded; upgrade upreel here too' "
        "WHERE state != 'stopped'"
    )


def _upgrade_options(connection: Connection, job: Any) -> None:
    defaults, of_0_1, written = _DEFAULTS_OF_BOTH | _UNWRITTEN, job.release is None, json.loads(job.options)
    # More files are found beside a source now, and one that was passed over must not start its job again.
    if of_0_1 or job.state == "done":
        defaults |= {name: ["off"] for name in ("audio", "subtitles") if name not in written}
    options = defaults | written
    if job.frames_total and job.source.lower().endswith(_JOINED_NOW):
        options["companion"] = ["off"]
    options["model"] = _PLAIN_NAMES.get(options["model"], options["model"])
    options["pre_model"] = [_PLAIN_NAMES.get(name, name) for name in options["pre_model"]]
    options["lora"] = [{"clip_strength": None} | lora for lora in options["lora"]]
    if not of_0_1:
        is_plain = options["model"] in ("lanczos", "bicubic", "nearest") and not options["pre_model"]
        defaults |= {"repair": "off" if is_plain else "auto", "deinterlacer": "motion"}
        defaults |= {name: options[name] for name in ("audio", "subtitles") if options[name] != ["off"]}
    named = {name: options[name] for name, default in defaults.items() if options[name] != default}
    requests = [named, *(named | now for now in _presets_today(options) if of_0_1)]
    if (options["model"], options["repeat_tolerance"]) == ("anime", 6):  # What the preset `anime` set.
        others = {name: value for name, value in named.items() if name not in ("model", "repeat_tolerance")}
        requests.append(others | {"content": "drawn"})
    connection.execute(
        text("UPDATE jobs SET options = :options, requests = :requests WHERE id = :id"),
        {"id": job.id, "options": json.dumps(options), "requests": json.dumps(requests)},
    )


def _presets_today(options: Json) -> list[Json]:
    """What `vhs` or `dvd` sets now and did not in 0.1, if either may have made these options."""
    if options["crop"] == [8, 0, 8, 12]:
        return [{"crop": "auto", "repair": "auto,tape"}]
    if options["crop"] and options["scale"] == 2:
        return [{"repair": "auto,tape"}]
    return [{"drop_repeats": True}] if options["crop"] == "auto" or options["fit"] else []


def _upgrade_plan(connection: Connection, job_id: str, options: Json) -> None:
    stored = connection.scalar(text("SELECT json FROM plans WHERE job_id = :id"), {"id": job_id})
    if stored is None:
        return
    plan = json.loads(stored)
    video = plan["video"]
    _rename(video, reading="decode_plan")
    _rename(video["decode_plan"], entries="seek_points")
    _rename(video["decode_plan"]["seek_points"], landmarks="packet_refs")
    _rename(video["timing"], recipes="field_sources")
    for output in (video, *video.get("also", {}).values()):
        _rename(output["pictures"], source_light="source_colorimetry", light="colorimetry")
        _rename(output["pictures"]["geometry"], turn="orientation")
    for damage in plan.get("damage", []):
        (damage.get("tape") or {}).pop("response", None)
    connection.execute(
        text("UPDATE plans SET json = :json WHERE job_id = :id"), {"id": job_id, "json": json.dumps(plan)}
    )
    if _gives_the_same_pictures(plan, options):
        connection.execute(text("UPDATE jobs SET pictures_revision = 1 WHERE id = :id"), {"id": job_id})


def _gives_the_same_pictures(plan: Json, options: Json) -> bool:
    """The built-in models, repairs, deinterlacing, the finishers and further outputs have changed."""
    video = plan["video"]
    follows_fields = options["deinterlacer"] == "motion" and video["timing"]["cadence"] != "progressive"
    has_changed = follows_fields or any(map(plan.get, ("damage", "conditions"))) or options["grain"]
    # Planning could take a lack of memory for damage to the file.
    return not (has_changed or video.get("retiming") or video.get("also") or video["decode_plan"]["damaged"])


def _rename(value: Json, **new_names: str) -> None:
    for old, new in new_names.items():
        value[new] = value.pop(old)
