"""A field marked with `Since` changes nothing that is stored until it is used."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import pytest
from pydantic import Field, ValidationError

from upreel.formats import Since, Value, format_of
from upreel.options import Options
from upreel.plan.job import Plan


class Inner(Value):
    kind: Annotated[Literal["old", "new"], Since(3, values=("new",))] = "old"
    grain: Annotated[float, Since(2)] = Field(0.0, alias="noise")


class Outer(Value):
    parts: tuple[Inner, ...] = ()
    named: dict[str, Inner] = Field(default_factory=dict)


def frozen_column(query):
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript((Path(__file__).parent / "1" / "upreel.sql").read_text())
        return [text for (text,) in database.execute(query)]


def objects_in(value):
    if isinstance(value, dict):
        yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from objects_in(item)


def test_a_marked_field_is_written_only_when_it_is_used():
    assert Outer(parts=[Inner()]).model_dump_json() == '{"parts":[{"kind":"old"}],"named":{}}'
    assert Inner(grain=1).model_dump() == {"kind": "old", "noise": 1}


def test_the_format_is_the_highest_mark_in_use_at_any_depth():
    assert format_of(Outer(parts=[Inner(grain=0)])) == 1
    assert format_of(Outer(parts=[Inner(), Inner(grain=1)])) == 2
    assert format_of(Outer(parts=[Inner(grain=1)], named={"a": Inner(kind="new")})) == 3


@pytest.mark.parametrize(
    ("kind", "query"), [(Options, "SELECT options FROM jobs"), (Plan, "SELECT json FROM plans")]
)
def test_what_format_1_stored_is_written_again_byte_for_byte(kind, query):
    """If this fails after a field was added, the field lacks its `Since` mark."""
    stored = frozen_column(query)
    values = [kind.model_validate(json.loads(text)) for text in stored]
    assert [json.dumps(value.model_dump(mode="json")) for value in values] == stored
    assert {format_of(value) for value in values} == {1}


def test_an_unknown_key_is_refused_at_every_depth_of_a_plan():
    plan = json.loads(frozen_column("SELECT json FROM plans")[0])
    free_form = plan["video"]["pictures"]["encoding"]["options"]
    for part in [part for part in objects_in(plan) if part is not free_form]:
        part["from_the_future"] = 1
        with pytest.raises(ValidationError, match="from_the_future"):
            Plan.model_validate(plan)
        del part["from_the_future"]
