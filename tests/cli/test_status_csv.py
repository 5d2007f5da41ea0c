import csv
import io

import pytest

from tests.commands import upreel


def rows_of(*arguments, delimiter=","):
    text = upreel("status", "--csv", *arguments).stdout_bytes.decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


def test_jobs_are_listed_with_their_names_whole(yard):
    job = yard.add("Fête, 1994")
    yard.fleet.record.cancel(yard.add("other").id)
    heading, row = rows_of("--state", "queued")
    cells = dict(zip(heading, row, strict=True))
    assert (cells["id"], cells["source"], cells["finished_at"]) == (job.id, job.source, "")
    assert len(rows_of()) == 3 and rows_of(job.id[:6]) == [heading, row]


@pytest.mark.parametrize("error", ["=1+1.mkv: bad", " @SUM(A1)", "a;=1+1", "a\n-2", 'a";"+2'])
def test_no_text_can_become_a_formula(yard, error):
    job = yard.add("a", local=True)
    yard.fleet.claims.fail(yard.fleet.claims.claim_next(job.id, "worker", "cpu").step, error)
    cells = [cell for delimiter in ",;" for row in rows_of(delimiter=delimiter) for cell in row]
    assert len(rows_of()) == 2
    assert [cell for cell in cells if cell.lstrip(' "').startswith(tuple("=+-@"))] == []
